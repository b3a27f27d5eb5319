// One file at one point: a page of its lines, or its image.

import { restore, undo } from "./actions.js";
import { h, note } from "./dom.js";
import { fullTime, name, size } from "./format.js";
import { image, imageType } from "./image.js";
import { here, to } from "./route.js";

const LINES_PER_PAGE = 500;
const LARGEST_TEXT = 32 * 1024 * 1024;

async function lines(files, file, { at, line }) {
  if (file.size > LARGEST_TEXT) return note("This file is too large to show.");
  if (file.size === 0) return note("This file is empty.");
  const wanted = Math.max(Number(line) || 1, 1);
  const offset = Math.floor((wanted - 1) / LINES_PER_PAGE) * LINES_PER_PAGE;
  const page = await files.get("text", { path: file.path, at, offset, limit: LINES_PER_PAGE });
  const texts = page.text.replace(/\r?\n$/, "").split(/\r?\n/);
  const rows = texts.map((text, index) => {
    const number = offset + index + 1;
    const cells = [h("td.number", null, number), h("td.text", null, text)];
    return h(line && number === wanted ? "tr.found" : "tr", null, cells);
  });
  const end = offset + texts.length;
  const link = (label, first) =>
    h("a.button", { href: here({ line: first }), "data-key": label }, label);
  const pager = h(
    "div.bar.tools",
    null,
    h("span.muted.grow", null, `Lines ${offset + 1} to ${end} of ${page.total_lines}`),
    offset > 0 && link("Earlier lines", offset - LINES_PER_PAGE + 1),
    end < page.total_lines && link("Later lines", end + 1),
  );
  const columns = h("colgroup", null, h("col.number"), h("col"));
  const table = h("table.code", null, columns, h("tbody", null, rows));
  return [page.total_lines > LINES_PER_PAGE && pager, table];
}

async function contents(files, file, state) {
  if (file.kind === "symlink") return note("A symbolic link to ", name(file.target));
  if (file.kind === "directory") return note("A folder.");
  const type = imageType(file);
  const picture = type && h("div.images", null, image(files, file, state.at, "Image"));
  if (type && type !== "image/svg+xml") return picture;
  const text = await lines(files, file, state).catch((error) => {
    if (error.kind !== "not_text") throw error;
    return note("This is a binary file.");
  });
  return [picture, text];
}

export async function fileView(files, state) {
  const { file: path, at } = state;
  const file = await files.get("stat", { path, at, follow: false });
  const step = h("a", { href: to("timeline", { seq: file.version }) }, `step ${file.version}`);
  const facts = [size(file.size), ["changed in ", step], fullTime(file.modified)];
  return [
    h("h1", null, h("span.subject", null, name(path))),
    h(
      "p.facts",
      null,
      facts.map((fact) => h("span", null, fact)),
    ),
    h(
      "div.bar.actions",
      null,
      at ? restore(files, at, path) : undo(files, path),
      h("a.button", { href: to("timeline", { path }), "data-key": "history" }, "History"),
    ),
    h("div.card", null, await contents(files, file, state)),
  ];
}
