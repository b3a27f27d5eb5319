// The log, a page at a time, beside the chosen step. Filtered by a path it is a file's history.

import { redo, revert, undo } from "./actions.js";
import { empty, fill, form, h, loader, refill } from "./dom.js";
import { name, operation, shortTime, subject } from "./format.js";
import { go, here, route, to } from "./route.js";
import { stepView } from "./step.js";

const STEPS_PER_PAGE = 50;
const FILTERS = { path: "History of", actor: "Steps by", turn: "Turn" };

/** Splits records into runs with the same actor and turn. */
function groups(records) {
  const runs = [];
  for (const record of records) {
    const last = runs.at(-1)?.[0];
    if (last && last.actor === record.actor && last.turn === record.turn) runs.at(-1).push(record);
    else runs.push([record]);
  }
  return runs;
}

function row(record) {
  const { seq } = record;
  return h(
    "a.row",
    { href: here({ seq, after: null }), "data-key": seq, "data-item": "follow" },
    h("span.seq", null, seq),
    h("span.op", null, operation(record)),
    h("span.subject.grow", null, subject(record)),
  );
}

function group(records) {
  const [{ actor, turn, time }] = records;
  const heading = h(
    "h2",
    null,
    h("span.actor", null, name(actor ?? "No actor")),
    turn && h("span.tag", null, name(turn)),
    shortTime(time),
  );
  return h("section.group", null, heading, records.map(row));
}

function filterBar(files, state) {
  const field = Object.keys(FILTERS).find((key) => state[key]);
  if (!field) return null;
  return h(
    "div.bar.filter",
    null,
    h("span.grow", null, `${FILTERS[field]} `, h("strong", null, name(state[field]))),
    field === "actor" && revert(files, "actor", state.actor),
    field === "path" && undo(files, state.path),
    h("a", { href: to("timeline") }, "Show all"),
  );
}

export function timelineView(files) {
  const filter = h("div");
  const list = h("nav.scroll", { "aria-label": "Steps" });
  const detail = h("section.detail", { "aria-label": "Step", tabindex: -1 });
  const jump = form(
    ".grow",
    ({ seq }) => seq && go(to("timeline", { seq, before: Number(seq) + 1 })),
    h("input", {
      name: "seq",
      type: "number",
      min: 1,
      placeholder: "Go to step",
      "aria-label": "Go to step",
    }),
  );
  const tools = h("div.bar.tools", null, jump, undo(files), redo(files));
  const node = h("div.panes", null, h("aside", null, tools, filter, list), detail);
  const [loadList, loadDetail] = [loader(list), loader(detail)];
  let listed;
  let shown;

  async function page({ path, actor, turn, before }) {
    const query = { path, actor, turn, before, limit: STEPS_PER_PAGE + 1, max_changes: 8 };
    const { records } = await files.get("log", query);
    const steps = records.slice(0, STEPS_PER_PAGE);
    const link = (label, last) =>
      h(
        "a.button",
        { href: here({ before: last, seq: null, after: null }), "data-key": label },
        label,
      );
    const older = records.length > steps.length && link("Older", steps.at(-1).seq);
    return [
      steps.length ? groups(steps).map(group) : empty("No steps", "Changes appear as they happen."),
      h("div.bar.pager", null, before && link("Newest", null), older),
    ];
  }

  /** Without a chosen step, the newest one in the list is shown. */
  async function select() {
    const state = route();
    const rows = [...list.querySelectorAll(".row")];
    const seq = Number(state.seq ?? rows[0]?.dataset.key);
    for (const row of rows) row.setAttribute("aria-current", Number(row.dataset.key) === seq);
    node.classList.toggle("chosen", Boolean(state.seq));
    const wanted = JSON.stringify([seq, state.path, state.after]);
    if (wanted === shown) return;
    shown = wanted;
    await loadDetail(async () => (seq ? stepView(files, seq, state) : null));
    detail.scrollTop = 0;
  }

  async function refresh() {
    await loadList(() => page(route()));
    await select();
  }

  function update(state) {
    const wanted = JSON.stringify([state.path, state.actor, state.turn, state.before]);
    if (wanted === listed) return select();
    listed = wanted;
    shown = null;
    refill(filter, filterBar(files, state));
    fill(detail);
    list.scrollTop = 0;
    return refresh();
  }

  return { node, update, refresh };
}
