// The tree: a row for each node, beside a drawing of who descends from whom.

// In a narrow tree, the hypothesis gets lines of its own. `middle` is the height of a row's mark.
const LAYOUTS = { wide: { row: 30, middle: 15, lane: 18 }, narrow: { row: 64, middle: 15, lane: 12 } };
const NARROW_WIDTH = 600;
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
    const main = deep && mostBy(node.children, weight);
    if (main) stack.push(Object.assign(main, { lane: node.lane }));
    for (const child of [...node.children].reverse()) {
      if (child !== main) stack.push(Object.assign(child, { lane: node.lane + 1 }));
    }
  }
  return ordered;
}

class TreeView {
  constructor(element, nodes, moves) {
    Object.assign(this, { element, moves, nodes: arrange(nodes), matches: new Set(nodes), visited: new Set() });
    const largestGain = nodes.reduce((most, node) => Math.max(most, node.isVoid ? 0 : (node.gain ?? 0)), 0.05);
    this.rows = new Map(this.nodes.map((node, at) => [node, this.row(node, at, largestGain)]));
    element.classList.toggle("long", nodes.length > 300);
    element.addEventListener("keydown", (event) => this.move(event));
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(element);
    this.fit();
  }

  fit() {
    const layout = this.element.offsetWidth < NARROW_WIDTH ? LAYOUTS.narrow : LAYOUTS.wide;
    if (layout === this.layout) return;
    this.layout = layout;
    this.element.classList.toggle("narrow", layout === LAYOUTS.narrow);
    this.element.style.cssText = `--row:${layout.row}px;--lane:${layout.lane}px`;
    this.draw();
  }

  row(node, at, largestGain) {
    const share = clamp(Math.abs(node.gain ?? 0) / largestGain, 0, 1);
    const bar = node.gain < 0 ? "loss" : node.isVoid ? "void" : "";
    const row = html(
      "div",
      { id: `row-${at}`, role: "treeitem", "aria-level": node.depth + 1, "aria-selected": false },
      html("span", { class: "id" }, node.id),
      node.isBest && html("span", { class: "badge" }, "best"),
      node.mergedIn.length > 0 && html("span", { class: "chip merge" }, `+ ${node.mergedIn.map(({ id }) => id).join(", ")}`),
      html("span", { class: "idea", title: node.hypothesis ?? "" }, node.hypothesis),
      ["stale", "harvested"].includes(node.status) && node.status !== node.standing && html("span", { class: "chip" }, node.status),
      html("span", { class: `standing ${node.tone}` }, node.standing),
      html("span", { class: `gain ${bar}`, style: `--share:${share}` }, node.gainText),
    );
    row.style.setProperty("--lanes", node.lane + 1);
    row.classList.toggle("on-path", Boolean(node.onPath));
    row.addEventListener("click", () => this.moves.go(node));
    return row;
  }

  filter(matches) {
    Object.assign(this, { matches, visited: new Set() });
    this.draw();
  }

  // Shows the matches and, faintly, the nodes that were visited since and the ancestors of both.
  draw() {
    const kept = new Set([...this.matches, ...this.visited]);
    for (const node of [...this.nodes].reverse()) if (kept.has(node) && node.parent) kept.add(node.parent);
    this.shown = this.nodes.filter((node) => kept.has(node));
    for (const node of this.shown) this.rows.get(node).classList.toggle("context", !this.matches.has(node));
    const rows = this.shown.map((node) => this.rows.get(node));
    const nothing = html("p", { class: "empty" }, "No node matches.");
    this.element.replaceChildren(html("div", { class: "rows" }, rows.length ? [rows, this.drawing()] : nothing));
    this.scrollToSelected();
  }

  drawing() {
    const { row, middle, lane } = this.layout;
    const places = new Map(this.shown.map((node, at) => [node, { node, x: (node.lane + 1) * lane, y: at * row + middle }]));
    const edges = { "edge merged": "", edge: "", "edge best-path": "" };
    let width = 0;
    for (const { node, x, y } of places.values()) {
      width = Math.max(width, x + lane);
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
      { class: "branches", width, height: this.shown.length * row, "aria-hidden": true },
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
    if (row.isConnected) return this.scrollToSelected();
    this.visited.add(node);
    this.draw();
  }

  scrollToSelected() {
    const { row } = this.layout;
    const top = this.shown.indexOf(this.selected) * row;
    if (top < 0) return;
    const { scrollTop, clientHeight } = this.element;
    const nearest = clamp(scrollTop, top + row - clientHeight, top);
    const far = Math.abs(nearest - scrollTop) > row;
    this.element.scrollTop = far ? top - clientHeight / 2 : nearest;
  }

  move(event) {
    const at = this.shown.indexOf(this.selected);
    const page = Math.floor(this.element.clientHeight / this.layout.row);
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
    follow(event, targets, this.moves.step);
  }
}
