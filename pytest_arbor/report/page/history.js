// The history: a chart of each benchmark over the commits, with its steps.

const { commits, lines } = JSON.parse(byId("data").textContent);
const LINE_HEIGHT = 200;
// Pixels that a commit's name needs.
const NAME_WIDTH = 64;
// A line that stays this near its start must look flat.
const LEAST_SPAN = [0.97, 1.03];
const SKIPPED = { standing: "failed", tone: "muted" };

// Of these labels, the earlier ones first, those that have room.
function spaced(labels) {
  const kept = [];
  for (const label of labels) if (kept.every(({ x }) => Math.abs(x - label.x) >= NAME_WIDTH)) kept.push(label);
  return kept;
}

class LineChart {
  constructor(line) {
    this.line = line;
    const ratios = [...line.points.map(({ ratio }) => ratio), ...LEAST_SPAN];
    // One wide interval must not flatten the line.
    this.bound = (value) => clamp(value, Math.min(...ratios) / 1.25, Math.max(...ratios) * 1.25);
    this.y = scale([...ratios, ...line.points.flatMap(({ low, high }) => [low, high]).map(this.bound)], { mayBeLog: true });
    const label = `The ${line.metric} of ${line.benchmark}. The arrow keys go from commit to commit.`;
    const element = (this.element = html("div", { class: "chart", tabindex: 0, role: "group", "aria-label": label }));
    new ResizeObserver(() => this.draw()).observe(element);
    element.style.height = `${LINE_HEIGHT}px`;
    element.addEventListener("pointermove", (event) => {
      const share = (event.clientX - element.getBoundingClientRect().left - MARGIN.left) / this.room;
      this.show(Math.round(share * (commits.length - 1)));
    });
    for (const event of ["pointerleave", "blur"]) element.addEventListener(event, () => this.hide());
    element.addEventListener("keydown", (event) => {
      const by = { ArrowRight: 1, ArrowLeft: -1, Home: -Infinity, End: Infinity }[event.key];
      if (!by || event.altKey) return;
      event.preventDefault();
      this.show((this.shown ?? -1) + by);
    });
  }

  across = (place) => MARGIN.left + (place / (commits.length - 1)) * this.room;
  up = (ratio) => LINE_HEIGHT - MARGIN.bottom - this.y.place(this.bound(ratio)) * (LINE_HEIGHT - MARGIN.bottom - MARGIN.top);
  pointAt = (place) => this.line.points.find(({ x }) => x === place);

  draw() {
    const width = this.element.clientWidth;
    if (!width || width === this.width) return;
    Object.assign(this, { width, room: width - MARGIN.left - NAME_WIDTH / 2 });
    const { across, up, line } = this;
    const bottom = LINE_HEIGHT - MARGIN.bottom;
    const text = (x, y, words, more) => svg("text", { x, y, "text-anchor": "middle", ...more }, words);
    const path = (points, key) => points.map((point) => `${across(point.x)} ${up(point[key])}`).join("L");
    const parts = [];
    for (const point of line.points) point.joined ? parts.at(-1).push(point) : parts.push([point]);
    const names = commits.map((commit, place) => ({ ...commit, x: across(place) }));
    const steps = line.steps.map((step) => ({ node: step, x: across(step.x), y: up(this.pointAt(step.x).ratio) }));
    const ticks = this.y.ticks.filter((tick) => tick === this.bound(tick));
    this.ring = svg("circle", { class: "ring", r: 6, visibility: "hidden" });
    this.tip = html("div", { class: "tip", role: "status", hidden: "" });
    const picture = svg(
      "svg",
      { width, height: LINE_HEIGHT, "aria-hidden": true },
      ticks.map((tick) => [
        svg("path", { class: Math.abs(tick - 1) < 1e-9 ? "grid zero" : "grid", d: `M${MARGIN.left} ${up(tick)}h${this.room}` }),
        text(MARGIN.left - 8, up(tick) + 4, `${compact.format(tick)}x`, { "text-anchor": "end" }),
      ]),
      spaced([names[0], names.at(-1), ...names.filter(({ tag }) => tag), ...names]).map(({ x, tag, short }) =>
        text(x, bottom + 26, tag.slice(0, 10) || short),
      ),
      parts.map((part) => [
        svg("path", { class: "band", d: `M${path(part, "low")}L${path([...part].reverse(), "high")}z` }),
        svg("path", { class: "line", d: `M${path(part, "ratio")}` }),
      ]),
      steps.map(({ node, x }) => svg("path", { class: `rule ${node.tone}`, d: `M${x} ${MARGIN.top - 4}V${bottom}` })),
      spaced(steps).map(({ node, x }) => text(x, MARGIN.top - 9, commits[node.x].short, { class: `named ${node.tone}` })),
      marks([...steps, ...line.skipped.map(({ x }) => ({ node: SKIPPED, x: across(x), y: bottom + 6 }))]),
      this.ring,
    );
    this.element.replaceChildren(picture, this.tip);
  }

  show(wanted) {
    const place = (this.shown = clamp(wanted, 0, commits.length - 1));
    const point = this.pointAt(place);
    const found = point ?? this.line.skipped.find(({ x }) => x === place) ?? { text: "Not measured." };
    const [x, y] = [this.across(place), point ? this.up(point.ratio) : LINE_HEIGHT - MARGIN.bottom + 6];
    const words = point && !point.joined ? "the start of the line" : found.text;
    this.tip.textContent = `${commits[place].label}\n${commits[place].date} · ${words}`;
    this.tip.hidden = false;
    this.tip.style.left = `${clamp(x - this.tip.offsetWidth / 2, 0, this.width - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${y - this.tip.offsetHeight - 12}px`;
    fill(this.ring, { cx: x, cy: y, visibility: "visible" }, []);
  }

  hide() {
    this.tip.hidden = true;
    this.ring.setAttribute("visibility", "hidden");
  }
}

function lineCard(line) {
  const drift = ({ ends, tone, text, values }) =>
    html("p", { class: "muted" }, `${ends.map((x) => commits[x].short).join("..")}, ${values}: `, html("span", { class: tone }, text));
  const item = (node, words, place) => html("li", {}, icon(node), html("span", {}, html("span", { class: node.tone }, words), ` · ${place}`));
  const [skipped, ...more] = line.skipped;
  const items = line.steps.map((step) => item(step, step.text, step.place));
  if (skipped) items.push(item(SKIPPED, skipped.text, commits[skipped.x].label + (more.length ? ` (and ${more.length} more)` : "")));
  return html(
    "section",
    { class: "card" },
    html("h2", {}, line.benchmark, " ", html("span", { class: "chip" }, line.metric)),
    line.drift.map(drift),
    new LineChart(line).element,
    html("ul", {}, items),
  );
}

function setUpSearch(cards) {
  const texts = cards.map((card) => card.textContent.toLowerCase());
  byId("search").addEventListener("input", () => {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    cards.forEach((card, at) => (card.hidden = !words.every((word) => texts[at].includes(word))));
    byId("no-match").hidden = cards.some((card) => !card.hidden);
  });
}

const cards = lines.map(lineCard);
setUpSearch(cards);
fill(byId("lines"), {}, cards);
setUpTheme();
