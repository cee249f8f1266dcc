// Joins the tree, the charts and the details around one chosen node.

const data = JSON.parse(byId("data").textContent);
const index = link(data.nodes, data.best);
const tree = new TreeView(byId("tree"), data.nodes, choose);
const charts = [
  ["progress", progressChart(data, index), "No node has been measured yet."],
  ["tradeoffs", tradeoffChart(data, index), "No node has two metrics to set against each other."],
].flatMap(([id, chart, apology]) => {
  if (chart) return new Chart(byId(id), chart, choose);
  byId(id).append(html("p", { class: "empty" }, apology));
  return [];
});

function show(node) {
  for (const view of [tree, ...charts]) view.select(node);
  // A link that was just followed is about to go, and would take the focus with it.
  if (byId("detail").contains(document.activeElement)) byId("detail").focus();
  byId("detail").replaceChildren(html("div", {}, detailView(node)));
  byId("detail").scrollTop = 0;
}

// Browsers limit how often the address may change, and a held key would pass that limit.
let addressTimer;
function choose(node) {
  show(node);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${node.id}`), 150);
}

function showAddressed() {
  clearTimeout(addressTimer);
  const id = new URLSearchParams(`id=${location.hash.slice(1)}`).get("id");
  show(index.get(id) ?? index.get(data.best));
}

function setUpFilters() {
  const pressed = new Set();
  let matches = [];
  const apply = () => {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (node) => [node.id, node.hypothesis, node.insights, node.reason, node.status].join(" ").toLowerCase();
    matches = tree.filter(
      (node) =>
        (!pressed.size || [...pressed].some((test) => test(node))) && words.every((word) => textOf(node).includes(word)),
    );
    byId("matches").textContent = words.length || pressed.size ? `${matches.length} of ${data.nodes.length}` : "";
    tree.select(tree.selected);
  };
  const addButton = (sign, label, test) => {
    const count = html("span", { class: "muted" }, String(data.nodes.filter(test).length));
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
    const example = data.nodes.find((node) => node.standing === standing);
    if (example) addButton(icon(example), standing, (node) => node.standing === standing);
  }
  byId("search").addEventListener("input", apply);
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.length) return;
    choose(matches[0]);
    byId("tree").focus();
  });
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").setAttribute("aria-pressed", dark);
  };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  byId("theme").addEventListener("click", () => use(document.documentElement.dataset.theme !== "dark"));
}

document.addEventListener("keydown", (event) => {
  if (event.target === byId("search")) return;
  follow(event, { b: index.get(data.best) }, choose);
  follow(event, { "/": byId("search") }, (search) => search.focus());
});
addEventListener("hashchange", showAddressed);
setUpTheme();
setUpFilters();
showAddressed();
