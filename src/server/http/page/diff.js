// The files of a diff. Past a budget they start closed, and are built when they are opened.

import { button, fill, h, note } from "./dom.js";
import { changeKind, count, name, size } from "./format.js";
import { hunkTable } from "./hunks.js";
import { image, imageType } from "./image.js";

const OPEN_LINES = 1000;
const OPEN_FILES = 12;
const LAYOUT = "cairn.layout";
const narrow = matchMedia("(max-width: 760px)");

const isSplit = () => !narrow.matches && localStorage.getItem(LAYOUT) !== "inline";

function redraw() {
  for (const node of document.querySelectorAll(".diff")) node.dispatchEvent(new Event("layout"));
}
narrow.addEventListener("change", redraw);

export function setSplit(split = !isSplit()) {
  localStorage.setItem(LAYOUT, split ? "split" : "inline");
  redraw();
}

/** What changed besides the lines. */
function remarks({ change: { before, after }, binary, too_large, truncated }) {
  const both = before && after;
  const differs = (field) => both && JSON.stringify(before[field]) !== JSON.stringify(after[field]);
  const sizes = [before, after].filter(Boolean).map((file) => size(file.size));
  return [
    binary && !imageType(after ?? before) && `Binary file, ${sizes.join(" → ")}.`,
    too_large && `Too large to compare, ${sizes.join(" → ")}.`,
    truncated && "This diff is cut short: the file has more changes than are shown.",
    differs("kind") && `A ${before.kind} becomes a ${after.kind}.`,
    !both && (after ?? before)?.kind === "symlink" && "A symbolic link.",
    Boolean(before?.executable) !== Boolean(after?.executable) &&
      after &&
      (after.executable ? "Made executable." : "No longer executable."),
    ["metadata", "mime_type", "artifact"]
      .filter(differs)
      .map(
        (field) => `${field}: ${JSON.stringify(before[field])} → ${JSON.stringify(after[field])}`,
      ),
  ]
    .flat()
    .filter(Boolean);
}

function fileCard(file, open, source) {
  const { change, hunks } = file;
  const { before, after } = change;
  const lines = h("div");
  // A file with only one side would leave half of the table blank.
  const draw = () => {
    const split = isSplit() && before && after;
    fill(lines, hunks.length > 0 && hunkTable(hunks, split));
  };
  let built = false;
  const build = () => {
    if (built) return;
    built = true;
    const pictures = [
      imageType(before) && image(source.files, before, source.from, "Before"),
      imageType(after) && image(source.files, after, source.to, "After"),
    ].filter(Boolean);
    const notes = remarks(file);
    if (!notes.length && !pictures.length && !hunks.length) notes.push("No lines differ.");
    if (pictures.length) card.append(h("div.images", null, pictures));
    card.append(...notes.map((text) => note(text)), lines);
    draw();
  };
  const kind = changeKind(change);
  const folder = (after ?? before)?.kind === "directory";
  const summary = h(
    folder ? "div.summary" : "summary",
    null,
    h(`span.tag.${kind}`, null, kind),
    h(
      "span.path",
      null,
      change.moved_from && [name(change.moved_from), " → "],
      name(change.path + (folder ? "/" : "")),
      !after && change.moved_to && [" → ", name(change.moved_to)],
    ),
    file.added > 0 && h("span.plus", null, `+${file.added}`),
    file.removed > 0 && h("span.minus", null, `−${file.removed}`),
    !folder && source.links && h("span.links", null, source.links(change)),
  );
  if (folder) return { card: h("div.card", null, summary), draw() {} };
  const card = h("details.card", { open, ontoggle: build }, summary);
  if (open) build();
  return { card, draw: () => built && draw() };
}

/**
 * `source` has the workspace as `files`, and the records `from` and `to` at which each side's
 * images are stored (null if nowhere). Its `links`, if any, adds to a change's heading.
 */
export function diffView(diff, source) {
  let budget = OPEN_LINES;
  const cards = diff.files.map((file, index) => {
    const length = file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
    const open = index === 0 || (index < OPEN_FILES && length <= budget);
    if (open) budget -= length;
    return fileCard(file, open, source);
  });
  const layouts = [
    button("Side by side", () => setSplit(true)),
    button("Inline", () => setSplit(false)),
  ];
  const press = () =>
    layouts.forEach((node, index) => node.setAttribute("aria-pressed", isSplit() === !index));
  const onlayout = () => {
    press();
    cards.forEach(({ draw }) => draw());
  };
  press();
  const total = `${count(cards.length, "change")}${diff.truncated ? " shown; there are more" : ""}`;
  const switcher = h("div.segments.layouts", { role: "group", "aria-label": "Layout" }, layouts);
  const bar = h("div.bar", null, h("span.muted.grow", null, total), switcher);
  return h(
    "div.diff",
    { onlayout },
    bar,
    cards.map(({ card }) => card),
  );
}
