// The page of one verdict.

const { gates, evidence, next } = JSON.parse(byId("data").textContent);
const parts = [html("dl", { class: "facts" }, gates.map(gateFigure)), ...evidenceView(evidence), section("Next", output(next))];
fill(byId("detail"), {}, parts);
setUpTheme();
