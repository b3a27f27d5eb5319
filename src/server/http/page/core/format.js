// Words for numbers, times and names.

import { h } from "./dom.js";

const PATH_TAIL = 18;

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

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

/** A path on one line. Where it lacks room it is shortened in the middle, so its end stays. */
export function shortPath(path) {
  const characters = [...path];
  const cut = characters.length > PATH_TAIL + 4 ? characters.length - PATH_TAIL : 0;
  const [head, tail] = [characters.slice(0, cut).join(""), characters.slice(cut).join("")];
  const pieces = [head && h("span.head", null, head), h("span.tail", null, tail)];
  return h("bdi.short", { dir: "ltr", title: path }, pieces);
}

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

export const extension = (path) => /\.([^./]+)$/.exec(path)?.[1].toLowerCase();

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** Short statements on one line, with dots between them. */
export function facts(...items) {
  const spans = items.filter(Boolean).map((item) => h("span", null, item));
  return h("p.facts", null, spans);
}

export function lineCounts({ added, removed }) {
  return [
    added > 0 && h("span.plus", null, `+${number(added)}`),
    removed > 0 && h("span.minus", null, `−${number(removed)}`),
  ];
}
