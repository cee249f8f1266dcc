// The difference between two sides' call stacks. A frame is as wide as both sides' amounts together, so that code
// which only one side runs has a place too, and its colour says how far it moved.

const FRAME_HEIGHT = 21;

// Each frame is followed by those under it.
function nest(rows) {
  const path = [];
  return rows.map(([depth, place, base, candidate, texts]) => {
    path.length = Math.min(Math.max(depth, 1), path.length);
    const caller = path.at(-1);
    const before = caller?.callees.at(-1);
    const start = before ? before.start + before.width : (caller?.start ?? 0);
    const shift = candidate - base;
    const frame = { place: place || "all", texts, caller, callees: [], depth: path.length, start, width: base + candidate, shift, ownShift: shift };
    if (caller) {
      caller.callees.push(frame);
      caller.ownShift -= shift;
    }
    path.push(frame);
    return frame;
  });
}

class FlameGraph {
  constructor({ subject, frames }, sides) {
    Object.assign(this, { sides, frames: nest(frames) });
    const largest = Math.abs(mostBy(this.frames, (frame) => Math.abs(frame.shift)).shift);
    const label = `Flame graph of the change in ${subject}. The arrow keys go from frame to frame, and Enter zooms.`;
    this.stacks = html("div", { class: "stacks" }, this.frames.map((frame) => this.box(frame, largest)));
    this.window = html("div", { class: "window", tabindex: 0, role: "group", "aria-label": label }, this.stacks);
    this.window.addEventListener("keydown", (event) => this.move(event));
    this.readout = html("p", { class: "readout", role: "status" });
    const swatch = (kind, words) => html("span", { class: `swatch ${kind}` }, `${words} ${subject}`);
    const key = [swatch("grown", "+ more"), swatch("shrunk", "− less"), html("span", {}, "Width: both sides together. Click to zoom.")];
    const caption = html("figcaption", {}, html("b", {}, `Where ${subject} moved`), html("span", { class: "legend muted" }, key));
    this.element = html("figure", { class: "flame" }, caption, this.window, this.readout);
    this.zoom(this.frames[0]);
    this.point(mostBy(this.frames, (frame) => Math.abs(frame.ownShift)));
  }

  box(frame, largest) {
    const name = frame.place.replace(/ \(.*\)$/, "");
    const kind = frame.shift > 0 ? "grown" : "shrunk";
    const style = `top:${frame.depth * FRAME_HEIGHT}px;--strength:${Math.abs(frame.shift) / largest || 0}`;
    frame.box = html("div", { class: `frame ${kind}`, style }, html("span", {}, `${name} `, html("b", {}, frame.texts[2])));
    frame.box.addEventListener("pointermove", () => this.point(frame));
    frame.box.addEventListener("click", () => this.zoom(frame));
    return frame.box;
  }

  // The frame fills the width, under its callers. A click on one of those zooms out.
  zoom(top) {
    const [inside, callers] = [new Set([top]), new Set()];
    for (let frame = top.caller; frame; frame = frame.caller) callers.add(frame);
    let rows = 0;
    for (const frame of this.frames) {
      if (inside.has(frame.caller)) inside.add(frame);
      const [left, width] = inside.has(frame) ? [frame.start - top.start, frame.width] : [0, top.width];
      frame.box.hidden = !inside.has(frame) && !callers.has(frame);
      frame.box.classList.toggle("caller", callers.has(frame));
      Object.assign(frame.box.style, { left: `${(100 * left) / top.width}%`, width: `${(100 * width) / top.width}%` });
      if (!frame.box.hidden) rows = Math.max(rows, frame.depth + 1);
    }
    this.stacks.style.height = `${rows * FRAME_HEIGHT}px`;
    this.point(top);
  }

  point(frame) {
    if (frame === this.current) return;
    this.current?.box.classList.remove("current");
    frame.box.classList.add("current");
    this.current = frame;
    const [base, candidate, shift] = frame.texts;
    const amounts = ` ${this.sides[0]} ${base} → ${this.sides[1]} ${candidate} `;
    const tone = frame.shift > 0 ? "bad" : "good";
    this.readout.replaceChildren(html("code", {}, frame.place), html("span", {}, amounts, html("b", { class: tone }, shift)));
  }

  move(event) {
    const { caller, callees } = this.current;
    const shown = (frames) => frames.filter((frame) => !frame.box.hidden);
    const row = shown(this.frames).filter((frame) => frame.depth === this.current.depth);
    const at = row.indexOf(this.current);
    const callee = mostBy(shown(callees), (frame) => Math.abs(frame.shift));
    follow(event, { Enter: this.current, Escape: this.frames[0] }, (frame) => this.zoom(frame));
    follow(event, { ArrowUp: caller, ArrowDown: callee, ArrowLeft: row[at - 1], ArrowRight: row[at + 1] }, (frame) => {
      this.point(frame);
      frame.box.scrollIntoView({ block: "nearest" });
    });
  }
}
