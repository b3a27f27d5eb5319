// Builds the page's nodes. Every string goes in as text, with its invisible characters shown.

// An emoji's own selector and joiner are visible in their effect.
const INVISIBLE =
  /((?![\t\n]|(?<=\p{ExtPict})\uFE0F|(?<=\p{ExtPict}\uFE0F?)\u200D\p{ExtPict})[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
const LONGEST_TEXT = 2000;

function marked(character) {
  const mark = document.createElement("span");
  mark.className = "invisible";
  mark.textContent = `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return mark;
}

function textNodes(text) {
  const parts = text.slice(0, LONGEST_TEXT).split(INVISIBLE);
  const nodes = parts.map((part, index) => (index % 2 ? marked(part) : part));
  if (text.length > LONGEST_TEXT) {
    const rest = text.slice(LONGEST_TEXT);
    const more = button(`${rest.length} more characters`, () =>
      more.replaceWith(...textNodes(rest)),
    );
    more.className = "small";
    nodes.push(more);
  }
  return nodes;
}

/** Replaces a node's children. Lists are flattened, and null and false are left out. */
export function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(...textNodes(String(child)));
  }
  node.replaceChildren(fragment);
  return node;
}

/** Makes an element from "tag.class.class". An attribute `onNAME` is a listener. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

export function button(label, onclick, attributes) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** A form that stays on the page, and gives its fields to `submit`. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h(`form${selector}`, { onsubmit }, children);
}

export const note = (...text) => h("p.note", null, text);

export function empty(title, ...detail) {
  return h("div.state", null, h("strong", null, title), h("p", null, detail));
}

export function failure(error, retry) {
  const again = retry && button("Try again", retry);
  return h("div.failure", { role: "alert" }, h("p", null, error.message), again);
}

/** Like `fill`, but the focus goes on to the new element with the same `data-key`. */
export function refill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(node, children);
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Gives a function that fills `node` with what `build` loads. Only the newest load is shown. */
export function loader(node) {
  let newest = 0;
  return async function load(build) {
    const mine = ++newest;
    node.setAttribute("aria-busy", "true");
    const content = await build().catch((error) => failure(error, () => load(build)));
    if (mine !== newest) return;
    refill(node, content);
    node.removeAttribute("aria-busy");
  };
}

/** Opens a modal dialog, which leaves the page when it is closed. */
export function dialog(kind, title, ...children) {
  const close = button("✕", () => node.close(), { "aria-label": "Close", class: "plain" });
  const head = h("header", null, h("h2", { id: "dialog-title" }, title), close);
  const attributes = { "aria-labelledby": "dialog-title", onclose: () => node.remove() };
  const node = h(`dialog.${kind}`, attributes, head, children);
  document.body.append(node);
  node.showModal();
  return node;
}

let toastTimer;

export function toast(message) {
  const node = fill(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), 4000);
}
