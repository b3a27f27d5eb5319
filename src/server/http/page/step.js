// One record: who made it, what can be done about it, and its diff.

import { restore, revert, rewind } from "./actions.js";
import { diffView } from "./diff.js";
import { empty, failure, h } from "./dom.js";
import { fullTime, name, operation, subject } from "./format.js";
import { here, to } from "./route.js";

const FILES_PER_PAGE = 50;

async function changes(files, { seq }, { path, after }) {
  const query = { from: seq - 1, to: seq, path, after, limit: FILES_PER_PAGE };
  let diff = await files.get("diff", query);
  // A file's history follows renames, so an older step may know it by another name.
  if (path && !diff.files.length) diff = await files.get("diff", { ...query, path: null });
  if (!diff.files.length) return empty("No file changed in this step");
  const links = (change) => [
    change.after && h("a", { href: to("files", { file: change.path, at: seq }) }, "View"),
    h("a", { href: to("timeline", { path: change.path }) }, "History"),
  ];
  const page = (label, last) => h("a.button", { href: here({ seq, after: last }) }, label);
  const pager = [
    after && page("First files", null),
    diff.truncated && page("Next files", diff.files.at(-1).change.path),
  ];
  return [diffView(diff, { files, from: seq - 1, to: seq, links }), h("div.bar", null, pager)];
}

export async function stepView(files, seq, state) {
  const [record] = (await files.get("log", { before: seq + 1, limit: 1 })).records;
  if (record?.seq !== seq) return empty(`There is no step ${seq}`, "It may have been pruned.");
  const { actor, turn } = record;
  const link = (fields, text) => h("a", { href: to("timeline", fields) }, name(text));
  const facts = [
    `Step ${seq}`,
    actor && ["by ", link({ actor }, actor)],
    turn && ["in turn ", link({ turn }, turn)],
    record.of > 0 && [
      /^(undo|redo)$/.test(record.op) ? "reverses " : "back to ",
      link({ seq: record.of }, `step ${record.of}`),
    ],
    fullTime(record.time),
  ].filter(Boolean);
  const actions = [
    record.changes.length > 0 && revert(files, "step", seq),
    turn && [revert(files, "turn", turn), rewind(files, turn)],
    restore(files, seq, state.path),
    h("a.button", { href: to("files", { at: seq }) }, "Browse files"),
  ];
  return [
    h("a.back", { href: here({ seq: null, after: null }) }, "← Timeline"),
    h("h1", null, operation(record), " ", h("span.subject", null, subject(record))),
    h(
      "p.facts",
      null,
      facts.map((fact) => h("span", null, fact)),
    ),
    h("div.bar.actions", null, actions),
    await changes(files, record, state).catch(failure),
  ];
}
