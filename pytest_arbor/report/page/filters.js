// The search and the buttons above the tree.

const hasAll = (words, ...texts) => {
  const text = texts.join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
};
const saysAll = (node, words) =>
  hasAll(words, node.id, node.standing, node.status, node.verdict, node.hypothesis, node.insights, node.reason);

// Insights and reasons name other nodes and their verdicts, so what a node is counts for more than what it says.
function bestMatch(matches, query, words) {
  const tests = [
    (node) => node.id === query,
    (node) => [node.id.toLowerCase(), node.standing].includes(words.join(" ")),
    (node) => hasAll(words, node.id, node.standing, node.status, node.hypothesis),
    () => true,
  ];
  return tests.map((test) => matches.find(test)).find(Boolean);
}

// `narrow` is given the nodes that match, and `go` the one that Enter picks.
function setUpFilters(nodes, narrow, go) {
  const pressed = new Set();
  const search = byId("search");
  const words = () => search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let matches = nodes;
  const apply = () => {
    const wanted = words();
    matches = nodes.filter((node) => (!pressed.size || [...pressed].some((test) => test(node))) && saysAll(node, wanted));
    byId("matches").textContent = wanted.length || pressed.size ? `${matches.length} of ${nodes.length}` : "";
    narrow(new Set(matches));
  };
  const addButton = (sign, label, test) => {
    const count = html("span", { class: "muted" }, String(nodes.filter(test).length));
    const button = html("button", { type: "button", "aria-pressed": false }, sign, `${label} `, count);
    button.addEventListener("click", () => {
      if (!pressed.delete(test)) pressed.add(test);
      button.setAttribute("aria-pressed", pressed.has(test));
      apply();
    });
    byId("filters").append(button);
  };
  addButton(html("span", { class: "stroke" }), "path to best", (node) => node.onPath);
  for (const standing of Object.keys(MARKS).slice(1)) {
    const example = nodes.find((node) => node.standing === standing);
    if (example) addButton(icon(example), standing, (node) => node.standing === standing);
  }
  search.addEventListener("input", apply);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const query = search.value.trim();
    // An exact id is found whichever buttons are pressed.
    const node = bestMatch([...matches, ...nodes.filter(({ id }) => id === query)], query, words());
    if (!node) return;
    byId("tree").focus({ preventScroll: true });
    go(node);
  });
}
