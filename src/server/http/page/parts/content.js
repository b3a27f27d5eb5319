// A file's content, in each of the ways in which it can be shown.

import { unless } from "../core/api.js";
import { h, note, segments } from "../core/dom.js";
import { extension, name, number } from "../core/format.js";
import { offsetPager, part } from "../core/part.js";
import { to } from "../core/route.js";
import { codeTable, loadColours, textCell } from "./code.js";
import { figure, imageType } from "./image.js";
import { markdown } from "./markdown.js";

const LINES_PER_PAGE = 500;
const ROWS_PER_PAGE = 100;
const MAX_COLUMNS = 200;
const LARGEST_TEXT = 32 * 1024 * 1024;
const LARGEST_MARKDOWN = 1024 * 1024;
const DOCUMENTS = ["pdf", "docx", "pptx", "xls", "xlsb", "ods"];

/** The ways to show `file`. The first is the default. */
export function modesOf(file) {
  const [kind, text] = [extension(file.path), ["Source", "Blame"]];
  if (imageType(file)) return imageType(file) === "image/svg+xml" ? ["Image", ...text] : ["Image"];
  if (DOCUMENTS.includes(kind)) return ["Text"];
  if (kind === "xlsx") return ["Table", "Text"];
  if (kind === "csv" || kind === "tsv") return ["Table", ...text];
  const isMarkdown = (kind === "md" || kind === "markdown") && file.size <= LARGEST_MARKDOWN;
  return isMarkdown ? ["Rendered", ...text] : text;
}

const splitLines = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

function blameCell(lines, index) {
  const { seq, actor } = lines[index];
  if (lines[index - 1]?.seq === seq) return h("td.blame");
  const link = h("a", { href: to("timeline", { seq }) }, `${seq} `, actor && name(actor));
  return h("td.blame.first", null, link);
}

/** Each gives {lines: [{text}], total}, and the `file` to colour if it is source. */
const LINE_READERS = {
  async Source(files, query) {
    const { text, total_lines, file } = await files.get("text", query);
    return { lines: splitLines(text).map((line) => ({ text: line })), total: total_lines, file };
  },
  async Blame(files, query, file) {
    const { lines, total_lines } = await files.get("blame", query);
    return { lines, total: total_lines, file };
  },
  async Text(files, { path, at, offset, limit }) {
    let [text, next] = ["", 0];
    while (next !== null) {
      const page = await files.get("document", { path, at, offset: next });
      [text, next] = [text + page.text, page.next_offset];
    }
    const all = splitLines(text);
    return {
      lines: all.slice(offset, offset + limit).map((line) => ({ text: line })),
      total: all.length,
    };
  },
};

function linesOf(files, file, { at, line, mode }) {
  const wanted = Math.max(Math.floor(Number(line)) || 0, 0);
  const start = Math.max(wanted - 1, 0) - (Math.max(wanted - 1, 0) % LINES_PER_PAGE);
  return {
    async load({ state: { cursor: offset = start } }) {
      if (file.size > LARGEST_TEXT && mode !== "Text")
        return { problem: "This file is too large to show. Download it." };
      const query = { path: file.path, at, offset, limit: LINES_PER_PAGE };
      const page = await LINE_READERS[mode](files, query, file).catch(
        mode === "Text" ? null : unless("not_text"),
      );
      return page ? { ...page, offset } : { problem: "This is a binary file." };
    },
    loadExtra: async (page) =>
      page.file && loadColours(files, page.file, at, page.offset, LINES_PER_PAGE),
    draw({ lines, total, offset, problem }, self) {
      if (problem) return note(problem);
      const rows = lines.map(({ text }, index) => {
        const position = offset + index + 1;
        return h(
          position === wanted ? "tr.found" : "tr",
          null,
          mode === "Blame" && blameCell(lines, index),
          h("td.number", null, position),
          textCell("", null, text, { colours: self.extra?.(position) }),
        );
      });
      const columns = mode === "Blame" ? ["blame", "number", "text"] : ["number", "text"];
      return [
        codeTable(mode === "Text" ? "prose" : "source", columns, h("tbody", null, rows)),
        offsetPager(self, "Lines", { offset, shown: lines.length, total, size: LINES_PER_PAGE }),
      ];
    },
  };
}

function tableOf(files, { path }, { at }) {
  const text = (value) => (value === null ? "" : name(String(value)));
  const row = (cells, tag) =>
    h(
      "tr",
      null,
      cells.slice(0, MAX_COLUMNS).map((value) => h(value === "" ? "td" : tag, null, text(value))),
    );
  return {
    load: ({ state: { sheet, cursor } }) =>
      files.get("table", { path, at, sheet, offset: cursor, limit: ROWS_PER_PAGE }),
    draw({ sheets, preamble, columns, rows, total }, self) {
      const choose = (sheet) => self.set({ sheet, cursor: 0 });
      const body = h(
        "tbody",
        null,
        rows.map((cells) => row(cells, "td")),
      );
      const table = h("table.data", null, h("thead", null, row(columns, "th")), body);
      return [
        sheets.length > 1 &&
          h(
            "div.bar.tools",
            null,
            segments("Sheet", sheets, self.state.sheet ?? sheets[0], choose),
          ),
        preamble.map((line) => note(name(line))),
        h("div.wide", { tabindex: 0, role: "region", "aria-label": "Table" }, table),
        columns.length > MAX_COLUMNS &&
          note(`${MAX_COLUMNS} of ${number(columns.length)} columns are shown.`),
        offsetPager(self, "Rows", { shown: rows.length, total, size: ROWS_PER_PAGE }),
      ];
    },
  };
}

function renderingOf(files, { path }, { at }) {
  return {
    load: () => files.get("markdown", { path, at }),
    draw: ({ nodes }) => markdown(files, nodes, { path, at }),
  };
}

/** `view` has the `mode`, the step `at` which to read, and perhaps a `line` to point at. */
export function content(files, file, view) {
  const { mode, at, line } = view;
  if (file.kind === "symlink") return note("A symbolic link to ", name(file.target));
  if (file.size === 0) return note("This file is empty.");
  if (mode === "Image") return h("div.images", null, figure(files, file, at, "Image"));
  const reader = { Table: tableOf, Rendered: renderingOf }[mode] ?? linesOf;
  const options = { ...reader(files, file, view), inputs: file.hash, look: "fixed" };
  return part(["content", file.path, mode, at, line], options);
}
