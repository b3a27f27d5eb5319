// One changed file: a heading that opens and closes, and its lines a page at a time.
//
// A *source* says where a diff comes from:
// - `id` tells it from others, and `files` is its namespace;
// - `diff(change, window)` loads one file's diff, unless the file comes with its hunks;
// - `placeOf(file, side)` gives the namespace and step at which a side is stored, if it is. With
//   `isGuess` it may not be there, which is worth finding out only for an image;
// - `controls(change)` and `hunkControl(change, hunk)` may give links and buttons.

import { h, note } from "../core/dom.js";
import { lineCounts, name, number, shortPath, size } from "../core/format.js";
import { pager, part } from "../core/part.js";
import { loadColours } from "./code.js";
import { hunkTable } from "./hunks.js";
import { figure, imageType } from "./image.js";

const LINES_PER_PAGE = 1000;

export function changeKind(change) {
  if (change.moved_from || (change.moved_to && !change.after)) return "moved";
  if (!change.before) return "added";
  return change.after ? "changed" : "deleted";
}

export const isFolder = ({ before, after }) => (after ?? before)?.kind === "directory";

/** The changes of a record that a diff leaves out: folders, attributes and ignored files. */
export function otherChanges(record, listed) {
  const shown = new Set(listed.flatMap(({ change }) => [change.path, change.moved_from]));
  const isRenameSource = (change) => change.moved_to && !change.after;
  const others = record.changes.filter((one) => !shown.has(one.path) && !isRenameSource(one));
  return others.map((change) => ({ change }));
}

/** A change's kind, path and counts. */
export function changeLabel(file) {
  const { change } = file;
  const kind = changeKind(change);
  const paths = [
    change.moved_from && [shortPath(change.moved_from), h("span.arrow", null, "→")],
    shortPath(change.path + (isFolder(change) ? "/" : "")),
  ];
  const ignored = (change.after ?? change.before)?.ignored && h("span.tag", null, "ignored");
  return [
    h(`span.tag.${kind}`, null, kind),
    h("span.path", null, paths),
    ignored,
    lineCounts(file),
  ];
}

/** What changed besides the lines. */
function remarks({ change: { before, after }, binary, too_large }) {
  const both = before && after;
  const text = (file, field) => JSON.stringify(file[field] ?? null);
  const differs = (field) => both && text(before, field) !== text(after, field);
  const sizes = [before, after]
    .filter(Boolean)
    .map((file) => size(file.size))
    .join(" → ");
  const mode = (file) => file.mode?.toString(8) ?? "the usual";
  return [
    too_large && `Too large to compare, ${sizes}.`,
    binary && !too_large && !imageType(after ?? before) && `Binary file, ${sizes}.`,
    differs("kind") && `A ${before.kind} becomes a ${after.kind}.`,
    !both && (after ?? before)?.kind === "symlink" && "A symbolic link.",
    after &&
      Boolean(before?.executable) !== after.executable &&
      (after.executable ? "Made executable." : "No longer executable."),
    differs("mode") && `Permissions: ${mode(before)} → ${mode(after)}.`,
    ...["metadata", "mime_type", "artifact"]
      .filter(differs)
      .map((field) => `${field}: ${text(before, field)} → ${text(after, field)}`),
  ].filter(Boolean);
}

function body(diff, source, colours, hunkControl) {
  const figures = [
    ["before", "Before"],
    ["after", "After"],
  ].flatMap(([side, caption]) => {
    const file = diff.change[side];
    if (!imageType(file)) return [];
    const { files, at } = source.placeOf(file, side) ?? source;
    return figure(files, file, at, caption);
  });
  const notes = remarks(diff);
  const hasLines = diff.hunks?.length > 0;
  if (diff.truncated && !hasLines) notes.push("These lines are too long to show here.");
  if (!diff.hunks && diff.change.before?.hash !== diff.change.after?.hash)
    notes.push("Its lines are not shown here.");
  if (!notes.length && !figures.length && !hasLines) notes.push("No lines differ.");
  return [
    figures.length > 0 && h("div.images", null, figures),
    notes.map((text) => note(name(text))),
    hasLines && hunkTable(diff, colours, hunkControl),
  ];
}

async function coloursOf({ change, hunks }, source) {
  const load = (side, start, length) => {
    const place = change[side] && hunks?.length && source.placeOf(change[side], side);
    if (!place || place.isGuess) return null;
    const offset = Math.max(hunks[0][start] - 1, 0);
    const limit = Math.max(hunks.at(-1)[start] + hunks.at(-1)[length] - offset, 1);
    return loadColours(place.files, change[side], place.at, offset, limit);
  };
  const sides = [load("before", "from_start", "from_lines"), load("after", "to_start", "to_lines")];
  const [from, to] = await Promise.all(sides);
  return { from, to };
}

function rest(card, diffs, source) {
  const cut = diffs.find((diff) => diff.total_rows);
  if (!cut) return null;
  const [first, total] = [card.state.cursor ?? 0, cut.total_rows];
  const label = `Rows ${number(first + 1)} to ${number(cut.next_row ?? total)} of ${number(total)}`;
  return source.diff ? pager(card, { label, next: cut.next_row }) : note(`${label} are shown.`);
}

/** `file` has a `change`, its counts, and perhaps its `hunks`. */
export function fileCard(file, source, opensByItself) {
  const { change } = file;
  const controls = () => h("span.controls", null, source.controls?.(change));
  if (isFolder(change)) {
    const label = h("div.label", null, changeLabel(file));
    return h("div.card", { key: change.path }, h("div.card-head", null, label));
  }

  async function load({ state: { open = opensByItself, cursor } }) {
    if (!open) return null;
    if (!source.diff) return [file];
    const diffs = await source.diff(change, { first_row: cursor, max_lines: LINES_PER_PAGE });
    return diffs.length ? diffs : [file];
  }

  function draw(diffs, card) {
    const onclick = () => card.set({ open: !diffs });
    const attributes = { type: "button", onclick, "aria-expanded": Boolean(diffs) };
    const head = h(
      "div.card-head",
      null,
      h("button.label", attributes, changeLabel(file)),
      controls(),
    );
    // A hunk is named by its lines, which is ambiguous if the file comes in parts.
    const isPlain = diffs?.length === 1 && change.before && change.after;
    const hunkControl =
      isPlain && source.hunkControl ? (hunk) => source.hunkControl(change, hunk) : null;
    const parts = diffs?.map((diff, index) => [
      index > 0 && h("p.reason", null, "Someone else changed the same lines here. Then:"),
      body(diff, source, card.extra?.[index], hunkControl),
    ]);
    return h(
      "div.card",
      { "data-path": change.path },
      head,
      parts,
      diffs && rest(card, diffs, source),
    );
  }

  const loadExtra = (diffs) => Promise.all((diffs ?? []).map((diff) => coloursOf(diff, source)));
  return part(["card", source.id, change.path], {
    inputs: file,
    look: "fixed",
    load,
    draw,
    loadExtra,
  });
}
