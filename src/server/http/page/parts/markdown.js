// Builds Markdown from the server's nodes. Only the elements named here can appear. An image is
// shown only if it is a stored file, and a link to elsewhere does nothing until it is clicked.

import { append, h, verbatim } from "../core/dom.js";
import { to } from "../core/route.js";
import { picture } from "./image.js";

const MAX_DEPTH = 64;
const MAX_IMAGES = 50;
const TAGS = new Map(
  Object.entries({
    paragraph: "p",
    quote: "blockquote",
    code_block: "pre",
    item: "li",
    table: "table",
    table_head: "tr",
    row: "tr",
    emphasis: "em",
    strong: "strong",
    strikethrough: "s",
  }),
);

/** The stored path that `address` names from the file `base`. Null if it leads elsewhere. */
function storedPath(address, base) {
  try {
    const root = new URL(
      base.split("/").map(encodeURIComponent).join("/"),
      "https://stored.invalid",
    );
    const url = new URL(address, root);
    return url.origin === root.origin ? decodeURIComponent(url.pathname) : null;
  } catch {
    return null;
  }
}

function link(address, { path, at }) {
  const file = storedPath(address, path);
  if (file) return h("a", { href: to("files", { file, at }) });
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return h("span", { title: address });
  return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" });
}

function element({ kind, detail }, parent, place) {
  // The page's own headings come above the file's.
  if (kind === "heading") return h(`h${Math.min(Number(detail) + 2, 6)}`);
  if (kind === "list") return detail === null ? h("ul") : h("ol", { start: detail });
  if (kind === "cell") return h(parent.kind === "table_head" ? "th" : "td");
  if (kind === "link") return link(detail, place);
  return h(TAGS.get(kind) ?? "span");
}

function leaf({ kind, text }) {
  if (kind === "break" || kind === "rule") return h(kind === "break" ? "br" : "hr");
  if (kind === "done" || kind === "to_do") return kind === "done" ? "☑ " : "☐ ";
  return kind === "code" ? h("code", null, text) : verbatim(text);
}

/** `place` has the file's `path`, and the step `at` which it is read. */
export function markdown(files, nodes, place) {
  const open = [{ node: h("div.markdown") }];
  let images = 0;
  const image = (address, alt) => {
    const path = storedPath(address, place.path);
    if (path && images++ < MAX_IMAGES) return picture(files, { path }, place.at, alt || path);
    return h("span.muted", null, `[Image not loaded: ${alt} ${address}]`);
  };
  for (const item of nodes) {
    const parent = open.at(-1);
    if (item.node === "leaf") append(parent.node, [leaf(item)]);
    else if (item.node === "open") {
      const node = open.length < MAX_DEPTH ? element(item, parent, place) : parent.node;
      open.push({ ...item, node });
    } else {
      const { kind, detail, node } = open.pop();
      const outer = open.at(-1).node;
      if (node !== outer) outer.append(kind === "image" ? image(detail, node.textContent) : node);
    }
  }
  return open[0].node;
}
