// Finds text, a pattern, a topic or a file name.

import { empty, form, h, loader } from "./dom.js";
import { count, name } from "./format.js";
import { go, to } from "./route.js";

const MAX_RESULTS = 200;

async function grep(files, pattern, literal) {
  const query = {
    pattern,
    literal,
    ignore_case: literal,
    limit: MAX_RESULTS,
    max_line_chars: 300,
  };
  return (await files.get("grep", query)).matches;
}

/** Each gives a list of {path, line, text}. */
const MODES = {
  Text: (files, query) => grep(files, query, true),
  Regex: (files, query) => grep(files, query, false),
  async Ranked(files, query) {
    const { hits } = await files.get("search", { query, limit: 50 });
    return hits.map((hit) => ({ path: hit.path, line: hit.first_line, text: hit.snippet }));
  },
  async "File name"(files, query) {
    const pattern = /[*?[{/]/.test(query) ? query : `*${query}*`;
    return (await files.get("glob", { pattern, limit: MAX_RESULTS })).entries;
  },
};

function highlighted(text, query) {
  const escaped = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const parts = text.split(new RegExp(`(${escaped})`, "i"));
  return parts.map((part, index) => (index % 2 ? h("mark", null, part) : part));
}

async function results(files, query, mode) {
  if (!query)
    return empty("Search this namespace", "Ranked search finds the files most about your words.");
  const found = await MODES[mode](files, query);
  if (!found.length) return empty("Nothing found", "Try other words, or another kind of search.");
  const cards = [...Map.groupBy(found, ({ path }) => path)].map(([file, matches]) => {
    const link = (selector, line, ...children) =>
      h(selector, { href: to("files", { file, line }), "data-item": "" }, children);
    const rows = matches
      .filter(({ text }) => text !== undefined)
      .map(({ line, text }) =>
        link(
          "a.match",
          line,
          h("span.seq", null, line),
          h("span", null, highlighted(text.trim(), query)),
        ),
      );
    return h("div.card", null, link("a.summary", null, h("span.path", null, name(file))), rows);
  });
  const total = `${found.length === MAX_RESULTS ? "The first " : ""}${count(found.length, "result")}`;
  return [h("p.muted", { role: "status" }, total), cards];
}

export function searchView(files) {
  const input = h("input.grow", { name: "q", type: "search", "aria-label": "Search for" });
  input.placeholder = "Search the files";
  const options = Object.keys(MODES).map((mode) => h("option", null, mode));
  const modes = h("select", { name: "mode", "aria-label": "Kind of search" }, options);
  const submit = h("button.primary", null, "Search");
  const bar = form(".bar", (fields) => go(to("search", fields)), input, modes, submit);
  const output = h("div");
  const load = loader(output);
  function update({ q = "", mode }) {
    input.value = q;
    modes.value = Object.hasOwn(MODES, mode) ? mode : "Text";
    if (!q) input.focus();
    load(() => results(files, q, modes.value));
  }
  return { node: h("div.page", null, bar, output), update };
}
