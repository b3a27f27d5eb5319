// Follows a namespace's events. EventSource cannot send a token, so this reads the stream itself.

import { request } from "./api.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 15_000;
const REFRESH_GAP_MS = 300;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let event = {};
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const field = /^(event|id): ?(.*)/.exec(line);
      if (field) event[field[1]] = field[2];
      if (line === "" && event.event) yield event;
      if (line === "") event = {};
    }
  }
}

/** Runs `work` one call at a time, and once more for all the calls that came meanwhile. */
function coalesced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await Promise.allSettled([work(), sleep(REFRESH_GAP_MS)]);
    }
    running = false;
  };
}

/** Calls `refresh` after changes and `connected` with the stream's state, until `signal` aborts. */
export async function follow(files, { refresh, connected, signal }) {
  const changed = coalesced(refresh);
  let cursor;
  let delay = FIRST_RETRY_MS;
  while (!signal.aborted) {
    try {
      const headers = cursor ? { "Last-Event-ID": cursor } : {};
      const response = await request(`${files.root}/events`, {}, { headers, signal });
      for await (const { event, id } of events(response)) {
        // After an error the cursor may name a pruned record. A fresh stream refreshes everything.
        cursor = event === "error" ? undefined : (id ?? cursor);
        if (event === "ready") connected(true);
        if (event === "record") delay = FIRST_RETRY_MS;
        changed();
      }
    } catch (error) {
      if (error.status) cursor = undefined;
    }
    if (!signal.aborted) connected(false);
    await sleep(delay);
    delay = Math.min(delay * 2, LAST_RETRY_MS);
  }
}
