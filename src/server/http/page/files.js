// The file tree at any point, beside the chosen file.

import { restore } from "./actions.js";
import { button, empty, failure, form, h, loader, note, refill } from "./dom.js";
import { baseName, name, size } from "./format.js";
import { go, here, route, to } from "./route.js";
import { fileView } from "./viewer.js";

const ENTRIES_PER_PAGE = 200;

export function filesView(files) {
  const points = h("datalist", { id: "checkpoints" });
  const point = h("input", { name: "at", id: "at", list: "checkpoints", autocomplete: "off" });
  point.placeholder = "Now, or a step or checkpoint";
  const chooser = form(
    ".bar.tools",
    ({ at }) => go(here({ at: at.trim() })),
    h("label.muted", { for: "at" }, "At"),
    h("span.grow", null, point, points),
  );
  const past = h("div");
  const tree = h("nav.scroll.tree", { "aria-label": "Files" });
  const content = h("div");
  const back = h("a.back", null, "← Files");
  const detail = h("section.detail", { "aria-label": "File", tabindex: -1 }, back, content);
  const node = h("div.panes", null, h("aside", null, chooser, past, tree), detail);
  const [loadTree, loadFile] = [loader(tree), loader(content)];
  // What the reader has opened, and how far, outlasts a refresh.
  const opened = new Set();
  const pages = new Map();
  let listedAt = null;
  let refreshed;

  async function folder({ path }, at) {
    const children = h("div.children");
    const open = opened.has(path);
    if (open) refill(children, await entries(path, at));
    const ontoggle = ({ target }) => {
      if (target.open === opened.has(path)) return;
      if (target.open) {
        opened.add(path);
        loader(children)(() => entries(path, at));
      } else opened.delete(path);
    };
    const label = h("span.grow", null, name(baseName(path)));
    const summary = h("summary.row", { "data-key": path, "data-item": "" }, label);
    return h("details", { open, ontoggle }, summary, children);
  }

  function leaf(file) {
    const attributes = {
      href: to("files", { at: route().at, file: file.path }),
      "aria-current": String(file.path === route().file),
      "data-key": file.path,
      "data-item": "follow",
    };
    const remark = file.kind === "symlink" ? "link" : size(file.size);
    const label = h("span.grow", null, name(baseName(file.path)));
    return h("a.row", attributes, label, h("span.muted", null, remark));
  }

  async function entries(path, at) {
    const after = pages.get(path);
    const page = await files.get("list", { path, at, after, limit: ENTRIES_PER_PAGE });
    const isFolder = (entry) => entry.kind === "directory";
    const turn = (label, cursor) => {
      const onclick = () => {
        pages.set(path, cursor);
        loadTree(() => entries("/", at));
      };
      return button(label, onclick, { class: "small", "data-key": `${label} ${path}` });
    };
    return [
      after && turn("First entries", null),
      await Promise.all(page.entries.filter(isFolder).map((entry) => folder(entry, at))),
      page.entries.filter((entry) => !isFolder(entry)).map(leaf),
      !page.entries.length && note("No files"),
      page.cursor && turn("Next entries", page.cursor),
    ];
  }

  function showFile(state) {
    const hint = () =>
      empty("Choose a file", "Enter a step or checkpoint to see the files as they were.");
    return loadFile(async () => (state.file ? fileView(files, state).catch(failure) : hint()));
  }

  async function update(state) {
    const { at, file = "" } = state;
    const parents = [...file.matchAll(/(?<=.)\//g)].map(({ index }) => file.slice(0, index));
    const hidden = parents.some((parent) => !opened.has(parent));
    parents.forEach((parent) => opened.add(parent));
    node.classList.toggle("chosen", Boolean(file));
    back.href = to("files", { at });
    if (at !== listedAt || hidden) {
      listedAt = at;
      point.value = at ?? "";
      const now = h("a", { href: to("files", { file }) }, "Back to now");
      refill(past, at && h("div.bar.filter", null, h("span.grow", null, now), restore(files, at)));
      loadTree(() => entries("/", at));
    }
    for (const row of tree.querySelectorAll("a.row")) {
      row.setAttribute("aria-current", row.dataset.key === file);
    }
    await showFile(state);
    detail.scrollTop = 0;
    content.querySelector(".found")?.scrollIntoView({ block: "center" });
  }

  async function refresh() {
    const state = route();
    loader(points)(async () => {
      const { checkpoints } = await files.get("checkpoints");
      return checkpoints.slice(-100).map((checkpoint) => h("option", { value: checkpoint.name }));
    });
    if (state.at) return;
    await loadTree(() => entries("/"));
    if (!state.file) return;
    // Redrawing an unchanged file would lose the reader's selection.
    const file = await files.get("stat", { path: state.file, follow: false }).catch(() => null);
    const stamp = JSON.stringify(file);
    if (stamp !== refreshed) await showFile(route());
    refreshed = stamp;
  }

  return { node, update, refresh };
}
