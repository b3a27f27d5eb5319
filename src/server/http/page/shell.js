// The frame of the signed-in page: the top bar, and the view that the address names.

import { workspace } from "./api.js";
import { approvalsView, watchApprovals } from "./approvals.js";
import { button, fill, h, refill } from "./dom.js";
import { filesView } from "./files.js";
import { name } from "./format.js";
import { onKey, showHelp } from "./keys.js";
import { follow } from "./live.js";
import { namespacesView } from "./namespaces.js";
import { route, to } from "./route.js";
import { searchView } from "./search.js";
import { canChange, signOut } from "./session.js";
import { timelineView } from "./timeline.js";

// A view has a `node` and `update(route)`, and may have `refresh()` for changes to the files and
// `polled()` for news of approvals.
const VIEWS = new Map([
  ["timeline", { label: "Timeline", make: timelineView, needsNamespace: true }],
  ["files", { label: "Files", make: filesView, needsNamespace: true }],
  ["search", { label: "Search", make: searchView, needsNamespace: true }],
  ["approvals", { label: "Approvals", make: approvalsView }],
  ["namespaces", { make: namespacesView }],
]);

export function brand() {
  const logo = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  return h("span.brand", null, logo, h("span", null, "Cairn"));
}

export function showShell(root) {
  const picker = h("a.button.picker", { title: "Choose a namespace" });
  const tabs = h("nav.tabs", { "aria-label": "Views" });
  const badge = h("span.badge");
  const live = h("span.live", { role: "status" });
  const main = h("main");
  const extras = h(
    "div.bar.extras",
    null,
    live,
    !canChange() && h("span.tag", null, "Read-only"),
    button("?", showHelp, { class: "plain", "aria-label": "Keyboard shortcuts" }),
    button("Sign out", signOut, { class: "plain" }),
  );
  fill(root, h("header.top", null, brand(), picker, tabs, extras), main);
  let view;
  let mounted;
  let stream;

  // A browser allows few connections to one server, so a hidden tab gives up its stream.
  function listen() {
    stream?.abort();
    stream = new AbortController();
    fill(live);
    if (document.hidden || !view.refresh) return;
    const connected = (on) => fill(live, on ? "Live" : "Reconnecting…").classList.toggle("on", on);
    follow(workspace(route().ns), { refresh: view.refresh, connected, signal: stream.signal });
  }

  function mount(ns, current) {
    const offered = [...VIEWS].filter(([, kind]) => kind.label && (ns || !kind.needsNamespace));
    const links = offered.map(([key, { label }]) => {
      const attributes = {
        href: to(key),
        "aria-current": key === current && "page",
        "data-key": key,
      };
      return h("a", attributes, label, key === "approvals" && badge);
    });
    refill(tabs, links);
    fill(picker, name(ns ?? "Namespaces")).href = to("namespaces");
    view = VIEWS.get(current).make(ns && workspace(ns));
    fill(main, view.node);
    listen();
  }

  function navigate() {
    const state = route();
    const asked = VIEWS.has(state.view) ? state.view : "timeline";
    const current = VIEWS.get(asked).needsNamespace && !state.ns ? "namespaces" : asked;
    const wanted = JSON.stringify([state.ns, current]);
    if (wanted !== mounted) mount(state.ns, current);
    mounted = wanted;
    view.update(state);
  }

  navigate();
  addEventListener("hashchange", navigate);
  addEventListener("keydown", onKey);
  document.addEventListener("visibilitychange", listen);
  watchApprovals((waiting) => {
    fill(badge, waiting > 0 && waiting);
    document.title = waiting ? `(${waiting}) Cairn` : "Cairn";
    view.polled?.();
  });
}
