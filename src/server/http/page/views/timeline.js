// The log by turns, beside the chosen turn or step. Filtered by a path it is a file's history.
//
// In the address, `seq` or else `turn` and `by` choose. `path`, `actor` and `before` filter. `auto`
// says that the page made the choice, so a narrow window still shows the list.

import { empty, form, h } from "../core/dom.js";
import { count, lineCounts, name, shortTime } from "../core/format.js";
import { pager, part } from "../core/part.js";
import { encode, go, here, route, to } from "../core/route.js";
import { redo, revertActor, undo } from "../parts/actions.js";
import { panes } from "../parts/panes.js";
import { CHANGES_PER_ROW, actorName, stepRow, takenBackTag } from "../parts/steps.js";
import { stepPart } from "./step.js";
import { loadTurn, turnPart } from "./turn.js";

const STEPS_PER_PAGE = 100;
/** The turn's own view lists the rest. */
const ROWS_PER_TURN = 5;

const choose = (fields) => here({ seq: null, turn: null, by: null, auto: null, ...fields });
const turnKey = ({ turn, actor }) => JSON.stringify([turn, actor]);

/**
 * One group for each actor's turn, and one for each run of an actor's steps outside turns. They are
 * sorted by their oldest step, so that agents who work side by side do not keep changing places.
 */
function grouped(records, joinsTurns) {
  const [groups, byTurn] = [[], new Map()];
  let last;
  for (const record of records) {
    const { turn, actor } = record;
    const known = turn && joinsTurns ? byTurn.get(turnKey(record)) : last;
    last = known && turnKey(known) === turnKey(record) ? known : { turn, actor, records: [] };
    if (last !== known) groups.push(last);
    byTurn.set(turnKey(record), last);
    last.records.push(record);
  }
  return groups.sort((a, b) => b.records.at(-1).seq - a.records.at(-1).seq);
}

/** Totals cost the server a diff of each turn, so only turns that have changed are asked for. */
async function addSummaries(files, groups, filter, earlier) {
  const turns = groups.filter(({ turn }) => turn);
  for (const group of turns) {
    const marks = group.records.flatMap(({ seq, taken_back_by: mark }) =>
      mark ? [seq, mark] : [],
    );
    group.stamp = JSON.stringify([turnKey(group), group.records[0].seq, marks]);
    group.summary = earlier.find(({ stamp }) => stamp === group.stamp)?.summary;
  }
  const stale = turns.filter(({ summary }) => summary === undefined);
  const batch =
    stale.length > 3 ? (await files.get("turns", { ...filter, limit: turns.length })).turns : [];
  const load = async (group) => {
    const found = batch.find((summary) => turnKey(summary) === turnKey(group));
    group.summary = found ?? (await loadTurn(files, group.turn, group.actor));
  };
  await Promise.all(stale.map(load));
}

function groupHeading({ turn, actor, records, summary }, state) {
  const who = [h("span.actor", null, actorName(actor)), turn && h("span.tag", null, name(turn))];
  const top = h("span.who", null, who, shortTime(records[0].time));
  if (!turn) return h("div.group-head", null, top);
  const isCurrent = !state.seq && state.turn === turn && (state.by ?? null) === actor;
  const attributes = {
    href: choose({ turn, by: actor }),
    "data-item": "follow",
    "aria-current": isCurrent,
  };
  const totals = summary && [
    count(summary.files, "file"),
    summary.ignored_files > 0 && `, ${summary.ignored_files} ignored`,
    lineCounts(summary),
    takenBackTag(summary),
  ];
  return h(
    "a.group-head.row",
    attributes,
    top,
    summary?.prompt && h("span.excerpt", null, summary.prompt.slice(0, 300)),
    totals && h("span.counts", null, totals),
  );
}

function groupNode(group, state, known) {
  const { turn, actor, summary } = group;
  // A turn that was begun with no actor is listed under those who worked in it.
  if (summary === null) return null;
  const records = group.records.filter(({ op }) => op !== "begin_turn");
  const isCurrent = ({ seq }) => seq === Number(state.seq);
  const shown = records.filter(
    (record, index) => !summary || index < ROWS_PER_TURN || isCurrent(record),
  );
  const row = (record) =>
    stepRow(record, { href: choose({ seq: record.seq }), isCurrent: isCurrent(record), known });
  const more = summary && shown.length < records.length && summary.steps.length > shown.length;
  return h(
    "div.group",
    {
      key: summary
        ? turnKey(group)
        : `${turnKey(group)} ${group.isLast ? "last" : group.records.at(-1).seq}`,
    },
    groupHeading(group, state),
    shown.map(row),
    more &&
      h(
        "a.more",
        { href: choose({ turn, by: actor }) },
        `All ${count(summary.steps.length, "step")}`,
      ),
  );
}

/** Opens the newest turn or step. It goes in the address, so that later steps do not replace it. */
function chooseNewest(groups, state) {
  const listed = groups.filter(({ summary }) => summary !== null);
  const [group] = listed.sort((a, b) => b.records[0].seq - a.records[0].seq);
  if (!group || state.seq || state.turn || encode(state) !== encode(route())) return;
  const fields = group.summary
    ? { turn: group.turn, by: group.actor }
    : { seq: group.records[0].seq };
  location.replace(choose({ ...fields, auto: 1 }));
}

function list(files, state) {
  const { path, actor, before: start } = state;
  return part(["timeline", path, actor, start], {
    live: true,
    async load(self) {
      const before = self.state.cursor ?? start;
      const query = {
        path,
        actor,
        before,
        limit: STEPS_PER_PAGE + 1,
        max_changes: CHANGES_PER_ROW,
      };
      const [{ records }, { generation }] = await Promise.all([
        files.get("log", query),
        files.get("head"),
      ]);
      const groups = grouped(records.slice(0, STEPS_PER_PAGE), !path);
      const earlier = self.data?.generation === generation ? self.data.groups : [];
      if (!path) await addSummaries(files, groups, { before, actor }, earlier);
      const next = records.length > STEPS_PER_PAGE ? records[STEPS_PER_PAGE - 1].seq : null;
      // A full page loses its oldest step with each new one, and that step must not name a group.
      if (next) groups.at(-1).isLast = true;
      return { groups, generation, next };
    },
    draw({ groups, next }, self) {
      if (!groups.length) return empty("No steps", "Changes appear as they happen.");
      chooseNewest(groups, state);
      const known = new Map(groups.flatMap(({ records }) => records.map((one) => [one.seq, one])));
      return [
        groups.map((group) => groupNode(group, state, known)),
        pager(self, { next, words: ["Newer", "Older"] }),
      ];
    },
  });
}

function filterBar(files, { path, actor, before }) {
  const [words, subject, action] =
    (path && ["History of ", path, undo(files, path)]) ||
    (actor && ["Steps by ", actor, revertActor(files, actor)]) ||
    (before && ["Steps up to ", String(before - 1)]) ||
    [];
  const label = words && h("span.grow", null, words, h("strong", null, name(subject)));
  return (
    label && h("div.bar.filter", null, label, action, h("a", { href: to("timeline") }, "Show all"))
  );
}

export function timelineView(files, state) {
  const { seq, turn, by = null, path, auto } = state;
  const jump = form(
    ".grow",
    (fields) =>
      fields.seq && go(to("timeline", { seq: fields.seq, before: Number(fields.seq) + 1 })),
    h("input", {
      name: "seq",
      type: "number",
      min: 1,
      placeholder: "Go to step",
      "aria-label": "Go to step",
    }),
  );
  return panes({
    tools: [h("div.bar.tools", null, jump, undo(files), redo(files)), filterBar(files, state)],
    list: { label: "Steps", key: [path, state.actor, state.before], nodes: list(files, state) },
    detail: {
      label: "Changes",
      key: [seq, turn, by],
      nodes: seq ? stepPart(files, Number(seq), path) : turn && turnPart(files, turn, by),
    },
    back: (seq || turn) && !auto && { label: "Timeline", href: here({ auto: 1 }) },
  });
}
