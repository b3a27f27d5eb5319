// Lines of text: their colours, their changed words, and copying them.

import { h, shortened } from "../core/dom.js";

const LONG_LINE = 600;
const CONTEXT = 80;

/**
 * The syntax colours of `file`'s lines from `offset` on, as a function of a line's number. The text
 * reads well without them, so any failure gives none.
 */
export async function loadColours(files, file, at, offset, limit) {
  const query = { path: file.path, at, offset, limit: Math.min(limit, 10_000) };
  const found = await files.get("highlight", query).catch(() => null);
  return (line) => (found?.hash === file.hash ? found.lines[line - 1 - offset] : undefined);
}

/** The text from `start` to `end`, in the line's `colours`. */
function coloured(text, start, end, colours = []) {
  const nodes = [];
  let [at, pieceEnd] = [start, 0];
  for (const [length, kind] of colours) {
    pieceEnd = Math.min(pieceEnd + length, end);
    if (pieceEnd <= at) continue;
    const piece = text.slice(at, pieceEnd);
    nodes.push(kind ? h(`span.${kind}`, null, piece) : piece);
    at = pieceEnd;
  }
  return [nodes, text.slice(at, end)];
}

/**
 * A line's nodes. `changed` lists [start, end] ranges to wrap in `tag`. A long line that has any
 * shows only a little of what lies around them.
 */
export function lineNodes(text, { colours, changed = [], tag } = {}) {
  const isFolded = text.length > LONG_LINE && changed.length > 0;
  const unchanged = (start, end) => {
    if (!isFolded || end - start < 3 * CONTEXT) return coloured(text, start, end, colours);
    const [head, tail] = [start > 0 ? CONTEXT : 0, end < text.length ? CONTEXT : 0];
    return shortened(text.slice(start, end), head, tail);
  };
  const nodes = [];
  let at = 0;
  for (const [start, end] of changed) {
    nodes.push(unchanged(at, start), start < end && h(tag, null, text.slice(start, end)));
    at = end;
  }
  return [nodes, unchanged(at, text.length)];
}

/** Where two long lines differ, as ranges of each. The server compares only shorter ones by word. */
export function differingRanges(old, now) {
  const [ANCHOR, MAX_DEPTH] = [40, 8];
  const ranges = [[], []];
  const compare = (a, aEnd, b, bEnd, depth) => {
    while (a < aEnd && b < bEnd && old[a] === now[b]) [a, b] = [a + 1, b + 1];
    while (a < aEnd && b < bEnd && old[aEnd - 1] === now[bEnd - 1])
      [aEnd, bEnd] = [aEnd - 1, bEnd - 1];
    if (a === aEnd && b === bEnd) return;
    // If the middle of the old text is still there, near its old place, each half is compared alone.
    const middle = (a + aEnd) >> 1;
    const from = Math.max(b, b + middle - a - Math.abs(bEnd - b - (aEnd - a)));
    const maySplit = aEnd - a > LONG_LINE && depth < MAX_DEPTH;
    const found = maySplit ? now.indexOf(old.slice(middle, middle + ANCHOR), from) : -1;
    if (found >= 0 && found + ANCHOR <= bEnd) {
      compare(a, middle, b, found, depth + 1);
      compare(middle, aEnd, found, bEnd, depth + 1);
    } else {
      ranges[0].push([a, aEnd]);
      ranges[1].push([b, bEnd]);
    }
  };
  if (Math.max(old.length, now.length) > LONG_LINE) compare(0, old.length, 0, now.length, 0);
  return ranges;
}

function selectedText(node, range) {
  if (!range.intersectsNode(node) || node.classList?.contains("ending")) return "";
  if (node.raw !== undefined && !node.isUnfolded) return node.raw;
  if (!(node instanceof Text)) {
    return Array.from(node.childNodes, (child) => selectedText(child, range)).join("");
  }
  const start = node === range.startContainer ? range.startOffset : 0;
  return node.data.slice(start, node === range.endContainer ? range.endOffset : undefined);
}

// The browser's own copy of a table drops blank lines, mixes both sides of a diff, and takes the
// labels of invisible and folded text for text.
addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  const elementOf = (node) => (node instanceof Element ? node : node.parentElement);
  const table = elementOf(range.commonAncestorContainer)?.closest("table.code");
  if (!table) return;
  const side = elementOf(selection.anchorNode).closest("td")?.dataset.side;
  const cells = table.querySelectorAll(side ? `td.text[data-side=${side}]` : "td.text");
  const selected = [...cells].filter((cell) => range.intersectsNode(cell));
  const lines = selected.map((cell) => selectedText(cell, range));
  event.clipboardData.setData("text/plain", lines.join("\n"));
  event.preventDefault();
});

/** A cell with one line. The break keeps an empty line in a selection that is dragged elsewhere. */
export function textCell(selector, attributes, text, options, ...more) {
  return h(`td.text${selector}`, attributes, text ? lineNodes(text, options) : h("br"), more);
}

/** A table of lines, with columns of these classes. */
export function codeTable(layout, columns, ...bodies) {
  const widths = columns.map((column) => h(`col.${column}`));
  return h(`table.code.${layout}`, null, h("colgroup", null, widths), bodies);
}
