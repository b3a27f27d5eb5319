// Picks a namespace from those that the token reaches.

import { get } from "../core/api.js";
import { empty, form, h, note } from "../core/dom.js";
import { name, shortPath, shortTime } from "../core/format.js";
import { offsetPager, part, settled } from "../core/part.js";
import { go, here, to } from "../core/route.js";
import { column } from "../parts/panes.js";

const NAMES_PER_PAGE = 50;

function welcome() {
  const way = (words, commands) => [h("p", null, words), h("pre.card", null, commands)];
  return h(
    "div.welcome",
    null,
    h("h2", null, "Nothing is stored yet"),
    h("p.muted", null, "Connect an agent. Its first change appears here by itself."),
    way(
      "For a coding agent that works in a folder, such as Claude Code:",
      "cairn track\ncairn hook install claude",
    ),
    way("For an MCP client that starts its own servers:", "cairn mcp --namespace my-agent"),
    way(
      "For an MCP client that connects over HTTP, make a token and use this address:",
      `cairn token create --agent --scope my-agent\n${location.origin}/v1/namespaces/my-agent/mcp`,
    ),
  );
}

function row({ name: ns, modified, actor, source }) {
  return h(
    "a.row",
    { href: to("timeline", { ns }), key: ns, "data-item": "" },
    h("span.grow", null, shortPath(ns)),
    source && h("span.tag", { title: `A fork of ${source}` }, "fork"),
    h("span.muted.last", null, actor && [name(actor), " · "], shortTime(modified)),
  );
}

function list(contains) {
  return part(["namespaces", contains], {
    live: true,
    load: ({ state }) => get("activity", { contains, offset: state.cursor, limit: NAMES_PER_PAGE }),
    draw({ namespaces, total, truncated }, self) {
      if (!total && !contains) return welcome();
      if (!total)
        return empty(
          "No name contains that",
          "Press Enter to watch that name for its first change.",
        );
      return [
        truncated && note("There are too many to sort them all. Type more of the name."),
        h("nav.card.rows", { "aria-label": "Namespaces" }, namespaces.map(row)),
        offsetPager(self, "Namespaces", { shown: namespaces.length, total, size: NAMES_PER_PAGE }),
      ];
    },
  });
}

async function openFirst({ q }) {
  // The filter's last letter may still be on its way to the address.
  await new Promise((resolve) => setTimeout(resolve));
  await settled();
  const first = document.querySelector("main a.row");
  if (first || q) go(first?.hash ?? to("timeline", { ns: q }));
}

export function namespacesView(_, { q = "" }) {
  const oninput = ({ target }) => location.replace(here({ q: target.value }));
  const attributes = {
    name: "q",
    type: "search",
    autocomplete: "off",
    value: q,
    oninput,
    "data-focus": true,
  };
  const label = "Find by any part of the name";
  const input = h("input.grow", { ...attributes, "aria-label": label, placeholder: label });
  return column("slim", form(".bar", openFirst, input), list(q));
}
