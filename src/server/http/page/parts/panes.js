// The two layouts of a view.

import { h } from "../core/dom.js";

/**
 * A `list` beside a `detail`, each with a `label`, `nodes`, and a `key` whose change scrolls it to
 * the top. A narrow window shows the detail if there is a link `back`, and otherwise the list.
 */
export function panes({ tools, list, detail, back }) {
  const pane = (selector, name, { label, key, nodes }, ...first) => {
    const attributes = {
      "aria-label": label,
      "data-scroll": name,
      key: JSON.stringify(key ?? name),
      tabindex: 0,
    };
    return h(selector, attributes, first, nodes);
  };
  return h(
    back ? "div.panes.chosen" : "div.panes",
    null,
    h("div.side", null, tools, pane("nav.scroll", "list", list)),
    pane(
      "section.detail",
      "detail",
      detail,
      back && h("a.back", { href: back.href }, `← ${back.label}`),
    ),
  );
}

/** One column. */
export function column(width, ...nodes) {
  return h("div.column", { "data-scroll": "column" }, h(`div.page.${width}`, null, nodes));
}
