// Keeps the page current. Events say at once that something was written. A poll finds what sends no
// event: a purge, a call that waits for approval, and the end of a token.

import { request, workspace } from "./core/api.js";
import { refreshParts } from "./core/part.js";
import { route } from "./core/route.js";
import { session } from "./core/session.js";
import { checkApprovals } from "./views/approvals.js";

const POLL_MS = 2000;
const CHECK_GAP_MS = 400;

/** How many calls wait for approval, and whether the server answers (null until that is known). */
export const status = { waiting: 0, isOnline: null };

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `check` now and then, one call at a time. Gives a function that asks for a run soon. */
function keepChecking(check) {
  let [isRunning, isWanted] = [false, false];
  async function ask() {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await check().catch(reportError);
      await sleep(CHECK_GAP_MS);
    }
    isRunning = false;
  }
  setInterval(ask, POLL_MS);
  return ask;
}

/**
 * Calls `heard` for each piece of the event stream at `path`, until `signal` aborts. The events
 * are not parsed, since each only means that the page must look again.
 */
async function follow(path, heard, signal) {
  while (!signal.aborted) {
    try {
      const reader = (await request(path, {}, { signal })).body.getReader();
      while (!(await reader.read()).done) heard();
    } catch {
      // The poll reports the cause.
    }
    await sleep(POLL_MS);
  }
}

/** Where a namespace's log stands. If that fails, so do the parts, and they say why. */
async function position(ns) {
  const log =
    ns &&
    (await workspace(ns)
      .get("head")
      .catch(() => null));
  return log ? { ...log, ns } : null;
}

/** Calls `changed` when the `status` may have changed. */
export function watch(changed) {
  let [seen, hasNews, stream] = [null, false, null];

  async function refresh() {
    const { ns } = route();
    const log = await position(ns);
    if (ns !== route().ns || (ns && !log)) return;
    const wasRewritten =
      log !== null && (log.ns !== seen?.ns || log.generation !== seen.generation);
    const isStale = wasRewritten || hasNews || log?.head !== seen?.head;
    [seen, hasNews] = [log, false];
    // A zoomed picture is no part, so it cannot find out whether it was purged.
    if (wasRewritten) document.querySelector("dialog.zoom")?.close();
    if (isStale) await refreshParts({ all: wasRewritten });
  }

  async function checkStatus() {
    const waiting = await checkApprovals().catch(() => null);
    hasNews ||= waiting === null;
    Object.assign(status, { waiting: waiting ?? status.waiting, isOnline: waiting !== null });
    changed();
  }

  const check = keepChecking(async () => {
    if (session.grant) await Promise.all([checkStatus(), document.hidden || refresh()]);
  });

  return {
    /** Call this before a namespace is drawn, so that any later purge is noticed. */
    async enter(ns) {
      if (ns !== seen?.ns) seen = await position(ns);
    },

    /** A browser allows few connections to one server, so a hidden tab gives up its stream. */
    listen({ spansScope, needsNamespace }) {
      const own = needsNamespace && `${workspace(route().ns).root}/events`;
      const path = !document.hidden && (spansScope ? "events" : own);
      if (stream && path === stream.path) return;
      stream?.controller.abort();
      stream = { path, controller: new AbortController() };
      const heard = () => {
        hasNews ||= Boolean(spansScope);
        check();
      };
      if (path) follow(path, heard, stream.controller.signal);
      check();
    },
  };
}
