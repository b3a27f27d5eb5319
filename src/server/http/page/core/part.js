// A part of the page that loads its own data: the one way to load, to fail and to page.

import { button, failure, h } from "./dom.js";
import { patch } from "./patch.js";
import { route } from "./route.js";

const MAX_STATES = 2000;
const LONGEST_PRESS_MS = 1000;

/** What the reader has opened and paged to, by part. It outlasts a visit to another view. */
const states = new Map();
/** The loads that the reader is waiting for. */
const waiting = new Set();

// Nothing moves between a press and its release, so that the click lands where it was aimed.
let released = Promise.resolve();
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

class Part extends HTMLElement {
  #newest = 0;
  #isBusy = false;
  #missedRefresh = false;
  #shown;

  get state() {
    return states.get(this.dataset.key) ?? {};
  }

  /** Changes the state, and loads again. */
  set(changes) {
    const state = { ...this.state, ...changes };
    states.delete(this.dataset.key);
    states.set(this.dataset.key, state);
    if (states.size > MAX_STATES) states.delete(states.keys().next().value);
    return this.reload();
  }

  connectedCallback() {
    if (this.#newest === 0) this.reload();
  }

  /** Takes over from the same part in a newer drawing. */
  continueAs({ options }) {
    const differs = (name) => JSON.stringify(options[name]) !== JSON.stringify(this.options[name]);
    const [hasNewInputs, hasNewLook] = [differs("inputs"), !options.look || differs("look")];
    this.options = options;
    if (hasNewInputs) this.reload();
    else if (hasNewLook) this.redraw();
  }

  /** Loads for a reader who is waiting. */
  async reload() {
    this.#setBusy(true);
    const loading = this.#load(false);
    waiting.add(loading);
    await loading;
    waiting.delete(loading);
  }

  /** Loads in the background, after the files have changed. */
  async refresh() {
    if (this.#isBusy) this.#missedRefresh = true;
    else await this.#load(true);
  }

  redraw() {
    if (this.#isBusy || this.#shown === undefined) return;
    patch(this, this.options.draw(this.data, this));
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.ariaBusy = isBusy ? "true" : null;
  }

  async #load(isRefresh) {
    const mine = ++this.#newest;
    const isWanted = () => mine === this.#newest && this.isConnected;
    const [loaded] = await Promise.allSettled([(async () => this.options.load(this))()]);
    if (isRefresh) await released;
    if (!isWanted()) return;
    this.#setBusy(false);
    if (loaded.status === "fulfilled") this.#show(loaded.value, isRefresh);
    // The top bar tells of a lost connection, and what is being read can stay.
    else if (!(isRefresh && loaded.reason.isOffline)) this.#fail(loaded.reason);
    if (this.#missedRefresh) {
      this.#missedRefresh = false;
      this.refresh();
    }
  }

  #fail(error) {
    this.#shown = this.data = undefined;
    this.classList.add("failed");
    patch(
      this,
      failure(error, () => this.reload()),
    );
  }

  #show(data, isRefresh) {
    const shown = JSON.stringify(data ?? null);
    const isSame = shown === this.#shown;
    if (isRefresh && isSame) return;
    if (!isSame && !isRefresh) this.extra = undefined;
    [this.data, this.#shown] = [data, shown];
    this.classList.remove("failed");
    this.redraw();
    const addExtra = (extra) => {
      if (shown !== this.#shown) return;
      this.extra = extra;
      this.redraw();
    };
    this.options.loadExtra?.(data).then(addExtra);
  }
}
customElements.define("cairn-part", Part);

/**
 * Makes a part, which loads once it is on the page. A newer drawing with the same `key` keeps it.
 *
 * - `load(part)` gives the data, and `draw(data, part)` the nodes.
 * - `inputs`: it loads again when they change.
 * - `look`: if given, it is drawn again only when that changes.
 * - `live`: it loads again when the files change.
 * - `loadExtra(data)` gives `part.extra`, which the first drawing does not wait for.
 */
export function part(key, options) {
  return Object.assign(h("cairn-part", { key: JSON.stringify([route().ns, key]) }), { options });
}

/** Refreshes the live parts and those that failed, or else all of them. */
export function refreshParts({ all = false } = {}) {
  const parts = [...document.querySelectorAll("cairn-part")];
  const isStale = (part) => all || part.options.live || part.classList.contains("failed");
  return Promise.all(parts.filter(isStale).map((part) => part.refresh()));
}

export function redrawParts() {
  for (const part of document.querySelectorAll("cairn-part")) part.redraw();
}

/** Waits until the reader is waiting for no part. */
export async function settled() {
  while (waiting.size) await Promise.all(waiting);
}

/**
 * Buttons that set `part.state.cursor`. `next` is the next page's cursor, if there is one. Without
 * `previous`, going back retraces the pages that were seen.
 */
export function pager(part, { label, next, previous, words = ["Previous", "Next"] }) {
  const { cursor, trail = [] } = part.state;
  const back = previous !== undefined ? previous !== null : trail.length > 0;
  if (!back && next == null) return null;
  // A disabled button would lose the focus.
  const turn = (word, isPossible, state) => {
    const onclick = async () => {
      if (!isPossible || part.ariaBusy) return;
      await part.set(state);
      const top = part.closest("[data-scroll]")?.getBoundingClientRect().top ?? 0;
      if (part.getBoundingClientRect().top < top) part.scrollIntoView({ block: "start" });
    };
    return button(word, onclick, { key: word, "aria-disabled": !isPossible });
  };
  return h(
    "div.bar.pager",
    null,
    turn(words[0], back, { cursor: previous ?? trail.at(-1), trail: trail.slice(0, -1) }),
    h("span.muted", null, label),
    turn(words[1], next != null, { cursor: next, trail: [...trail, cursor] }),
  );
}

/** The pager of a list of `total` things, of which `shown` are on the page from `offset` on. */
export function offsetPager(part, noun, { offset = part.state.cursor ?? 0, shown, total, size }) {
  const [first, last, all] = [offset + 1, offset + shown, total].map((n) => n.toLocaleString("en"));
  return pager(part, {
    label: `${noun} ${first} to ${last} of ${all}`,
    previous: offset > 0 ? Math.max(offset - size, 0) : null,
    next: offset + shown < total ? offset + shown : null,
  });
}
