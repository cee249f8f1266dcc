// The tree: a row for each node, beside a drawing of who descends from whom.

const ROW_HEIGHT = 30;
const LANE_WIDTH = 18;
const MAX_INDENTED_DEPTH = 10;

// Parents come before their children in `nodes`, so no step needs recursion.
function link(nodes, bestId) {
  const index = new Map(nodes.map((node) => [node.id, node]));
  for (const node of nodes) {
    node.parent = index.get(node.parent);
    Object.assign(node, { children: [], size: 1, depth: node.parent ? node.parent.depth + 1 : 0 });
    node.parent?.children.push(node);
    node.mergedIn = (node.mergedIn ?? []).map((id) => index.get(id));
  }
  for (const node of [...nodes].reverse()) if (node.parent) node.parent.size += node.size;
  for (let node = index.get(bestId); node; node = node.parent) node.onPath = true;
  index.get(bestId).isBest = true;
  return index;
}

// In a deep tree the main child stays in its parent's lane, which leaves about log2(n) lanes.
function arrange(nodes) {
  const deep = nodes.some((node) => node.depth > MAX_INDENTED_DEPTH);
  const weight = (node) => (node.onPath ? Infinity : node.size);
  const ordered = [];
  const stack = [Object.assign(nodes[0], { lane: 0 })];
  while (stack.length) {
    const node = stack.pop();
    ordered.push(node);
    const main = deep && node.children.reduce((a, b) => (weight(b) > weight(a) ? b : a), node.children[0]);
    if (main) stack.push(Object.assign(main, { lane: node.lane }));
    for (const child of [...node.children].reverse()) {
      if (child !== main) stack.push(Object.assign(child, { lane: node.lane + 1 }));
    }
  }
  return ordered;
}

class TreeView {
  constructor(element, nodes, choose) {
    Object.assign(this, { element, choose, nodes: arrange(nodes) });
    const largestGain = nodes.reduce((most, node) => Math.max(most, node.gain ?? 0), 0.05);
    this.rows = new Map(this.nodes.map((node, at) => [node, this.row(node, at, largestGain)]));
    element.classList.toggle("long", nodes.length > 300);
    element.addEventListener("keydown", (event) => this.move(event));
    this.filter(null);
  }

  row(node, at, largestGain) {
    const share = clamp(Math.abs(node.gain ?? 0) / largestGain, 0, 1);
    const row = html(
      "div",
      { id: `row-${at}`, role: "treeitem", "aria-level": node.depth + 1, "aria-selected": false },
      html("span", { class: "id" }, node.id),
      node.isBest && html("span", { class: "badge" }, "best"),
      node.mergedIn.length > 0 && html("span", { class: "chip merge" }, `+ ${node.mergedIn.map(({ id }) => id).join(", ")}`),
      html("span", { class: "idea" }, node.hypothesis),
      ["stale", "harvested"].includes(node.status) && node.status !== node.standing && html("span", { class: "chip" }, node.status),
      html("span", { class: `standing ${node.tone}` }, node.standing),
      html("span", { class: `gain${node.gain < 0 ? " loss" : ""}`, style: `--share:${share}` }, node.gainText),
    );
    row.style.paddingLeft = `${(node.lane + 2) * LANE_WIDTH - 4}px`;
    row.classList.toggle("on-path", Boolean(node.onPath));
    row.addEventListener("click", () => this.choose(node));
    return row;
  }

  // Shows the nodes that pass the test, and their ancestors faintly. Returns those that pass.
  filter(test) {
    const matches = new Set(test ? this.nodes.filter(test) : this.nodes);
    const kept = new Set(matches);
    for (const node of [...this.nodes].reverse()) if (kept.has(node) && node.parent) kept.add(node.parent);
    this.shown = this.nodes.filter((node) => kept.has(node));
    for (const node of this.shown) this.rows.get(node).classList.toggle("context", !matches.has(node));
    const rows = this.shown.map((node) => this.rows.get(node));
    const nothing = html("p", { class: "empty" }, "No node matches.");
    this.element.replaceChildren(html("div", { class: "rows" }, rows.length ? [rows, this.drawing()] : nothing));
    return [...matches];
  }

  drawing() {
    const places = new Map(
      this.shown.map((node, at) => [node, { node, x: (node.lane + 1) * LANE_WIDTH, y: (at + 0.5) * ROW_HEIGHT }]),
    );
    const edges = { "edge merged": "", edge: "", "edge best-path": "" };
    let width = 0;
    for (const { node, x, y } of places.values()) {
      width = Math.max(width, x + LANE_WIDTH);
      if (!node.parent) continue;
      const from = places.get(node.parent);
      const turn = x === from.x ? `V${y - 8}` : `V${y - 7}q0 7 7 7H${x - 7}`;
      edges[node.onPath ? "edge best-path" : "edge"] += `M${from.x} ${from.y + 8}${turn}`;
      for (const source of node.mergedIn.map((one) => places.get(one)).filter(Boolean)) {
        edges["edge merged"] += `M${source.x - 6} ${source.y}C0 ${source.y} 0 ${y} ${x - 6} ${y}`;
      }
    }
    return svg(
      "svg",
      { class: "branches", width, height: this.shown.length * ROW_HEIGHT, "aria-hidden": true },
      Object.entries(edges).map(([kind, d]) => svg("path", { class: kind, d })),
      marks(places.values()),
    );
  }

  select(node) {
    this.rows.get(this.selected)?.setAttribute("aria-selected", false);
    this.selected = node;
    const row = this.rows.get(node);
    row.setAttribute("aria-selected", true);
    this.element.setAttribute("aria-activedescendant", row.id);
    const top = this.shown.indexOf(node) * ROW_HEIGHT;
    if (top < 0) return;
    const { scrollTop, clientHeight } = this.element;
    const nearest = clamp(scrollTop, top + ROW_HEIGHT - clientHeight, top);
    const far = Math.abs(nearest - scrollTop) > ROW_HEIGHT;
    this.element.scrollTop = far ? top - clientHeight / 2 : nearest;
  }

  move(event) {
    const at = this.shown.indexOf(this.selected);
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT);
    const children = this.selected.children.filter((child) => this.rows.get(child).isConnected);
    const step = (by) => this.shown[clamp(at + by, 0, this.shown.length - 1)];
    const targets = {
      ArrowDown: step(1),
      ArrowUp: step(-1),
      PageDown: step(page),
      PageUp: step(-page),
      Home: step(-Infinity),
      End: step(Infinity),
      ArrowLeft: this.selected.parent,
      ArrowRight: children.find((child) => child.onPath) ?? children[0],
    };
    follow(event, targets, this.choose);
  }
}

function follow(event, targets, choose) {
  if (!(event.key in targets) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (targets[event.key]) choose(targets[event.key]);
}
