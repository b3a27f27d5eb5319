// Builds the page's nodes. Every string goes in as text, with its invisible characters shown.

// An emoji's own selector and joiner are visible in their effect.
const INVISIBLE =
  /((?![\t\n]|(?<=\p{ExtPict})\uFE0F|(?<=\p{ExtPict}\uFE0F?)\u200D\p{ExtPict})[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
const LONGEST_TEXT = 2000;
const KEPT_AT_EACH_END = 500;

/** `node` stands for `text`, which is what copying it gives. */
const standingFor = (text, node) => Object.assign(node, { raw: text });

function textNodes(text) {
  return text.split(INVISIBLE).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const code = piece.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    return standingFor(piece, h("span.invisible", null, `U+${code}`));
  });
}

/** Puts a button in place of `text`. One click shows all of it. */
export function folded(text) {
  const unfold = () => {
    node.replaceChildren(verbatim(text));
    node.isUnfolded = true;
  };
  const label = `${text.length.toLocaleString("en")} more characters`;
  const node = standingFor(text, h("span", null, button(label, unfold, { class: "small" })));
  return node;
}

/** All of `text`, however long. */
export function verbatim(text) {
  const fragment = document.createDocumentFragment();
  for (const node of textNodes(text)) if (node) fragment.append(node);
  return fragment;
}

/** Keeps `head` and `tail` characters of a text, and folds what lies between. */
export function shortened(text, head, tail) {
  const whole = (index) => index + Number(/[\uDC00-\uDFFF]/.test(text[index] ?? ""));
  const [start, end] = [whole(head), whole(text.length - tail)];
  return [text.slice(0, start), folded(text.slice(start, end)), text.slice(end)];
}

/** Appends children. Lists are flattened, and null and false are left out. */
export function append(parent, children) {
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) parent.append(child);
    else if (child?.length > LONGEST_TEXT) {
      append(parent, shortened(child, KEPT_AT_EACH_END, KEPT_AT_EACH_END));
    } else if (child || child === 0) parent.append(verbatim(String(child)));
  }
  return parent;
}

/**
 * Makes an element from "tag.class.class". An attribute `onNAME` is a listener, and `key` says
 * which element of an earlier drawing this one continues.
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || (value === false && !name.startsWith("aria-"))) continue;
    if (name.startsWith("on")) node[name] = (node.listeners ??= {})[name] = value;
    else node.setAttribute(name === "key" ? "data-key" : name, value);
  }
  return append(node, children);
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

/** Buttons of which one is pressed. */
export function segments(label, choices, chosen, choose) {
  const choice = (name) => button(name, () => choose(name), { "aria-pressed": name === chosen });
  return h("div.segments", { role: "group", "aria-label": label }, choices.map(choice));
}

export const note = (...text) => h("p.note", null, text);

export function empty(title, ...detail) {
  return h("div.state", null, h("strong", null, title), h("p", null, detail));
}

export function failure(error, retry) {
  const again = retry && button("Try again", retry);
  return h("div.failure", { role: "alert" }, h("p", null, error.message), again);
}

/** Opens a modal dialog, which leaves the page when it is closed. */
export function dialog(kind, title, ...children) {
  const close = button("✕", () => node.close(), { "aria-label": "Close", class: "plain" });
  const head = h("div.dialog-head", null, h("h2", { id: `${kind}-title` }, title), close);
  const attributes = { "aria-labelledby": `${kind}-title`, onclose: () => node.remove() };
  const node = h(`dialog.${kind}`, attributes, head, children);
  document.body.append(node);
  node.showModal();
  return node;
}

let toastTimer;

export function toast(message) {
  const node = document.getElementById("toast");
  node.replaceChildren(verbatim(message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), 5000);
}
