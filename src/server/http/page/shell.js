// The frame of the signed-in page: the top bar, and the view that the address names.

import { workspace } from "./core/api.js";
import { button, h } from "./core/dom.js";
import { shortPath } from "./core/format.js";
import { patch } from "./core/patch.js";
import { route, to } from "./core/route.js";
import { keepingScroll } from "./core/scroll.js";
import { session, signOut } from "./core/session.js";
import { onKey, showHelp } from "./keys.js";
import { approvalsView } from "./views/approvals.js";
import { filesView } from "./views/files.js";
import { forksView } from "./views/forks.js";
import { namespacesView } from "./views/namespaces.js";
import { searchView } from "./views/search.js";
import { timelineView } from "./views/timeline.js";
import { status, watch } from "./watch.js";

// `draw(files, route)` gives a view's nodes. A view that `spansScope` shows other namespaces too.
const VIEWS = new Map([
  ["timeline", { label: "Timeline", draw: timelineView, needsNamespace: true }],
  ["files", { label: "Files", draw: filesView, needsNamespace: true }],
  ["search", { label: "Search", draw: searchView, needsNamespace: true }],
  ["forks", { label: "Forks", draw: forksView, needsNamespace: true, spansScope: true }],
  ["approvals", { label: "Approvals", draw: approvalsView }],
  ["namespaces", { label: "Namespaces", draw: namespacesView, spansScope: true }],
]);

function currentView() {
  const { ns, view } = route();
  const asked = VIEWS.has(view) ? view : "timeline";
  return VIEWS.get(asked).needsNamespace && !ns ? "namespaces" : asked;
}

export function brand() {
  const logo = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  return h("span.brand", null, logo, h("span", null, "Cairn"));
}

function drawTop(top) {
  const [{ ns }, current, { waiting, isOnline }] = [route(), currentView(), status];
  const offered = [...VIEWS].filter(
    ([key, view]) => key !== "namespaces" && (ns || !view.needsNamespace),
  );
  const tabs = offered.map(([key, { label }]) => {
    const badge = key === "approvals" && waiting > 0 && h("span.badge", null, waiting);
    return h(
      "a",
      { href: to(key), key, "aria-current": key === current ? "page" : null },
      label,
      badge,
    );
  });
  const picker = { href: to("namespaces"), title: "Choose a namespace" };
  patch(
    top,
    brand(),
    h("a.button.picker", picker, shortPath(ns ?? "Namespaces")),
    h("nav.tabs", { "aria-label": "Views" }, tabs),
    h(
      "div.bar.extras",
      null,
      h(
        isOnline ? "span.live.on" : "span.live",
        { role: "status" },
        isOnline !== null && (isOnline ? "Live" : "Reconnecting…"),
      ),
      session.grant?.read_only && h("span.tag", null, "Read-only"),
      button("?", showHelp, { class: "plain", "aria-label": "Keyboard shortcuts" }),
      button("Sign out", () => signOut(), { class: "plain" }),
    ),
  );
  document.title = `${waiting ? `(${waiting}) ` : ""}${ns ? `${ns} · ` : ""}Cairn`;
}

export function showShell(root) {
  const [top, main] = [h("header.top"), h("main")];
  root.replaceChildren(top, main);
  const watcher = watch(() => drawTop(top));

  function draw() {
    const [state, view] = [route(), VIEWS.get(currentView())];
    const earlier = main.firstChild;
    const nodes = [
      h("h1.unseen", null, view.label),
      view.draw(state.ns && workspace(state.ns), state),
    ];
    drawTop(top);
    patch(main, h("div.view", { key: JSON.stringify([state.ns, view.label]) }, nodes));
    if (main.firstChild !== earlier) main.querySelector("[data-focus]")?.focus();
    watcher.listen(view);
  }

  async function navigate() {
    // A dialog belongs to the place where it was opened. The page's own choice of a step is no move.
    if (!route().auto) document.querySelector("dialog")?.close();
    await watcher.enter(route().ns);
    await keepingScroll(draw);
  }

  navigate();
  addEventListener("hashchange", navigate);
  addEventListener("keydown", onKey);
  document.addEventListener("visibilitychange", () => watcher.listen(VIEWS.get(currentView())));
}
