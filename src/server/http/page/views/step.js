// One step: who made it and why, what can be done about it, and its diff.

import { unless } from "../core/api.js";
import { empty, h } from "../core/dom.js";
import { count, facts, fullTime, name } from "../core/format.js";
import { part } from "../core/part.js";
import { to } from "../core/route.js";
import { diffControls, restore, revertSteps } from "../parts/actions.js";
import { changesPart } from "../parts/changes.js";
import {
  CHANGES_PER_ROW,
  actorName,
  exitStatus,
  operation,
  stepsTakenBack,
  subject,
  takenBackNotice,
  turnAddress,
} from "../parts/steps.js";

const MAX_CHANGES = 1000;
const MAX_NAMED = 5;

const link = (fields, ...text) => h("a", { href: to("timeline", fields) }, text);

/** In a `path`'s history, the record has only that path's changes, under the names it had then. */
async function load(files, seq, path) {
  const query = { max_changes: MAX_CHANGES };
  const inHistory = path && (await files.step(seq, { ...query, path }).catch(unless("not_found")));
  const record = inHistory || (await files.step(seq, query));
  if (!record) return null;
  const { newest, total } = stepsTakenBack(record, MAX_NAMED);
  const reversed = await Promise.all(
    newest.map((one) => files.step(one, { max_changes: CHANGES_PER_ROW })),
  );
  const now =
    inHistory && (await files.get("stat", { path, follow: false }).catch(unless("not_found")));
  return {
    record,
    reversed: reversed.filter(Boolean),
    total,
    path: inHistory && path,
    kind: now?.kind,
  };
}

function reversal({ reversed, total }) {
  const describe = (step, index) => [
    index > 0 && "; ",
    link({ seq: step.seq }, `step ${step.seq}`),
    step.actor && [" by ", name(step.actor)],
    [" (", operation(step), " ", subject(step, name), ")"],
  ];
  const more =
    total > reversed.length &&
    `${reversed.length ? " and " : ""}${count(total - reversed.length, "earlier step")}`;
  return total > 0 && h("p.remark", null, "Takes back ", reversed.map(describe), more, ".");
}

function gitFact({ git }) {
  if (!git) return null;
  const words = [
    git.operation,
    git.branch && `on ${git.branch}`,
    git.commit && `at ${git.commit.slice(0, 8)}`,
  ];
  return name(["git", ...words].filter(Boolean).join(" "));
}

function sharing({ shared_by: actors }) {
  const names = actors?.map(({ actor }, index) => [index > 0 && ", ", name(actor)]);
  return (
    actors?.length > 0 &&
    h("p.reason", null, "Any of these may have made this change: ", names, ".")
  );
}

/** The names that the history's subject has in this step, and the button that restores it. */
function inHistory(files, { record, path, kind }) {
  const { seq, changes } = record;
  if (kind === "directory" || changes.some((change) => change.path.startsWith(`${path}/`))) {
    return { paths: [path], back: restore(files, seq, path) };
  }
  const left = changes.find((change) => change.after);
  const known = kind ? path : (left ?? changes[0]).path;
  const back = left
    ? restore(files, seq, known)
    : restore(files, seq - 1, known, "Restore the deleted file");
  return { paths: changes.map((change) => change.path), back };
}

function draw(files, seq, found) {
  if (!found) return empty(`There is no step ${seq}`, "It may have been pruned.");
  const { record } = found;
  const { actor, turn, changes } = record;
  const { paths, back } =
    found.path && changes.length ? inHistory(files, found) : { back: restore(files, seq) };
  return [
    h("h2.title", null, operation(record), " ", h("span.subject", null, subject(record, name))),
    facts(
      `Step ${seq}`,
      actor && ["by ", link({ actor }, actorName(actor))],
      turn && ["in turn ", h("a", { href: turnAddress(record) }, name(turn))],
      record.op === "restore" && ["back to ", link({ seq: record.of }, `step ${record.of}`)],
      record.merged && ["from ", link({ ns: record.merged }, name(record.merged))],
      gitFact(record),
      fullTime(record.time),
    ),
    record.message && h("blockquote.prompt", null, record.message),
    record.command && h("div.command", null, h("pre", null, record.command), exitStatus(record)),
    reversal(found),
    sharing(record),
    takenBackNotice(record),
    h(
      "div.bar.actions",
      null,
      // Reverting a first save would delete the whole folder.
      changes.length > 0 && !record.first_save && revertSteps(files, "step", seq, [seq]),
      back,
      h("a.button", { href: to("files", { at: seq }) }, "Browse files"),
    ),
    changes.length > 0
      ? changesPart(
          files,
          { from: seq - 1, to: seq },
          { record, paths, ...diffControls(files, [seq]) },
        )
      : empty("No file changed in this step"),
  ];
}

export function stepPart(files, seq, path) {
  return part(["step", seq, path], {
    live: true,
    look: "fixed",
    load: () => load(files, seq, path),
    draw: (found) => draw(files, seq, found),
  });
}
