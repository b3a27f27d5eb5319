// A text's changed lines as a table, inline or side by side.

import { h, segments } from "../core/dom.js";
import { redrawParts } from "../core/part.js";
import { codeTable, differingRanges, textCell } from "./code.js";

const SIGNS = { add: "+", remove: "−", context: "" };
const ENDINGS = { "\r\n": "CRLF", "\n": "LF", "": "no line ending" };
const LAYOUT = "cairn.layout";
const LAYOUTS = ["Side by side", "Inline"];
const wide = matchMedia("(min-width: 1100px)");
wide.addEventListener("change", redrawParts);

const isSplit = () => wide.matches && localStorage.getItem(LAYOUT) !== "inline";

export function setSplit(split = !isSplit()) {
  localStorage.setItem(LAYOUT, split ? "split" : "inline");
  redrawParts();
}

export function layoutSwitch() {
  const choose = (layout) => setSplit(layout === LAYOUTS[0]);
  return wide.matches && segments("Layout", LAYOUTS, LAYOUTS[isSplit() ? 0 : 1], choose);
}

/** The ranges of the changed words. Those that only spaces part are joined into one phrase. */
function phrases(words) {
  const ranges = [];
  let at = 0;
  words.forEach(({ text, changed }, index) => {
    const isGap = words[index - 1]?.changed && words[index + 1]?.changed && !text.trim();
    if (ranges.at(-1)?.[1] === at && (changed || isGap)) ranges.at(-1)[1] += text.length;
    else if (changed) ranges.push([at, at + text.length]);
    at += text.length;
  });
  return ranges;
}

function numbered(hunk, colours) {
  let [from, to] = [hunk.from_start, hunk.to_start];
  // Endings are noise unless they differ.
  const mixed = new Set(hunk.lines.map((line) => line.ending)).size > 1;
  return hunk.lines.map((line) => ({
    ...line,
    colours:
      (line.kind !== "add" && colours?.from?.(from)) ||
      (line.kind !== "remove" && colours?.to?.(to)) ||
      undefined,
    from: line.kind === "add" ? null : from++,
    to: line.kind === "remove" ? null : to++,
    changed: phrases(line.words ?? []),
    tag: line.kind === "add" ? "ins" : "del",
    remark: mixed && line.kind !== "context" && line.ending !== "\n" && ENDINGS[line.ending],
  }));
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

function markLongLines([old, now]) {
  if (!old || !now || old === now || (old.words && now.words)) return;
  const ranges = differingRanges(old.text, now.text);
  if (ranges[0].length) [old.changed, now.changed] = ranges;
}

function cells(line, ...sides) {
  if (!line) return [h("td.number.gap"), h("td.sign.gap"), h("td.gap")];
  const remark = line.remark && h("span.ending", null, line.remark);
  const attributes = { "data-side": sides.length === 1 && sides[0] };
  return [
    sides.map((side) => h(`td.number.${line.kind}`, null, line[side])),
    h(`td.sign.${line.kind}`, null, SIGNS[line.kind]),
    textCell(`.${line.kind}`, attributes, line.text, line, remark),
  ];
}

/** Whether all of the hunk's lines are on this page. */
function isWhole({ lines, from_lines, to_lines }) {
  const without = (kind) => lines.filter((line) => line.kind !== kind).length;
  return without("add") === from_lines && without("remove") === to_lines;
}

/** `colours` has a function for each side, `from` and `to`. `action(hunk)` may give a button. */
export function hunkTable({ hunks, change }, colours, action) {
  // A file with only one side would leave half of the table blank.
  const split = isSplit() && change.before && change.after;
  const columns = split
    ? ["number", "sign", "text", "number", "sign", "text"]
    : ["number", "number", "sign", "text"];
  const bodies = hunks.map((hunk) => {
    const lines = numbered(hunk, colours);
    const pairs = paired(lines);
    pairs.forEach(markLongLines);
    const rows = split
      ? pairs.map(([before, after]) => [cells(before, "from"), cells(after, "to")])
      : lines.map((line) => cells(line, "from", "to"));
    const control = isWhole(hunk) && action?.(hunk);
    const label = h("div.bar", null, h("span.grow", null, `Line ${hunk.to_start || 1}`), control);
    const heading = h("tr.hunk", null, h("td", { colspan: columns.length }, label));
    const table = rows.map((row) => h("tr", null, row));
    return h("tbody", null, (hunk.to_start > 1 || control) && heading, table);
  });
  return codeTable(split ? "split" : "inline", columns, bodies);
}
