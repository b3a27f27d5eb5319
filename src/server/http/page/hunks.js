// A text's changed lines as a table, inline or side by side.

import { h } from "./dom.js";

const SIGNS = { add: "+", remove: "−", context: "" };
const ENDINGS = { "\r\n": "CRLF", "\n": "LF", "": "no line ending" };

function numbered(hunk) {
  let [from, to] = [hunk.from_start, hunk.to_start];
  // Endings are noise unless they differ.
  const mixed = new Set(hunk.lines.map((line) => line.ending)).size > 1;
  return hunk.lines.map((line) => ({
    ...line,
    from: line.kind === "add" ? null : from++,
    to: line.kind === "remove" ? null : to++,
    remark: mixed && line.kind !== "context" && line.ending !== "\n" && ENDINGS[line.ending],
  }));
}

/** Joins changed words that only spaces part, so that a phrase is one highlight. */
function phrases(words) {
  const runs = [];
  words.forEach((word, index) => {
    const between = words[index - 1]?.changed && words[index + 1]?.changed && !word.text.trim();
    const changed = Boolean(word.changed || between);
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word.text;
    else runs.push({ text: word.text, changed });
  });
  return runs;
}

function cells(line, ...sides) {
  if (!line) return [h("td.number.gap"), h("td.sign.gap"), h("td.gap")];
  const tag = line.kind === "add" ? "ins" : "del";
  const words =
    line.words &&
    phrases(line.words).map(({ text, changed }) => (changed ? h(tag, null, text) : text));
  const remark = line.remark && h("span.ending", null, line.remark);
  return [
    sides.map((side) => h(`td.number.${line.kind}`, null, line[side])),
    h(`td.sign.${line.kind}`, null, SIGNS[line.kind]),
    h(`td.text.${line.kind}`, null, words ?? line.text, remark),
  ];
}

/** Puts each run of removed lines beside the added lines that replace it. */
function paired(lines) {
  const pairs = [];
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === "context") unmatched = pairs.push([line, line]);
    else if (line.kind === "remove") pairs.push([line, null]);
    else (pairs[unmatched++] ??= [null, null])[1] = line;
  }
  return pairs;
}

export function hunkTable(hunks, split) {
  const columns = split
    ? ["number", "sign", "text", "number", "sign", "text"]
    : ["number", "number", "sign", "text"];
  const bodies = hunks.map((hunk) => {
    const lines = numbered(hunk);
    const rows = split
      ? paired(lines).map(([before, after]) => [cells(before, "from"), cells(after, "to")])
      : lines.map((line) => cells(line, "from", "to"));
    const start = hunk.to_start > 1 && `Line ${hunk.to_start}`;
    const heading = start && h("tr.hunk", null, h("td", { colspan: columns.length }, start));
    return h(
      "tbody",
      null,
      heading,
      rows.map((row) => h("tr", null, row)),
    );
  });
  const widths = h(
    "colgroup",
    null,
    columns.map((column) => h(`col.${column}`)),
  );
  return h(`table.code.${split ? "split" : "inline"}`, null, widths, bodies);
}
