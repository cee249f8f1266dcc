// Scatter charts of the nodes: the search over time, and one metric against another.

const MARGIN = { left: 50, right: 16, top: 22, bottom: 40 };
const KEY_HEIGHT = 16;
// Past this many points, marks are drawn at half size.
const CROWD = 150;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

// Round ticks, and a function that places a value between 0 and 1.
function scale(values, { whole = false, mayBeLog = false } = {}) {
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  if (mayBeLog && low > 0 && high / low > 100) {
    const powers = scale([Math.log10(low), Math.log10(high)], { whole: true });
    return { ticks: powers.ticks.map((power) => 10 ** power), place: (value) => powers.place(Math.log10(value)) };
  }
  const margin = Math.max((high - low) * 0.06, Math.abs(high) * 0.005) || 0.05;
  [low, high] = [low - margin, high + margin];
  const rough = Math.max((high - low) / 6, whole ? 1 : 0);
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * magnitude >= rough) * magnitude;
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step + 0);
  return { ticks, place: (value) => (value - low) / (high - low) };
}

class Chart {
  // `points` are {node, x, y}, in the order in which the arrow keys visit them.
  constructor(element, { points, line, x, y, label, key }, moves) {
    Object.assign(this, { element, points, line, x, y, key, matching: points });
    fill(element, { tabindex: 0, role: "group", "aria-label": `${label} The arrow keys go from node to node.` }, []);
    new ResizeObserver(() => this.resize()).observe(element);
    element.addEventListener("pointermove", (event) => this.hover(this.nearest(event)));
    element.addEventListener("pointerleave", () => this.hover());
    element.addEventListener("click", (event) => {
      const point = this.nearest(event);
      if (point) moves.go(point.node);
    });
    element.addEventListener("keydown", (event) => {
      const at = this.matching.findIndex((point) => point.node === this.selected);
      const step = (by) => this.matching[clamp(at + by, 0, this.matching.length - 1)]?.node;
      follow(event, { ArrowRight: step(1), ArrowLeft: step(-1), Home: step(-Infinity), End: step(Infinity) }, moves.step);
    });
    this.resize();
  }

  resize() {
    const { clientWidth: width, clientHeight } = this.element;
    const height = clientHeight - KEY_HEIGHT;
    if (width === this.width && height === this.height) return;
    Object.assign(this, { width, height });
    this.draw();
  }

  // The other points stay as a faint background, on the same scales.
  filter(matches) {
    this.matching = this.points.filter(({ node }) => matches.has(node));
    this.draw();
  }

  draw() {
    const { width, height } = this;
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const across = (value) => left + this.x.place(value) * (right - left);
    const up = (value) => bottom - this.y.place(value) * (bottom - top);
    const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
    this.placed = this.points.map(({ node, x, y }) => ({ node, x: across(x), y: up(y) }));
    const matches = new Set(this.matching.map(({ node }) => node));
    this.active = this.placed.filter(({ node }) => matches.has(node));
    const steps = this.line.map(({ x, y }, at) => (at ? `H${across(x)}V${up(y)}` : `M${across(x)} ${up(y)}`));
    const isCramped = (bottom - top) / this.y.ticks.length < 16;
    const ticks = this.y.ticks.filter((_, at) => !isCramped || at % 2 === 0);
    const crowded = this.active.length > CROWD;
    const doubled = ({ node, x, y }) => ({ node, x: 2 * x, y: 2 * y });
    const small = (kind, placed) => svg("g", { class: kind, transform: "scale(0.5)" }, marks(placed.map(doubled)));
    this.ring = svg("circle", { class: "ring", r: 10 });
    this.tip = html("div", { class: "tip", hidden: "" });
    const picture = svg(
      "svg",
      { width, height, "aria-hidden": true },
      ticks.map((tick) => [
        svg("path", { class: tick ? "grid" : "grid zero", d: `M${left} ${up(tick)}H${right}` }),
        text(left - 8, up(tick) + 4, "end", this.y.format(tick)),
      ]),
      this.x.ticks.map((tick) => text(across(tick), bottom + 16, "middle", this.x.format(tick))),
      text(0, 11, "start", this.y.title),
      text((left + right) / 2, height - 5, "middle", this.x.title),
      small("filtered", this.placed.filter(({ node }) => !matches.has(node))),
      crowded && small("crowd", this.active),
      svg("path", { class: "line", d: steps.join("") }),
      marks(this.active.filter(({ node }) => !crowded || node.isBest || !node.parent)),
      this.ring,
    );
    this.element.replaceChildren(picture, html("p", { class: "key muted" }, this.key), this.tip);
    this.select(this.selected);
  }

  nearest(event) {
    const box = this.element.getBoundingClientRect();
    const distance = ({ x, y }) => Math.hypot(x - event.clientX + box.left, y - event.clientY + box.top);
    const point = mostBy(this.active, (one) => -distance(one));
    return point && distance(point) < 20 ? point : undefined;
  }

  hover(point) {
    this.tip.hidden = !point;
    this.element.style.cursor = point ? "pointer" : "";
    if (!point) return;
    this.tip.textContent = [point.node.id, point.node.standing, point.node.gainText].filter(Boolean).join(" · ");
    this.tip.style.left = `${clamp(point.x - this.tip.offsetWidth / 2, 0, this.width - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${point.y - 36}px`;
  }

  select(node) {
    this.selected = node;
    const point = this.placed.find((one) => one.node === node);
    fill(this.ring, { cx: point?.x ?? 0, cy: point?.y ?? 0, visibility: point ? "visible" : "hidden" }, []);
  }
}

function progressChart(data, index) {
  const judged = [data.nodes[0], ...data.history.map((id) => index.get(id))];
  // One disaster must not flatten every gain.
  const floor = -judged.reduce((most, node) => Math.max(most, node.gain ?? 0), 0.25);
  // Speed is drawn as the factor that the gain's text names, and all else as a share.
  const height = (gain) => (data.isSpeed ? 1 / Math.max(1 - gain, 1e-6) : gain);
  const points = judged
    .map((node, x) => ({ node, x, y: node.parent ? node.gain : 0 }))
    .filter(({ y }) => y !== null)
    .map((point) => ({ ...point, y: height(Math.max(point.y, floor)) }));
  if (points.length < 2) return null;
  const line = points.filter(({ node }) => !node.parent || node.isBest || node.standing === "accepted");
  line.push({ x: judged.length - 1, y: line.at(-1).y });
  const unmeasured = judged.length - points.length;
  const clipped = points.some(({ node }) => node.gain < floor);
  return {
    points,
    line,
    x: { ...scale([0, judged.length - 1], { whole: true }), format: compact.format, title: "nodes judged" },
    y: {
      ...scale(points.map(({ y }) => y)),
      format: (y) => (data.isSpeed ? `${Number(y.toPrecision(4))}x` : `${compact.format(y * 100)}%`),
      title: data.isSpeed ? "speed over the baseline's" : `gain on ${data.primary}`,
    },
    label: "The gain of each node, in the order judged.",
    key: ["best so far", unmeasured && `${unmeasured} not measured`, clipped && "worst losses clipped"]
      .filter(Boolean)
      .join(" · "),
  };
}

function tradeoffChart({ tradeoffs }, index) {
  if (!tradeoffs) return null;
  const points = new Map(tradeoffs.points.map(([id, x, y]) => [id, { node: index.get(id), x, y }]));
  const axis = (name) => ({
    ...scale([...points.values()].map((point) => point[name]), { mayBeLog: true }),
    format: compact.format,
    title: `${tradeoffs[name].title} (${tradeoffs[name].rises ? "higher" : "lower"} is better)`,
  });
  const title = `${tradeoffs.y.name} against ${tradeoffs.x.name}`;
  byId("tradeoffs-title").textContent = title;
  for (const id of tradeoffs.front) index.get(id).onFront = true;
  return {
    points: [...points.values()].sort((a, b) => a.x - b.x),
    line: tradeoffs.front.map((id) => points.get(id)),
    x: axis("x"),
    y: axis("y"),
    label: `Each node's ${title}.`,
    key: `Pareto front: ${tradeoffs.front.length} of ${points.size}`,
  };
}
