// Builds elements. Text only ever enters the page as a text node.
"use strict";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mostBy = (items, size) => items.reduce((a, b) => (size(b) > size(a) ? b : a), items[0]);

const CIRCLE = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z";
const SQUARE = "m-4-4h8v8h-8z";
const DIAMOND = "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z";
const DOWN = "m0 5l5.2-9h-10.4z";
const CROSS = "m-5-3l2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z";

// Each verdict has a shape of its own, so that none depends on colour. In the legend's order.
const MARKS = {
  baseline: { path: SQUARE },
  accepted: { path: "m0-6.5l1.9 4.1 4.5.6-3.3 3.1.8 4.4-3.9-2.1-3.9 2.1.8-4.4-3.3-3.1 4.5-.6z" },
  improved: { path: "m0-5l5.2 9h-10.4z" },
  evaluated: { path: CIRCLE },
  harvested: { path: CIRCLE },
  tradeoff: { path: DIAMOND },
  unchanged: { path: "m-5-1.75h10v3.5h-10z" },
  inconclusive: { path: DIAMOND, hollow: true },
  regressed: { path: DOWN },
  overfit: { path: DOWN, hollow: true },
  failed: { path: CROSS },
  pruned: { path: CROSS },
  invalid: { path: SQUARE, hollow: true },
  stale: { path: CIRCLE, hollow: true },
  running: { path: CIRCLE, hollow: true },
  pending: { path: CIRCLE, hollow: true },
};

// One path for all the marks of a verdict keeps thousands of them quick to draw.
function marks(placed) {
  const groups = new Map();
  for (const { node, x, y } of placed) {
    const key = `mark ${node.tone}${MARKS[node.standing].hollow ? " hollow" : ""}`;
    groups.set(key, `${groups.get(key) ?? ""}M${x.toFixed(1)} ${y.toFixed(1)}${MARKS[node.standing].path}`);
  }
  return [...groups].map(([key, d]) => svg("path", { class: key, d }));
}

function icon(node) {
  return svg("svg", { class: "icon", viewBox: "-8 -8 16 16", "aria-hidden": true }, marks([{ node, x: 0, y: 0 }]));
}
