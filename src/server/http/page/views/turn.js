// One actor's turn: its prompt, its net diff, and its steps beneath.

import { button, empty, h } from "../core/dom.js";
import { count, facts, fullTime, name } from "../core/format.js";
import { pager, part } from "../core/part.js";
import { to } from "../core/route.js";
import { diffControls, revertSteps, rewind } from "../parts/actions.js";
import { changeKind, isFolder } from "../parts/card.js";
import { changesPart } from "../parts/changes.js";
import { CHANGES_PER_ROW, stepRow, takenBackNotice } from "../parts/steps.js";

const STEPS_PER_PAGE = 50;
/** How much of a turn's log is searched for ignored files. */
const SEARCHED = { limit: 200, max_changes: 200 };
const MAX_NAMED = 10;

/** `actor` is null for the steps that have none. */
export async function loadTurn(files, turn, actor) {
  const { turns } = await files.get("turns", { turn, actor });
  return turns.find((found) => found.actor === actor) ?? null;
}

function stepList(files, { turn, actor }, upTo) {
  return part(["turn steps", turn, actor], {
    live: true,
    inputs: upTo,
    load: ({ state: { cursor: before = upTo + 1 } }) =>
      files.get("log", {
        turn,
        actor,
        before,
        limit: STEPS_PER_PAGE + 1,
        max_changes: CHANGES_PER_ROW,
      }),
    draw({ records }, list) {
      const page = records.slice(0, STEPS_PER_PAGE);
      const known = new Map(records.map((record) => [record.seq, record]));
      const row = (record) => stepRow(record, { href: to("timeline", { seq: record.seq }), known });
      const rows = page.filter((record) => record.actor === actor).map(row);
      const next = records.length > page.length ? page.at(-1).seq : null;
      return [h("div.card.rows", null, rows), pager(list, { next, words: ["Newer", "Older"] })];
    },
  });
}

/** Names the ignored files that the turn changed, since its diff leaves them out. */
function ignoredFiles(files, { turn, actor }, upTo) {
  const isIgnored = (change) => (change.after ?? change.before)?.ignored && !isFolder(change);
  const describe = ([path, [newest]], index) => [
    index > 0 && ", ",
    h("a", { href: to("timeline", { path, seq: newest.seq }) }, name(path)),
    ` (${changeKind(newest)})`,
  ];
  return part(["turn ignored", turn, actor], {
    inputs: upTo,
    async load() {
      const { records } = await files.get("log", { turn, actor, before: upTo + 1, ...SEARCHED });
      return records
        .filter((record) => record.actor === actor)
        .flatMap(({ seq, changes }) => changes.filter(isIgnored).map((one) => ({ ...one, seq })));
    },
    draw(changes) {
      const byPath = [...Map.groupBy(changes, ({ path }) => path)];
      const named = byPath.slice(0, MAX_NAMED).map(describe);
      const end = byPath.length > MAX_NAMED ? ", and more." : ".";
      const words = "The diff leaves out these ignored files: ";
      return named.length > 0 ? h("p.reason", null, words, named, end) : [];
    },
  });
}

function sharedSteps({ shared_steps: steps }) {
  const link = (seq, index) => [
    index > 0 && ", ",
    h("a", { href: to("timeline", { seq }) }, `step ${seq}`),
  ];
  const words =
    "Another agent worked at the same time, so these changes are not counted as this turn's: ";
  return steps?.length > 0 && h("p.reason", null, words, steps.map(link), ".");
}

function draw(files, summary, self) {
  if (!summary) return empty("There is no such turn", "It may have been pruned.");
  const { turn, actor } = summary;
  // While the turn goes on, the diff that is being read stays as it is.
  if (!(summary.steps[0] <= self.upTo)) self.upTo = summary.seq;
  const steps = summary.steps.filter((seq) => seq <= self.upTo);
  const newer = summary.steps.length - steps.length;
  const catchUp = () => {
    self.upTo = summary.seq;
    self.redraw();
  };
  const query =
    actor === null ? { records: JSON.stringify(steps) } : { turn, actor, to: self.upTo };
  return [
    h("h2.title", null, "Turn ", h("span.subject", null, name(turn))),
    facts(
      actor && ["by ", h("a", { href: to("timeline", { actor }) }, name(actor))],
      count(steps.length, "step"),
      fullTime(summary.time),
    ),
    summary.prompt && h("blockquote.prompt", null, summary.prompt),
    takenBackNotice(summary),
    sharedSteps(summary),
    ignoredFiles(files, summary, self.upTo),
    h(
      "div.bar.actions",
      null,
      steps.length > 0 && revertSteps(files, "turn", turn, steps),
      rewind(files, turn),
      h("a.button", { href: to("files", { at: self.upTo }) }, "Browse files"),
      newer > 0 &&
        button(`Show ${count(newer, "newer step")}`, catchUp, { key: "newer", class: "primary" }),
    ),
    steps.length > 0
      ? changesPart(files, query, { start: steps[0] - 1, ...diffControls(files, steps) })
      : empty("No file has changed in this turn"),
    h("h3", null, "Steps"),
    stepList(files, summary, self.upTo),
  ];
}

export function turnPart(files, turn, actor) {
  return part(["turn", turn, actor], {
    live: true,
    look: "fixed",
    load: () => loadTurn(files, turn, actor),
    draw: (summary, self) => draw(files, summary, self),
  });
}
