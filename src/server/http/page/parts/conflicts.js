// What is in the way of a revert, a merge or an undo, and the ways through.

import { h, note } from "../core/dom.js";
import { count, name } from "../core/format.js";
import { to } from "../core/route.js";
import { changesPart } from "./changes.js";

const MAX_LISTED = 100;
const MAX_WITH_DIFF = 3;

const KINDS = {
  both_changed: "was changed by both sides",
  both_added: "was added by both sides",
  deleted_by_us: "has been deleted or replaced here",
  deleted_by_them: "would be deleted, but has been changed here",
  both_moved: "was moved to two different places",
  name_taken: "holds another file now",
  file_and_directory: "would be both a file and a folder",
  equal_names: "would have a twin whose name looks the same",
  directory_moved: "is in a folder whose files were moved away",
};

function conflictChoices(verb, plan) {
  if (verb !== "revert" && verb !== "merge")
    return note("Open the step and revert it, to choose a side.");
  const choices = {
    ours: "Keep the present lines",
    theirs: verb === "merge" ? "Take the incoming lines" : "Take the reverted lines",
    skip: "Skip these files",
    markers: "Write conflict markers",
  };
  const inputs = Object.entries(choices).map(([choice, words]) => {
    const onchange = () => plan.set({ choice });
    return h("label", null, h("input", { type: "radio", name: "on-conflict", onchange }), words);
  });
  return h("fieldset.choices", null, h("legend", null, "Choose what to do"), inputs);
}

function conflict(files, { path, kind, lines, steps }, showsDiff, plan) {
  const ranges = lines
    .slice(0, 5)
    .map(({ start, end }) => (start === end ? start : `${start}–${end}`));
  const where = ranges.length > 0 && ` at line ${ranges.join(", ")}`;
  const link = ({ seq, actor }, index) => {
    const href = to("timeline", { ns: files.name, seq });
    const onclick = ({ target }) => target.closest("dialog").close();
    const text = [`step ${seq}`, actor && [" by ", name(actor)]];
    return [index ? ", " : " In the way: ", h("a", { href, onclick }, text)];
  };
  const seq = steps[0]?.seq;
  const diff =
    showsDiff &&
    seq &&
    changesPart(files, { from: seq - 1, to: seq }, { paths: [path], id: [plan.dataset.key, seq] });
  const text = [
    h("span.subject", null, name(path)),
    ` ${KINDS[kind] ?? "is in conflict"}`,
    where,
    ".",
  ];
  // Once there is a choice, its result needs the room.
  const open = !plan.state.choice;
  const later =
    diff &&
    h("details", { open, key: String(open) }, h("summary", null, `What step ${seq} did`), diff);
  return h("li", { key: path }, h("p", null, text, steps.slice(0, 5).map(link)), later);
}

/** `plan` is the preview's part, whose state holds the choice. */
export function conflictList(files, verb, conflicts, plan) {
  if (!conflicts.length) return null;
  const showsDiffs = conflicts.length <= MAX_WITH_DIFF;
  const items = conflicts.slice(0, MAX_LISTED).map((one) => conflict(files, one, showsDiffs, plan));
  const heading = h("h3", null, `Other work is in the way in ${count(conflicts.length, "file")}`);
  return h("section.conflicts", null, heading, conflictChoices(verb, plan), h("ul", null, items));
}
