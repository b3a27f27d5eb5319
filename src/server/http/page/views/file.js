// One path at one point: a file's content, a folder, or the history of what has gone.

import { unless } from "../core/api.js";
import { empty, h, segments } from "../core/dom.js";
import { facts, fullTime, name, size } from "../core/format.js";
import { part } from "../core/part.js";
import { go, here, to } from "../core/route.js";
import { download, restore, undo } from "../parts/actions.js";
import { content, modesOf } from "../parts/content.js";
import { CHANGES_PER_ROW, stepRow } from "../parts/steps.js";

const MAX_STEPS = 20;

async function load(files, { file: path, at }) {
  const missing = unless("not_found", "not_a_directory");
  const file = await files.get("stat", { path, at, follow: false }).catch(missing);
  if (file) return { file };
  const query = { path, limit: MAX_STEPS, max_changes: CHANGES_PER_ROW };
  return { history: (await files.get("log", query).catch(missing))?.records ?? [] };
}

const historyLink = (path) => h("a.button", { href: to("timeline", { path }) }, "History");

function gone(files, history, { file: path, at }) {
  if (!history.length) return empty("There is no such file", "It never existed, or it was purged.");
  const [{ seq, actor, changes }] = history;
  const moved = changes.find((change) => change.after && change.path !== path);
  const step = [
    h("a", { href: to("timeline", { path, seq }) }, `step ${seq}`),
    actor && [" by ", name(actor)],
  ];
  let words = ["This was deleted in ", step, "."];
  if (moved)
    words = [
      "This is now at ",
      h("a", { href: to("files", { file: moved.path }) }, name(moved.path)),
      ".",
    ];
  if (at) words = ["Nothing was at this path at ", name(at), "."];
  const lastPath = changes.length === 1 ? changes[0].path : path;
  const row = (record) => stepRow(record, { href: to("timeline", { path, seq: record.seq }) });
  return [
    h("p.reason", null, words),
    h(
      "div.bar.actions",
      null,
      !at && !moved && restore(files, seq - 1, lastPath, "Restore the deleted file"),
      historyLink(path),
    ),
    h("div.card.rows", null, history.map(row)),
  ];
}

function present(files, file, { at, line, as }) {
  const { path, kind, version } = file;
  const modes = kind === "file" && file.size > 0 ? modesOf(file) : [];
  // A line can be pointed at only where lines are shown.
  const usual = line ? modes.find((mode) => mode === "Source" || mode === "Text") : modes[0];
  const mode = modes.includes(as) ? as : (usual ?? modes[0]);
  const step = h("a", { href: to("timeline", { path, seq: version }) }, `step ${version}`);
  return [
    kind === "directory"
      ? facts("A folder")
      : facts(size(file.size), ["changed in ", step], fullTime(file.modified)),
    h(
      "div.bar.actions",
      null,
      at ? restore(files, at, path) : undo(files, path),
      historyLink(path),
      kind !== "symlink" && download(files, file, at),
      modes.length > 1 && segments("Show as", modes, mode, (chosen) => go(here({ as: chosen }))),
    ),
    kind !== "directory" && h("div.card.content", null, content(files, file, { mode, at, line })),
  ];
}

export function filePart(files, state) {
  return part(["file", state.file, state.at], {
    live: !state.at,
    load: () => load(files, state),
    draw: ({ file, history }) => [
      h("h2.title", null, h("span.subject", null, name(state.file))),
      file ? present(files, file, state) : gone(files, history, state),
    ],
  });
}
