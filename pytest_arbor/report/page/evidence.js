// What one verdict measured: its rows, notes, profiles and traceback.

const GATE_SIGNS = { good: "✓", bad: "✕", warn: "!", quiet: "–" };
const FEW_ROWS = 8;

function section(title, ...content) {
  return content.flat(2).some(Boolean) && html("section", {}, html("h3", {}, title), ...content);
}

const prose = (text) => text && html("p", { class: "prose" }, text);
const list = (items = [], kind = "") =>
  items.length > 0 && html("ul", { class: kind }, items.map((item) => html("li", {}, item)));

const figure = (name, value, tone = "") => html("div", {}, html("dt", {}, name), html("dd", { class: tone }, value));
const gateFigure = ({ name, state, tone }) => figure(name, `${GATE_SIGNS[tone]} ${state}`, `gate ${tone}`);
const aside = (text) => text && html("p", { class: "aside muted" }, text);
const output = (text) => text && html("pre", { class: "output" }, text);

function evidenceView({ alone, combined, rows, notes, profiles, details }) {
  const [folded, leading] = [true, false].map((kind) => rows.filter((row) => row.isFolded === kind));
  const summary = html("summary", { class: "muted" }, `${folded.length} with no change that matters`);
  const rest = folded.length > 0 && html("details", rows.length > FEW_ROWS ? {} : { open: "" }, summary, intervals(folded));
  return [
    alone
      ? section("Measured", measuredTable(rows))
      : section("Intervals", intervals([...combined, ...leading], combined.length), rest),
    list(notes, "notes muted"),
    profiles.map(profileView),
    section("Details", output(details)),
  ];
}

// Every metric is drawn with better to the right, on one logarithmic scale.
function intervals(rows, combined = 0) {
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
    const outcome = row.outcome && html("span", { class: `chip ${tone}` }, row.outcome);
    return html(
      "tr",
      { class: at > 0 && at === combined ? "divided" : "" },
      html("th", { scope: "row", title: row.fullName ?? row.name }, `${row.name} `, outcome, html("small", {}, values)),
      html("td", { class: "plot" }, plot),
      html("td", { class: "change" }, html("b", { class: tone }, row.change), html("small", {}, row.interval)),
    );
  };
  return table("intervals", ["benchmark", "←\u00a0worse\u00a0· better\u00a0→", "change"], rows.map(line));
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

function profileView({ benchmark, sides, shifts, graphs, lacksGraphs, command }) {
  const line = ({ place, base, candidate, difference, tone }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, html("code", {}, place)),
      [base, candidate].map((text) => html("td", { class: "number muted" }, text)),
      html("td", { class: "number" }, html("b", { class: tone }, difference)),
    );
  return section(
    "Profile",
    html("p", { class: "compared" }, html("b", {}, sides[1]), " against ", html("b", {}, sides[0]), ` in ${benchmark}`),
    table("values profile", ["function or line", ...sides, "shift"], shifts.map(line)),
    graphs.map((graph) => new FlameGraph(graph, sides).element),
    lacksGraphs && aside("The flame graph is left out, to keep this page small."),
    command && html("p", { class: "command muted" }, html("code", {}, command)),
  );
}
