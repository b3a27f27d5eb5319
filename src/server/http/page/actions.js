// Undo, redo, revert, rewind and restore: a preview, then exactly the change that it showed.

import { diffView } from "./diff.js";
import { button, dialog, empty, failure, fill, h, loader, toast } from "./dom.js";
import { go, route, to } from "./route.js";
import { canChange, session } from "./session.js";

/** Starts with the time, which the store keeps most cheaply. */
function idempotencyKey() {
  const random = crypto.getRandomValues(new Uint32Array(3));
  return [Date.now(), ...random].map((part) => part.toString(16)).join("-");
}

/** The record at which the bytes that a step brings back are likely to be stored. */
function origin(record, body) {
  if (body.records) return body.records[0] - 1;
  if (record.of === null) return null;
  return record.op === "undo" || record.op === "redo" ? record.of - 1 : record.of;
}

/** The diff, and every other change of the record: directories, attributes and further files. */
function withAllChanges(diff, { changes, changes_omitted }) {
  const shown = new Set(diff.files.flatMap(({ change }) => [change.path, change.moved_from]));
  const isRenameSource = (change) => change.moved_to && !change.after;
  const others = changes
    .filter((change) => !shown.has(change.path) && !isRenameSource(change))
    .map((change) => ({ change, hunks: [], truncated: diff.truncated }));
  return { files: [...diff.files, ...others], truncated: changes_omitted > 0 };
}

function preview(files, { verb, body, title, effect }) {
  const label = verb[0].toUpperCase() + verb.slice(1);
  const actor = session.grant.name ? null : "reviewer";
  const content = h("div.content", { tabindex: 0, role: "region", "aria-label": "Preview" });
  const problem = h("div");
  const load = loader(content);
  let planned;

  async function plan() {
    confirm.disabled = true;
    planned = null;
    await load(async () => {
      const query = { actor, dry_run: true, diff: true };
      const { record, diff, change_id } = await files.post(verb, body, query);
      if (!record) return empty("Nothing would change", "The files are already in that state.");
      planned = { change: change_id, key: idempotencyKey() };
      confirm.disabled = false;
      const source = { files, from: record.seq - 1, to: origin(record, body) };
      return diffView(withAllChanges(diff, record), source);
    });
  }

  async function commit() {
    confirm.disabled = true;
    fill(problem);
    try {
      const headers = { "Idempotency-Key": planned.key };
      const query = { actor, if_change: planned.change };
      const { record } = await files.post(verb, body, query, headers);
      node.close();
      toast(record ? `${label} recorded as step ${record.seq}.` : "Nothing changed.");
      go(route().view === "files" ? to("files", { file: route().file }) : to("timeline"));
    } catch (error) {
      if (error.status === 409 || error.status === 412) {
        const message =
          "The files changed after the preview, so nothing was done. Review it again.";
        fill(problem, failure({ message }));
        await plan();
        content.focus();
      } else {
        // The key stays, so a second click is safe even if the first one arrived.
        fill(problem, failure(error));
        confirm.disabled = false;
      }
    }
  }

  const confirm = button(label, commit, { class: "primary" });
  const cancel = button("Cancel", () => node.close());
  const footer = h("footer", null, h("span.muted.grow", null, effect), cancel, confirm);
  const node = dialog("preview", title, problem, content, footer);
  cancel.focus();
  plan();
}

function action(files, label, details) {
  const attributes = { "data-key": label, title: details.effect };
  return canChange() && button(label, () => preview(files, details), attributes);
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

/** `noun` is "step", "turn" or "actor", and `which` its number or name. */
export const revert = (files, noun, which) =>
  action(files, `Revert ${noun}`, {
    verb: "revert",
    body: noun === "step" ? { records: [which] } : { [`of_${noun}`]: which },
    title: noun === "actor" ? `Revert all work by ${which}` : `Revert ${noun} ${which}`,
    effect: `Reverses this ${noun}'s changes and keeps all other work.`,
  });

export const rewind = (files, turn) =>
  action(files, "Rewind to before turn", {
    verb: "rewind",
    body: { turn },
    title: `Rewind to before turn ${turn}`,
    effect: "Takes back this turn and everything after it.",
  });

export const restore = (files, point, path) =>
  action(files, path ? "Restore this version" : "Restore to here", {
    verb: "restore",
    body: { to: String(point), path },
    title: `Restore ${path ?? "all files"} to ${/^\d+$/.test(point) ? "step " : ""}${point}`,
    effect: path ? "Makes this file as it was." : "Makes every file as it was; newer ones go.",
  });
