// The dialog of every action on history: a preview, then exactly the change that it showed.

import { button, dialog, empty, failure, h, toast } from "../core/dom.js";
import { capitalised, count, name } from "../core/format.js";
import { part, refreshParts } from "../core/part.js";
import { patch } from "../core/patch.js";
import { go, route, to } from "../core/route.js";
import { session } from "../core/session.js";
import { proposedChanges } from "./changes.js";
import { conflictList } from "./conflicts.js";

const STALE = "The files changed after the preview, so nothing was done. Review it again.";

/** Starts with the time, which the store keeps most cheaply. */
function idempotencyKey() {
  const random = crypto.getRandomValues(new Uint32Array(3));
  return [Date.now(), ...random].map((piece) => piece.toString(16)).join("-");
}

/** The step at which the bytes that a change brings back are likely to be stored. */
function origin(record) {
  if (record.op === "restore") return record.of;
  return record.took_back && record.took_back.steps[0]?.start - 1;
}

function leftAlone({ seq, reason, paths, paths_omitted }) {
  const why = {
    outside: "it is a person's own work",
    shared: "several agents share it",
    generated: "a command generated its files",
  };
  const total = paths.length + paths_omitted;
  const what = total === 1 && paths.length ? name(paths[0]) : count(total, "path");
  return h("p.reason", null, `Step ${seq} (`, what, `) stays, because ${why[reason] ?? reason}.`);
}

/** `verb` is the route and `body` its request. `effect` says in a sentence what it does. */
export function preview(files, { verb, body, title, effect }) {
  const label = capitalised(verb);
  const actor = session.grant.name ? null : "reviewer";
  const id = idempotencyKey();
  let isSending = false;

  async function load({ state: { choice, force } }) {
    confirm.disabled = true;
    const request = { ...body, on_conflict: choice, force };
    try {
      const planned = await files.post(verb, request, { actor, dry_run: true, diff: true });
      return { ...planned, request, key: idempotencyKey() };
    } catch (error) {
      if (error.kind === "nothing_to_undo") return { nothing: error.message };
      const conflicts = error.detail?.conflicts?.files;
      if (conflicts) return { conflicts, isRefused: true };
      // A tracked folder warns before a change of git branch or its first save is crossed.
      if (error.kind === "conflict" && verb !== "merge" && !force)
        return { warning: error.message };
      throw error;
    }
  }

  function outcome({ record, diff, key, nothing, warning, isRefused }) {
    if (warning)
      return [
        h("p.reason", null, warning),
        button("Preview it anyway", () => plan.set({ force: true })),
      ];
    if (record) return proposedChanges(files, key, diff, { record, origin: origin(record) });
    if (nothing) return empty(`Nothing to ${verb}`, name(`${nothing}.`));
    return !isRefused && empty("Nothing would change", "The files are already in that state.");
  }

  function draw(planned) {
    confirm.disabled = !planned.record || isSending;
    const { conflicts = [] } = planned;
    return [
      conflictList(files, verb, conflicts, plan),
      planned.left_alone?.map(leftAlone),
      outcome(planned),
    ];
  }

  /** A request that is on its way cannot be called back, so nothing offers to. */
  function setSending(sending) {
    isSending = sending;
    for (const control of [confirm, cancel, close]) control.disabled = sending;
    cancel.hidden = close.hidden = sending;
    content.inert = sending;
    node.closedBy = sending ? "none" : "closerequest";
  }

  async function commit() {
    const { request, change_id, key } = plan.data;
    setSending(true);
    patch(problem);
    try {
      const query = { actor, if_change: change_id };
      const { record } = await files.post(verb, request, query, { "Idempotency-Key": key });
      node.close();
      toast(record ? `${label} recorded as step ${record.seq}.` : "Nothing changed.");
      showResult(files, record);
    } catch (error) {
      setSending(false);
      const isStale = error.kind === "conflict" || error.kind === "nothing_to_undo";
      // Without an answer it may have been done. The key stays, so a second click is safe.
      if (error.isOffline || error.status >= 500) cancel.textContent = "Close";
      patch(problem, failure(isStale ? { message: STALE } : error));
      if (isStale) await plan.reload();
      content.focus();
    }
  }

  const plan = part(["preview", id], { load, draw });
  const problem = h("div.problem");
  const content = h("div.content", { tabindex: 0, role: "region", "aria-label": "Preview" }, plan);
  const confirm = button(label, commit, { class: "primary" });
  const cancel = button("Cancel", () => node.close());
  const foot = h("div.dialog-foot", null, h("span.muted.grow", null, effect), cancel, confirm);
  const node = dialog("preview", name(title), problem, content, foot);
  const close = node.querySelector(".dialog-head button");
  node.oncancel = (event) => {
    if (isSending) event.preventDefault();
  };
  cancel.focus();
}

/** A reader who takes back one piece after another stays where they are. */
function showResult(files, record) {
  const { view, file, at } = route();
  if (view === "files" && at)
    go(to("files", { file: record?.changes.length === 1 ? record.changes[0].path : file }));
  else if (view !== "files" && record && record.op !== "revert") {
    go(to("timeline", { ns: files.name, seq: record.seq }));
  }
  refreshParts();
}
