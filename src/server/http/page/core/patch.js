// Updates what is on the page to match a new drawing. Nodes that are in both stay, and so do the
// reader's focus, selection and scroll position, and a click that is under way.

import { append } from "./dom.js";

/** Makes `parent` hold `children`. Their listeners must not refer to the nodes themselves. */
export function patch(parent, ...children) {
  patchChildren(parent, append(document.createDocumentFragment(), children));
  return parent;
}

/** Children by an identity: their key, the text they stand for, or their place among their kind. */
function identified(parent) {
  const counts = new Map();
  const identify = (node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? node.raw ?? `.${node.classList?.[0]}`}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${counts.get(kind)} ${kind}`, node];
  };
  return new Map(Array.from(parent.childNodes, identify));
}

function patchChildren(parent, drawing) {
  const [present, wanted] = [identified(parent), identified(drawing)];
  for (const [identity, node] of present) if (!wanted.has(identity)) node.remove();
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const [identity, drawn] of wanted) {
    const node = present.has(identity) ? present.get(identity) : drawn;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (node !== drawn) patchNode(node, drawn);
  }
  // Moving a node takes its focus away.
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

function patchNode(node, drawn) {
  if (node instanceof Text) {
    if (node.data !== drawn.data) node.data = drawn.data;
    return;
  }
  // A text that the reader has unfolded stays so.
  if (node.raw !== undefined) return;
  if (node.continueAs) return node.continueAs(drawn);
  patchAttributes(node, drawn);
  for (const name of Object.keys({ ...node.listeners, ...drawn.listeners })) {
    node[name] = drawn[name];
  }
  node.listeners = drawn.listeners;
  patchChildren(node, drawn);
}

function patchAttributes(node, drawn) {
  for (const name of node.getAttributeNames()) {
    // The reader opens and closes `details`.
    if (name !== "open" && !drawn.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of drawn.attributes) {
    if (name === "open" || node.getAttribute(name) === value) continue;
    node.setAttribute(name, value);
    if (name === "value" && node !== document.activeElement) node.value = value;
  }
}
