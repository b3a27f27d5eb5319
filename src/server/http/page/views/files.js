// The file tree at any point, beside the chosen file.

import { button, empty, form, h, note } from "../core/dom.js";
import { baseName, shortPath, size } from "../core/format.js";
import { pager, part } from "../core/part.js";
import { go, here, route, to } from "../core/route.js";
import { download, restore } from "../parts/actions.js";
import { panes } from "../parts/panes.js";
import { filePart } from "./file.js";

const ENTRIES_PER_PAGE = 200;
const MAX_CHECKPOINTS = 100;

/** The folders that are open, and the file whose folders were last opened for it. */
const tree = { namespace: null, opened: new Set(), revealed: null };

function reveal(namespace, file = "") {
  if (namespace !== tree.namespace)
    Object.assign(tree, { namespace, opened: new Set(), revealed: null });
  if (file === tree.revealed) return;
  tree.revealed = file;
  for (const { index } of file.matchAll(/(?<=.)\//g)) tree.opened.add(file.slice(0, index));
}

function leaf(file, at) {
  const { path } = file;
  const attributes = { href: to("files", { at, file: path }), key: path, "data-item": "follow" };
  return h(
    "a.row",
    { ...attributes, "aria-current": path === route().file },
    h("span.grow", null, shortPath(baseName(path))),
    h("span.muted", null, file.kind === "symlink" ? "link" : size(file.size)),
  );
}

function branch(files, { path }, at, parent) {
  const isOpen = tree.opened.has(path);
  const toggle = () => {
    if (!tree.opened.delete(path)) tree.opened.add(path);
    parent.redraw();
  };
  const attributes = { class: "row", "aria-expanded": isOpen, "data-item": "" };
  const more = {
    href: to("files", { at, file: path }),
    "aria-label": `About ${path}`,
    title: "Download or history",
  };
  return h(
    "div",
    { key: path },
    h(
      "div.folder",
      null,
      button(shortPath(baseName(path)), toggle, attributes),
      h("a.row", more, "⋯"),
    ),
    isOpen && h("div.children", null, folder(files, path, at)),
  );
}

function folder(files, path, at) {
  return part(["folder", path, at], {
    live: !at,
    load: ({ state }) =>
      files.get("list", { path, at, after: state.cursor, limit: ENTRIES_PER_PAGE }),
    draw: ({ entries, cursor }, self) => [
      entries
        .filter(({ kind }) => kind === "directory")
        .map((entry) => branch(files, entry, at, self)),
      entries.filter(({ kind }) => kind !== "directory").map((entry) => leaf(entry, at)),
      !entries.length && note("No files"),
      pager(self, { next: cursor }),
    ],
  });
}

function pointChooser(files, at) {
  const points = part("checkpoints", {
    load: () => files.get("checkpoints"),
    draw({ checkpoints }) {
      const options = checkpoints
        .slice(0, MAX_CHECKPOINTS)
        .map(({ name }) => h("option", { value: name }));
      return h("datalist", { id: "checkpoints" }, options);
    },
  });
  const attributes = {
    name: "at",
    id: "at",
    list: "checkpoints",
    autocomplete: "off",
    value: at ?? "",
  };
  return form(
    ".bar.tools",
    (fields) => go(here({ at: fields.at.trim() })),
    h("label.muted", { for: "at" }, "At"),
    h(
      "div.grow",
      null,
      h("input", { ...attributes, placeholder: "Now, or a step or checkpoint" }),
      h("div", { hidden: true }, points),
    ),
  );
}

export function filesView(files, state) {
  const { at, file } = state;
  reveal(files.name, file);
  const now = h("span.grow", null, h("a", { href: to("files", { file }) }, "Back to now"));
  const whole = h("div.bar.pager", null, download(files, { path: "/", kind: "directory" }, at));
  const hint = empty("Choose a file", "Enter a step or checkpoint to see the files as they were.");
  return panes({
    tools: [pointChooser(files, at), at && h("div.bar.filter", null, now, restore(files, at))],
    list: { label: "Files", nodes: [h("div.tree", null, folder(files, "/", at)), whole] },
    detail: { label: "File", key: [file, at], nodes: file ? filePart(files, state) : hint },
    back: file && { label: "Files", href: to("files", { at }) },
  });
}
