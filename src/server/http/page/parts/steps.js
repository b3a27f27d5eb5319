// Words and rows for steps.

import { h } from "../core/dom.js";
import { capitalised, count, name, shortPath } from "../core/format.js";
import { to } from "../core/route.js";
import { isFolder } from "./card.js";

/** How many changes to ask for, of a step that is only a row. */
export const CHANGES_PER_ROW = 4;

export function operation({ op, first_save }) {
  if (first_save) return "First save";
  return op === "exec" ? "Command" : capitalised(op).replaceAll("_", " ");
}

export const actorName = (actor) => name(actor ?? "No actor");

export const turnAddress = ({ turn, actor }, fields) =>
  to("timeline", { ...fields, turn, by: actor });

/** The one path that a record touched, if it is just one. */
function onlyPath(record) {
  const changes = record.changes.filter((change) => change.after || !change.moved_to);
  const files = changes.filter((change) => !isFolder(change));
  const shown = files.length ? files : changes;
  const [move, ...otherMoves] = record.moves;
  if (move && !otherMoves.length && record.op === "rename") return `${move.to}/`;
  return shown.length === 1 && !record.changes_omitted ? shown[0].path : null;
}

/** What a record touched, in a few words. `showPath` makes the node for a path. */
export function subject(record, showPath) {
  const path = onlyPath(record);
  if (path) return showPath(path);
  const paths = record.changes.length + record.changes_omitted;
  return paths ? count(paths, "path") : name(record.merged ?? record.name ?? record.turn ?? "");
}

export function exitStatus({ command, exit_code }) {
  if (command === null || exit_code === null) return null;
  return h(`span.tag.${exit_code ? "deleted" : "added"}`, null, `exit ${exit_code}`);
}

export function takenBackTag({ taken_back_by: mark }) {
  return mark && h("span.tag.moved", null, mark.partly ? "partly taken back" : "taken back");
}

/** Says, with a link, which step has taken a step or a turn back. */
export function takenBackNotice({ taken_back_by: mark }) {
  const link = mark && h("a", { href: to("timeline", { seq: mark.seq }) }, `step ${mark.seq}`);
  return (
    mark && h("p.reason", null, mark.partly ? "Partly taken back by " : "Taken back by ", link, ".")
  );
}

/** The numbers of the newest `most` steps that `record` took back, and how many there are. */
export function stepsTakenBack(record, most) {
  const isReversal = record.op === "undo" || record.op === "redo";
  const runs =
    record.took_back?.steps ?? (isReversal ? [{ start: record.of, end: record.of }] : []);
  const newest = runs.slice(-most).flatMap(({ start, end }) => {
    const length = Math.min(end - start + 1, most);
    return Array.from({ length }, (_, index) => end - length + 1 + index);
  });
  const total = runs.reduce((sum, { start, end }) => sum + end - start + 1, 0);
  return { newest: newest.slice(-most), total: total + (record.took_back?.steps_omitted ?? 0) };
}

/** `known` has other steps by number, to say whose step this one took back. */
export function stepRow(record, { href, isCurrent = false, known = new Map() }) {
  const { seq, command } = record;
  const {
    newest: [last],
    total,
  } = stepsTakenBack(record, 1);
  const whose = known.get(last)?.actor;
  const path = record.op === "revert" && onlyPath(record);
  const reversed = total > 0 && [
    path && [shortPath(path), " of "],
    total > 1 ? count(total, "step") : `step ${last}`,
    total === 1 && whose && [" by ", name(whose)],
  ];
  const words = reversed || (command ? name(command.slice(0, 200)) : subject(record, shortPath));
  return h(
    `a.row.step${record.taken_back_by?.partly === false ? ".undone" : ""}`,
    { href, key: seq, "data-item": "follow", "aria-current": isCurrent },
    h("span.seq", null, seq),
    h("span.op", null, operation(record)),
    h("span.subject.grow", null, words),
    record.exit_code !== 0 && exitStatus(record),
    takenBackTag(record),
  );
}
