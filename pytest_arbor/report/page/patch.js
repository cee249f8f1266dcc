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

function highlight(code) {
  if (code.length > MAX_HIGHLIGHTED_LINE) return [code];
  const parts = [];
  let end = 0;
  for (const match of code.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((group) => match.groups[group]);
    parts.push(code.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, code.slice(end)];
}

function patchView(text) {
  const lines = [];
  const add = (kind, number, ...content) =>
    lines.push(html("div", { class: kind, "data-line": number }, ...content));
  let [oldLine, newLine, oldLeft, newLeft, isCode] = [0, 0, 0, 0, false];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const sign = line[0] ?? " ";
    if (hunk) {
      [oldLine, oldLeft, newLine, newLeft] = hunk.slice(1).map((number) => Number(number ?? 1));
      add("hunk", "", line);
    } else if ((oldLeft > 0 || newLeft > 0) && "+- ".includes(sign)) {
      const kind = { "+": "added", "-": "removed", " ": "kept" }[sign];
      add(kind, sign === "-" ? oldLine : newLine, sign, isCode ? highlight(line.slice(1)) : line.slice(1));
      if (sign !== "+") [oldLine, oldLeft] = [oldLine + 1, oldLeft - 1];
      if (sign !== "-") [newLine, newLeft] = [newLine + 1, newLeft - 1];
    } else {
      if (/^(diff|\+\+\+) /.test(line)) isCode = /\.(py[ix]?|pxd)\b/.test(line);
      add(line.startsWith("diff ") ? "file" : "meta", "", line);
    }
  }
  return html("pre", { class: "patch", tabindex: 0, "aria-label": "The patch" }, html("code", {}, lines));
}
