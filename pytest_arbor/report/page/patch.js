// A unified diff, with line numbers and highlighted Python.

const KEYWORDS = `and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield None True False
  cdef cpdef`.split(/\s+/);
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>#.*)`,
    String.raw`(?<string>""".*?(?:"""|$)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`,
    String.raw`(?<name>(?<=\b(?:def|class) )\w+)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.join("|")})\b)`,
    String.raw`(?<number>\b\d[\w.]*)`,
  ].join("|"),
  "g",
);
const MAX_HIGHLIGHTED_LINE = 500;

function highlight({ text, isCode, changed: [from, to] = [0, 0] }) {
  const piece = (start, end) => {
    const [left, right] = [from, to].map((at) => clamp(at, start, end));
    return [text.slice(start, left), left < right && html("mark", {}, text.slice(left, right)), text.slice(right, end)];
  };
  const parts = [];
  let end = 0;
  for (const match of isCode && text.length <= MAX_HIGHLIGHTED_LINE ? text.matchAll(TOKEN) : []) {
    const kind = Object.keys(match.groups).find((group) => match.groups[group]);
    parts.push(...piece(end, match.index));
    end = match.index + match[0].length;
    parts.push(html("span", { class: kind }, piece(match.index, end)));
  }
  return [...parts, ...piece(end, text.length)];
}

// Where as many lines were added as removed, each pair that is mostly alike gets its differing part marked.
function markChanges(lines) {
  const signs = lines.map(({ sign }) => sign || " ").join("");
  for (const { 1: removed, 2: added, index } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let at = index; removed.length === added.length && at < index + removed.length; at++) {
      const pair = [lines[at], lines[at + removed.length]];
      const [old, now] = pair.map(({ text }) => text);
      const shorter = Math.min(old.length, now.length);
      let [head, tail] = [0, 0];
      while (head < shorter && old[head] === now[head]) head++;
      while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
      // A character of two code units must stay whole.
      if (old.codePointAt(head - 1) > 0xffff) head--;
      if (tail && old.codePointAt(old.length - tail - 1) > 0xffff) tail--;
      if (head + tail > shorter / 2) for (const line of pair) line.changed = [head, line.text.length - tail];
    }
  }
}

function patchView(text) {
  const lines = [];
  const add = (kind, number, text, more) => lines.push({ kind, number, text, ...more });
  let [oldLine, newLine, oldLeft, newLeft, isCode] = [0, 0, 0, 0, false];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const sign = line[0] ?? " ";
    if (hunk) {
      [oldLine, oldLeft, newLine, newLeft] = hunk.slice(1).map((number) => Number(number ?? 1));
      add("hunk", "", line);
    } else if ((oldLeft > 0 || newLeft > 0) && "+- ".includes(sign)) {
      const kind = { "+": "added", "-": "removed", " ": "kept" }[sign];
      add(kind, sign === "-" ? oldLine : newLine, line.slice(1), { sign, isCode });
      if (sign !== "+") [oldLine, oldLeft] = [oldLine + 1, oldLeft - 1];
      if (sign !== "-") [newLine, newLeft] = [newLine + 1, newLeft - 1];
    } else {
      if (/^(diff|\+\+\+) /.test(line)) isCode = /\.(py[ix]?|pxd)\b/.test(line);
      add(line.startsWith("diff ") ? "file" : "meta", "", line);
    }
  }
  markChanges(lines);
  const row = (line) => html("div", { class: line.kind, "data-line": line.number }, line.sign, highlight(line));
  return html("pre", { class: "patch" }, html("code", {}, lines.map(row)));
}
