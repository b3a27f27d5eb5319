// Picks a namespace from those that the token reaches.

import { get } from "./api.js";
import { empty, form, h, loader } from "./dom.js";
import { name } from "./format.js";
import { go, here, to } from "./route.js";

const NAMES_PER_PAGE = 50;

async function names({ prefix, after }) {
  const { namespaces, cursor } = await get("namespaces", { prefix, after, limit: NAMES_PER_PAGE });
  if (!namespaces.length) {
    return prefix
      ? empty(
          "No namespace starts that way",
          "Press Enter to watch that name for its first change.",
        )
      : empty("No namespaces yet", "One appears when an agent or a command writes a file.");
  }
  const rows = namespaces.map((ns) =>
    h("a.row", { href: to("timeline", { ns }), "data-item": "" }, h("span.grow", null, name(ns))),
  );
  const link = (label, last) =>
    h("a.button", { href: here({ after: last }), "data-key": label }, label);
  const pager = h(
    "div.bar.pager",
    null,
    after && link("First", null),
    cursor && link("Next", cursor),
  );
  return [h("nav.card.names", { "aria-label": "Namespaces" }, rows), pager];
}

export function namespacesView() {
  const list = h("div");
  const load = loader(list);
  const oninput = () => location.replace(here({ prefix: input.value, after: null }));
  const input = h("input.grow", { name: "ns", type: "search", autocomplete: "off", oninput });
  input.ariaLabel = input.placeholder = "Filter by prefix";
  let listing;
  async function open({ ns }) {
    await listing;
    const first = list.querySelector("a.row");
    if (first || ns) go(first?.hash ?? to("timeline", { ns }));
  }
  function update(state) {
    if (document.activeElement !== input) input.value = state.prefix ?? "";
    if (!state.after) input.focus();
    listing = load(() => names(state));
  }
  const node = h(
    "div.page.slim",
    null,
    h("h1", null, "Namespaces"),
    form(".bar", open, input),
    list,
  );
  return { node, update };
}
