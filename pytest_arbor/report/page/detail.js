// All that is known of the chosen node.

const GATE_SIGNS = { good: "✓", bad: "✕", warn: "!", quiet: "–" };
const MAX_LINKED_CHILDREN = 12;

function section(title, ...content) {
  return content.flat(2).some(Boolean) && html("section", {}, html("h3", {}, title), ...content);
}

const nodeLink = (node) => html("a", { href: `#${node.id}` }, node.id);
const prose = (text) => text && html("p", { class: "prose" }, text);
const list = (items = [], kind = "") =>
  items.length > 0 && html("ul", { class: kind }, items.map((item) => html("li", {}, item)));

function detailView(node) {
  const evidence = node.evidence;
  const chips = [![node.standing, "evaluated"].includes(node.status) && node.status, node.kind, node.onFront && "Pareto front"];
  return [
    html(
      "div",
      { class: "title" },
      html("h2", {}, node.id),
      node.isBest && html("span", { class: "badge" }, "best"),
      html("span", { class: `verdict ${node.tone}` }, icon(node), node.standing),
      chips.filter(Boolean).map((chip) => html("span", { class: "chip" }, chip)),
    ),
    html("p", { class: "hypothesis prose" }, node.hypothesis),
    family(node),
    node.reason && html("p", { class: `reason prose ${node.tone}` }, node.reason),
    figures(node),
    section("Broken guards", list(node.guards)),
    section("Insights", prose(node.insights)),
    section("Lessons of earlier rounds", list(node.lessons)),
    evidence?.alone ? section("Measured", measuredTable(evidence.rows)) : section("Intervals", intervals(node)),
    list(evidence?.notes, "notes muted"),
    section("Profile", (evidence?.profiles ?? []).map(profileTable)),
    section("Hot spots", list(node.hotSpots)),
    section("Details", evidence?.details && html("pre", { class: "output", tabindex: 0 }, evidence.details)),
    node.parent && section("Patch against the base commit", patchOf(node)),
  ];
}

function family({ parent, mergedIn, children }) {
  const links = children.slice(0, MAX_LINKED_CHILDREN).map(nodeLink);
  const more = children.length - links.length;
  return html(
    "p",
    { class: "family muted" },
    parent && [html("span", {}, "Parent"), nodeLink(parent)],
    mergedIn.length > 0 && [html("span", {}, "Merged with"), mergedIn.map(nodeLink)],
    links.length > 0 && [html("span", {}, "Children"), links],
    more > 0 && `and ${more} more`,
  );
}

function figures(node) {
  const figure = (name, value, tone = "") => html("div", {}, html("dt", {}, name), html("dd", { class: tone }, value));
  const all = [
    node.gainText && figure("gain", node.gainText),
    ...(node.metrics ?? []).map(([name, value]) => figure(name, value)),
    ...(node.gates ?? []).map(({ name, state, tone }) => figure(name, `${GATE_SIGNS[tone]} ${state}`, `gate ${tone}`)),
  ];
  return all.some(Boolean) && html("dl", { class: "facts" }, all);
}

// Every metric is drawn with better to the right, on one logarithmic scale.
function intervals({ evidence, ratios = [] }) {
  const rows = evidence ? [...evidence.combined, ...evidence.rows] : ratios.map((row) => ({ name: "overall", ...row }));
  if (!rows.length) return null;
  const benefits = ({ bounds, rises }) => bounds.map((ratio) => Math.log(ratio ?? Infinity) * (rises ? 1 : -1));
  const widest = (values) => Math.max(0.02, ...values.filter(Number.isFinite).map(Math.abs));
  // An interval that is far wider than any change runs off the edge, or it would squash the others.
  const reach = Math.min(widest(rows.flatMap(benefits)), 0.2 + 2 * widest(rows.map((row) => benefits(row)[0])));
  const place = (benefit) => `${clamp(50 + 46 * (benefit / reach || 0), -5, 105)}%`;
  const line = (row, at) => {
    const [estimate, low, high] = benefits(row).map(place);
    const tone = row.tone ?? "plain";
    const plot = svg(
      "svg",
      { class: tone, "aria-hidden": true },
      svg("line", { class: "axis", x1: "50%", x2: "50%", y1: 0, y2: "100%" }),
      svg("line", { class: "range", x1: low, x2: high, y1: "50%", y2: "50%" }),
      [low, high].map((x) => svg("line", { class: "range", x1: x, x2: x, y1: "34%", y2: "66%" })),
      svg("circle", { cx: `${clamp(parseFloat(estimate), 2, 98)}%`, cy: "50%", r: 3 }),
    );
    const values = row.base ? `${row.metric} ${row.base} → ${row.candidate}` : row.metric;
    return html(
      "tr",
      { class: at > 0 && at === evidence?.combined.length ? "divided" : "" },
      html("th", { scope: "row", title: row.fullName ?? row.name }, row.name, html("small", {}, values)),
      html("td", { class: "plot" }, plot),
      html("td", { class: "number" }, html("b", { class: tone }, `${row.change} ${row.outcome ?? ""}`), html("small", {}, row.interval)),
    );
  };
  return table("intervals", ["benchmark", "← worse · better →", "change"], rows.map(line));
}

function table(kind, headings, rows) {
  const head = html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html("table", { class: kind }, html("thead", {}, head), html("tbody", {}, rows));
}

function measuredTable(rows) {
  const line = ({ fullName, metric, candidate }) =>
    html("tr", {}, html("th", { scope: "row" }, fullName), [metric, candidate].map((text) => html("td", { class: "number" }, text)));
  return rows.length > 0 && table("values", ["benchmark", "metric", "measured"], rows.map(line));
}

function profileTable({ benchmark, shifts, command }) {
  const line = ({ place, base, candidate, difference, tone }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, html("code", {}, place)),
      [base, candidate].map((text) => html("td", { class: "number muted" }, text)),
      html("td", { class: "number" }, html("b", { class: tone }, difference)),
    );
  return [
    table("values", [benchmark, "base", "candidate", "shift"], shifts.map(line)),
    command && html("p", { class: "command muted" }, html("code", {}, command)),
  ];
}

function patchOf({ patch = { note: "Left out, to keep this page small." } }) {
  const note = patch.note || (!patch.text && "The patch is empty.");
  return [patch.text && patchView(patch.text), note && html("p", { class: "muted" }, note)];
}
