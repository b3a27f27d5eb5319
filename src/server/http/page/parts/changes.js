// What a step, a turn or a comparison changed: totals, a list of files, and each file's diff.

import { button, empty, h, note } from "../core/dom.js";
import { count, lineCounts, name, number, shortPath } from "../core/format.js";
import { offsetPager, part } from "../core/part.js";
import { changeLabel, fileCard, isFolder, otherChanges } from "./card.js";
import { layoutSwitch } from "./hunks.js";

const FILES_PER_PAGE = 100;
/** Up to this many files start open. More are a list, in which each opens on request. */
const OPEN_FILES = 12;
const OPEN_LINES = 400;

function cards(listed, source) {
  const opens = (file, index) =>
    listed.length <= OPEN_FILES && (index === 0 || file.added + file.removed <= OPEN_LINES);
  return listed.map((file, index) => fileCard(file, source, opens(file, index)));
}

function totals(total, kinds, lines) {
  const entries = Object.entries(kinds);
  const byKind = entries.map(([kind, files]) => `${number(files)} ${kind}`).join(", ");
  const words = entries.length === 1 ? ` ${entries[0][0]}` : byKind && `: ${byKind}`;
  const text = [h("span", null, count(total, "file"), words), lines && lineCounts(lines)];
  return h("div.bar.totals", null, h("p.grow", null, text), layoutSwitch());
}

/** Jumps to the files of a diff whose open cards are too far apart to see at once. */
function index(listed, overview) {
  if (listed.length < 2 || listed.length > OPEN_FILES) return null;
  const jump = ({ path }) => {
    const card = overview.querySelector(`.card[data-path="${CSS.escape(path)}"]`);
    card?.scrollIntoView({ block: "start" });
    card?.querySelector("button").focus({ preventScroll: true });
  };
  const row = (file) => button(changeLabel(file), () => jump(file.change), { class: "row" });
  return h("div.index", { role: "group", "aria-label": "Changed files" }, listed.map(row));
}

function folderChoice({ folders, total }, overview) {
  const { folder } = overview.state;
  const choose = (path) => overview.set({ folder: path, cursor: 0 });
  const choice = ({ path, files }) =>
    button([shortPath(`${path}/`), h("span.muted", null, number(files))], () => choose(path), {
      class: "chip",
    });
  const isWorthIt = total > OPEN_FILES && folders.length > 0;
  const all = folder && [
    button("All files", () => choose(null)),
    h("span.subject", null, name(`${folder}/`)),
  ];
  return (all || isWorthIt) && h("div.bar.folders", null, all, isWorthIt && folders.map(choice));
}

/**
 * The stored changes that `query` names, as the route `diff` takes it. `options` may have a
 * source's controls, `paths` to keep to, the `record` if it is one step, and as `other` the
 * namespace of the older side. A turn gives the step before its `start`, since a file's own version
 * may be older than a fork's or a pruned log.
 */
export function changesPart(files, query, { record, paths, other, start = 0, ...controls } = {}) {
  const source = {
    id: [files.name, query],
    files,
    ...controls,
    async diff({ path, moved_from, before, after }, window) {
      const both = JSON.stringify([path, moved_from].filter(Boolean));
      const ignored = (after ?? before)?.ignored || null;
      const diff = await files.get("diff", { ...query, ...window, paths: both, ignored });
      return diff.files.filter(({ change }) => change.path === path);
    },
    placeOf(file, side) {
      if (query.from === undefined) return { files, at: Math.max(file.version, start) };
      return side === "after" ? { files, at: query.to } : { files: other ?? files, at: query.from };
    },
  };

  function load({ state: { cursor, folder } }) {
    const within = folder ? [folder] : paths;
    const page = { paths: within && JSON.stringify(within), offset: cursor, limit: FILES_PER_PAGE };
    return files.get("changes", { ...query, ...page });
  }

  function draw(found, overview) {
    const { total, files: listed } = found;
    const isComplete = total === listed.length && !overview.state.folder;
    // With only a page of the diff at hand, a record's other files may just be on another page.
    const isOutside = ({ change }) => isFolder(change) || (change.after ?? change.before).ignored;
    const isLastPage =
      (overview.state.cursor ?? 0) + listed.length >= total && !overview.state.folder;
    const others = (record && isLastPage ? otherChanges(record, listed) : []).filter(
      (file) => isComplete || isOutside(file),
    );
    if (!total && !others.length) return empty("No file changed");
    return [
      total > 0 && totals(total, found.kinds, found.lines),
      folderChoice(found, overview),
      index(listed, overview),
      cards(listed, source),
      others.map((file) => fileCard(file, source, false)),
      offsetPager(overview, "Files", { shown: listed.length, total, size: FILES_PER_PAGE }),
    ];
  }

  return part(["changes", source.id, paths], { inputs: record?.changes, load, draw });
}

/**
 * A diff that is not stored, from a preview or a waiting call. `record` adds what a diff leaves out,
 * and `origin` is the step at which the newer side's content is likely to be found.
 */
export function proposedChanges(files, id, diff, { record, origin } = {}) {
  const placeOf = (file, side) =>
    side === "before" ? { files } : origin ? { files, at: origin, isGuess: true } : null;
  const source = { id, files, placeOf };
  const others = record ? otherChanges(record, diff.files) : [];
  const total = diff.files.length + others.length + (record?.changes_omitted ?? 0);
  const bar = h(
    "p.grow",
    null,
    diff.truncated && !record ? "The first " : "",
    count(total, "change"),
  );
  const plain = (file) =>
    h(
      "div.card",
      { key: file.change.path },
      h("div.card-head", null, h("div.label", null, changeLabel(file))),
    );
  return [
    h("div.bar.totals", null, bar, layoutSwitch()),
    cards(diff.files, source),
    others.map((file) => (diff.truncated ? plain(file) : fileCard(file, source, false))),
    record?.changes_omitted > 0 && note(`And ${count(record.changes_omitted, "more path")}.`),
  ];
}
