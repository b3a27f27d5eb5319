// The buttons that change history, each of which opens a preview, and the one that downloads.

import { button, toast, h } from "../core/dom.js";
import { to } from "../core/route.js";
import { may } from "../core/session.js";
import { preview } from "./preview.js";

function action(files, label, details, attributes) {
  const all = { key: label, title: details.effect, ...attributes };
  const right = details.verb === "merge" ? "write" : "history";
  return may(right) && button(label, () => preview(files, details), all);
}

export const undo = (files, path) =>
  action(files, path ? "Undo last change" : "Undo", {
    verb: "undo",
    body: { path },
    title: path ? `Undo the last change to ${path}` : "Undo the last step",
    effect: "Reverses the newest change that is not undone yet.",
  });

export const redo = (files) =>
  action(files, "Redo", {
    verb: "redo",
    body: {},
    title: "Redo",
    effect: "Reverses the newest undo.",
  });

function revert(files, noun, subject, body, attributes) {
  const effect = `Reverses this ${noun}'s changes and keeps all other work.`;
  const details = { verb: "revert", body, title: `Revert ${subject}`, effect };
  return action(files, `Revert ${noun}`, details, attributes);
}

/**
 * `noun` is "step" or "turn". A turn is named by the steps that are shown: another actor may use
 * the same name, and its own actor may have gone on since.
 */
export const revertSteps = (files, noun, which, records) =>
  revert(files, noun, `${noun} ${which}`, { records });

export const revertActor = (files, actor) =>
  revert(files, "actor", `all work by ${actor}`, { of_actor: actor });

/** The controls for the files and hunks of the diff of `records`, as a card's source has them. */
export function diffControls(files, records) {
  const small = { class: "small" };
  return {
    controls: ({ path, after }) => [
      after && h("a", { href: to("files", { file: path, at: records.at(-1) }) }, "View"),
      h("a", { href: to("timeline", { path }) }, "History"),
      revert(files, "file", `the changes to ${path}`, { records, paths: [path] }, small),
    ],
    hunkControl({ path }, { from_start, from_lines, to_start, to_lines }) {
      const hunk = { path, from_start, from_lines, to_start, to_lines };
      return revert(
        files,
        "hunk",
        `the hunk at line ${to_start} of ${path}`,
        { records, hunk },
        small,
      );
    },
  };
}

export const rewind = (files, turn) =>
  action(files, "Rewind to before turn", {
    verb: "rewind",
    body: { turn },
    title: `Rewind to before turn ${turn}`,
    effect: "Takes back everything since a turn of this name began, whoever did it.",
  });

/** A `path` is followed through renames: it keeps its present name. */
export const restore = (
  files,
  point,
  path,
  label = path ? "Restore this version" : "Restore to here",
) =>
  action(files, label, {
    verb: "restore",
    body: { to: String(point), path, follow: Boolean(path) },
    title: `Restore ${path ?? "all files"} to ${/^\d+$/.test(point) ? "step " : ""}${point}`,
    effect: path
      ? "Gives it the content that it had then."
      : "Makes every file as it was; newer ones go.",
  });

export const merge = (files, from, label) =>
  action(files, label, {
    verb: "merge",
    body: { from },
    title: `Merge ${from} into ${files.name}`,
    effect: "Brings in what it has changed since the two last met.",
  });

/** The browser fetches a signed link by itself, so a large download never sits in the page. */
export function download(files, { path, kind }, at) {
  const isFolder = kind === "directory";
  async function start() {
    try {
      const { url } = await files.post("links", { path, at, format: isFolder ? "zip" : undefined });
      h("a", { href: url, download: "" }).click();
    } catch (error) {
      toast(error.message);
    }
  }
  const label = isFolder ? `Download ${path === "/" ? "all" : "folder"}` : "Download";
  return button(label, start, { key: "download" });
}
