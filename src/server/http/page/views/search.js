// Finds text, a pattern, a topic or a file name.

import { empty, form, h } from "../core/dom.js";
import { count, name, shortPath } from "../core/format.js";
import { pager, part } from "../core/part.js";
import { go, to } from "../core/route.js";
import { column } from "../parts/panes.js";

const RESULTS_PER_PAGE = 100;
const RANKED_RESULTS = 50;

async function grep(files, pattern, literal, offset = 0) {
  const query = { pattern, literal, ignore_case: literal, offset, limit: RESULTS_PER_PAGE + 1 };
  const { matches } = await files.get("grep", { ...query, documents: true, max_line_chars: 300 });
  const next = matches.length > RESULTS_PER_PAGE ? offset + RESULTS_PER_PAGE : null;
  return { found: matches.slice(0, RESULTS_PER_PAGE), next };
}

/** Each gives what it `found`, as {path, line, text}, and the `next` page's cursor. */
const MODES = {
  Text: (files, query, cursor) => grep(files, query, true, cursor),
  Regex: (files, query, cursor) => grep(files, query, false, cursor),
  async Ranked(files, query) {
    const { hits } = await files.get("search", { query, documents: true, limit: RANKED_RESULTS });
    return { found: hits.map((hit) => ({ ...hit, text: hit.snippet })) };
  },
  async "File name"(files, query, cursor) {
    const limit = RESULTS_PER_PAGE;
    if (query.includes("*")) {
      const page = await files.get("glob", { pattern: query, after: cursor, limit });
      return { found: page.entries, next: page.cursor };
    }
    const page = await files.get("names", { contains: query, offset: cursor, limit });
    const end = (cursor ?? 0) + page.files.length;
    return { found: page.files, next: end < page.total ? end : null };
  },
};

function highlighted(text, query, mode) {
  const words = mode === "Ranked" ? query.split(/\s+/).filter(Boolean) : [query];
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  return pieces.map((piece, index) => (index % 2 ? h("mark", null, piece) : piece));
}

function card(file, matches, query, mode) {
  const link = (selector, line, ...children) =>
    h(selector, { href: to("files", { file, line }), "data-item": "" }, children);
  const [{ gone, moved_to, line: first }] = matches;
  const tag =
    gone &&
    h(moved_to ? "span.tag.moved" : "span.tag.deleted", null, moved_to ? "moved" : "deleted");
  const rows = matches
    .filter(({ text }) => text !== undefined)
    .map(({ line, text, location }) =>
      link(
        "a.match",
        line,
        h("span.seq", null, location ? name(location) : line),
        h("span", null, highlighted(text.trim(), query, mode)),
      ),
    );
  const head = h(
    "div.card-head",
    null,
    link("a.label", first, h("span.path", null, shortPath(file)), tag),
  );
  return h("div.card", { key: file }, head, rows);
}

function results(files, query, mode) {
  return part(["search", query, mode], {
    load: ({ state }) => MODES[mode](files, query, state.cursor),
    draw({ found, next }, self) {
      const total = found.length
        ? `${count(found.length, "result")}${next ? ", and more" : ""}`
        : "Nothing found";
      const byFile = [...Map.groupBy(found, ({ path }) => path)];
      const byName = to("search", { q: query, mode: "File name" });
      const offersNames = !found.length && mode !== "File name";
      return [
        h("p.muted", { role: "status" }, total),
        offersNames && h("a", { href: byName }, "Search file names, deleted ones too"),
        byFile.map(([file, matches]) => card(file, matches, query, mode)),
        pager(self, { next }),
      ];
    },
  });
}

export function searchView(files, state) {
  const { q = "" } = state;
  const mode = Object.hasOwn(MODES, state.mode) ? state.mode : "Text";
  const submit = (fields) => {
    // The same address would not be loaded again.
    if (fields.q === q && fields.mode === mode)
      document.querySelector(".results cairn-part")?.reload();
    else go(to("search", fields));
  };
  const options = Object.keys(MODES).map((one) => h("option", { selected: one === mode }, one));
  const attributes = { name: "q", type: "search", value: q, "data-focus": !q };
  const bar = form(
    ".bar",
    submit,
    h("input.grow", { ...attributes, "aria-label": "Search for", placeholder: "Search the files" }),
    h("select", { name: "mode", value: mode, "aria-label": "Kind of search" }, options),
    h("button.primary", null, "Search"),
  );
  const hint = empty(
    "Search this namespace",
    "Ranked search finds the files most about your words. A file name may be any part of a path, and finds deleted files too.",
  );
  return column("full", bar, h("div.results", null, q ? results(files, q, mode) : hint));
}
