// Joins the tree, the charts and the details around one chosen node, and keeps it in the address.

const data = JSON.parse(byId("data").textContent);
const index = link(data.nodes, data.best);
const moves = { go, step };
const tree = new TreeView(byId("tree"), data.nodes, moves);
const charts = [
  ["progress", progressChart(data, index), "No node has been measured yet."],
  ["tradeoffs", tradeoffChart(data, index), "No node has two metrics to set against each other."],
].flatMap(([id, chart, apology]) => {
  if (chart) return new Chart(byId(id), chart, moves);
  byId(id).append(html("p", { class: "empty" }, apology));
  return [];
});
const views = [tree, ...charts];

function show(node, notice) {
  const detail = byId("detail");
  for (const view of views) view.select(node);
  // A link that was just followed is about to go, and would take the focus with it.
  if (detail.contains(document.activeElement)) detail.focus({ preventScroll: true });
  detail.replaceChildren(html("div", {}, notice && html("p", { class: "notice", role: "alert" }, notice), detailView(node)));
  detail.scrollTop = 0;
}

// On a narrow screen the details lie under the tree.
function bringIntoView() {
  const { top } = byId("detail").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("detail").scrollIntoView();
}

// An entry of the browser's history has this state once it was shown. On a return, the browser restores the scrolling.
const SHOWN = "shown";
let isStepping = false;
let addressTimer;
const replaceAddress = () => history.replaceState(SHOWN, "", `#${tree.selected.id}`);

function addEntry(node) {
  clearTimeout(addressTimer);
  if (isStepping) replaceAddress();
  if (node !== tree.selected || !index.has(addressedId())) history.pushState(SHOWN, "", `#${node.id}`);
}

function go(node) {
  addEntry(node);
  isStepping = false;
  show(node);
  bringIntoView();
}

// A run of arrow keys makes one entry. Browsers limit how often it may change, and a held key would pass that limit.
function step(node) {
  if (node === tree.selected) return show(node);
  if (!isStepping) addEntry(node);
  isStepping = true;
  show(node);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(replaceAddress, 150);
}

const addressedId = () => new URLSearchParams(`id=${location.hash.slice(1)}`).get("id") || data.best;

function showAddressed() {
  clearTimeout(addressTimer);
  isStepping = false;
  const node = index.get(addressedId());
  show(node ?? index.get(data.best), !node && `This report has no node “${addressedId()}”. The best one is shown instead.`);
  if (location.hash && history.state !== SHOWN) bringIntoView();
  history.replaceState(SHOWN, "");
}

document.addEventListener("keydown", (event) => {
  if (event.target === byId("search")) return;
  follow(event, { b: index.get(data.best) }, go);
  follow(event, { "/": byId("search") }, (search) => search.focus());
});
// A link to the node in the address would change nothing, though its row may be hidden or its details out of view.
document.addEventListener("click", (event) => {
  const node = index.get(event.target.closest("a")?.getAttribute("href").slice(1));
  if (!node || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(node);
});
addEventListener("hashchange", showAddressed);
setUpTheme();
setUpFilters(tree.nodes, (matches) => views.forEach((view) => view.filter(matches)), go);
showAddressed();
