// All that is known of the chosen node.

const MAX_LINKED_CHILDREN = 12;

const nodeLink = (node) => html("a", { href: `#${node.id}` }, node.id);

function detailView(node) {
  const evidence = node.evidence;
  const chips = [
    ![node.standing, "evaluated"].includes(node.status) && node.status,
    node.verdict && node.verdict !== node.standing && `was ${node.verdict}`,
    node.kind,
    node.onFront && "Pareto front",
  ];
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
    aside(node.logPointer),
    figures(node),
    evidence && node.ratios && aside(data.scaled),
    section("Broken guards", list(node.guards)),
    section("Insights", prose(node.insights)),
    section("Lessons of earlier rounds", list(node.lessons)),
    ...(evidence ? evidenceView(evidence) : [section("Intervals", intervals(node.ratios ?? []))]),
    section("Hot spots", list(node.hotSpots)),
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
  const all = [
    node.gainText && (node.isVoid ? figure("gain, which does not count", node.gainText, "muted") : figure("gain", node.gainText)),
    ...(node.metrics ?? []).map(([name, value]) => figure(name, value)),
    ...(node.gates ?? []).map(gateFigure),
  ];
  return all.some(Boolean) && html("dl", { class: "facts" }, all);
}

function patchOf({ patch = { note: "Left out, to keep this page small." } }) {
  const note = patch.note || (!patch.text && "The patch is empty.");
  return [patch.text && patchView(patch.text), note && html("p", { class: "muted" }, note)];
}
