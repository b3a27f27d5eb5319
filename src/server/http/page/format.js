// Words for numbers, times, names and changes.

import { h } from "./dom.js";

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  if (bytes < 1024) return count(bytes, "byte");
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The clock time of today, or the date of another day. */
export function shortTime(time) {
  const date = new Date(time);
  const format = DAY.format(date) === DAY.format(new Date()) ? CLOCK : DAY;
  return h("time", { datetime: time, title: FULL.format(date) }, format.format(date));
}

export const fullTime = (time) => h("time", { datetime: time }, FULL.format(new Date(time)));

/** A name that someone else chose, which cannot reorder the text around it. */
export const name = (text) => h("bdi", { dir: "ltr" }, text);

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

export function operation(record) {
  return record.op[0].toUpperCase() + record.op.slice(1).replaceAll("_", " ");
}

/** What a record touched, in a few words. */
export function subject(record) {
  const changes = record.changes.filter((change) => !change.moved_to);
  const files = changes.filter((change) => (change.after ?? change.before)?.kind !== "directory");
  const shown = files.length ? files : changes;
  if (record.changes_omitted) return count(record.changes.length + record.changes_omitted, "path");
  if (shown.length > 1) return count(shown.length, files.length ? "file" : "folder");
  return name(shown[0]?.path ?? record.name ?? record.turn ?? "");
}

export function changeKind(change) {
  if (change.moved_from || (change.moved_to && !change.after)) return "moved";
  if (!change.before) return "added";
  return change.after ? "changed" : "deleted";
}
