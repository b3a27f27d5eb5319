// Keyboard shortcuts. Each does what a visible control does.

import { dialog, h } from "./core/dom.js";
import { go, route, to } from "./core/route.js";
import { setSplit } from "./parts/hunks.js";

function move(by) {
  const within = document.querySelector("nav.scroll") ?? document;
  const items = [...within.querySelectorAll("[data-item]")].filter((item) =>
    item.checkVisibility(),
  );
  let index = items.findIndex((item) => item.contains(document.activeElement));
  if (index < 0) index = items.findIndex((item) => item.getAttribute("aria-current") === "true");
  const next = items[index < 0 ? 0 : index + by];
  next?.focus();
  // In a narrow window, following a link would hide the list.
  const beside = document.querySelector(".detail")?.checkVisibility();
  if (next?.dataset.item === "follow" && beside) location.replace(next.href);
}

const press = (key) => document.querySelector(`button[data-key="${key}"]`)?.click();
const show = (view) => route().ns && go(to(view));

const KEYS = new Map([
  ["j", ["Next item", () => move(1)]],
  ["k", ["Previous item", () => move(-1)]],
  ["o", ["Go to the open turn, step or file", () => document.querySelector(".detail")?.focus()]],
  ["t", ["Timeline", () => show("timeline")]],
  ["f", ["Files", () => show("files")]],
  ["/", ["Search", () => show("search")]],
  ["c", ["Compare forks", () => show("forks")]],
  ["a", ["Approvals", () => go(to("approvals"))]],
  ["n", ["Namespaces", () => go(to("namespaces"))]],
  ["u", ["Preview an undo, in the timeline", () => press("Undo")]],
  ["r", ["Preview a redo, in the timeline", () => press("Redo")]],
  ["s", ["Side by side or inline", () => setSplit()]],
  ["?", ["These shortcuts", showHelp]],
]);

export function showHelp() {
  const rows = [...KEYS].map(([key, [meaning]]) => [
    h("dt", null, h("kbd", null, key)),
    h("dd", null, meaning),
  ]);
  dialog("help", "Keyboard shortcuts", h("dl", null, rows));
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
  } else if (KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)[1]();
  }
}
