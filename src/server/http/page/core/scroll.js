// Back and Forward return each scrolling pane, marked `data-scroll`, to where it was.

import { settled } from "./part.js";

const positions = new Map();
let entry;

const panes = () => [...document.querySelectorAll("[data-scroll]")];

/** Calls `draw` for a new address, and then restores the positions that its entry had. */
export async function keepingScroll(draw) {
  positions.set(entry, new Map(panes().map((pane) => [pane.dataset.scroll, pane.scrollTop])));
  if (!history.state) history.replaceState(`${Date.now()} ${positions.size}`, "");
  const mine = (entry = history.state);
  draw();
  await settled();
  if (entry !== mine) return;
  const saved = positions.get(entry);
  for (const pane of saved ? panes() : []) pane.scrollTop = saved.get(pane.dataset.scroll) ?? 0;
  if (!saved) document.querySelector(".found")?.scrollIntoView({ block: "center" });
}
