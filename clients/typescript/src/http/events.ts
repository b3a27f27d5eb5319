// Server-sent events, over as many connections as it takes.
import { CairnError } from "../errors.js";
import { failureFrom } from "./failure.js";
import type { Arguments } from "./request.js";
import { sleep } from "./waiting.js";

const RECONNECT_DELAY_MS = 100;
/** The server sends a comment more often than this. */
const SILENCE_MS = 60_000;
const PASSING_KINDS = new Set(["cancelled", "unavailable", "busy"]);

export type ServerEvent = Partial<Record<"event" | "id" | "data", string>>;

export interface EventSource {
  connect(given: Arguments): Promise<AsyncIterable<Uint8Array>>;
  isClosed(): boolean;
}

/** The events of one connection, which end quietly if it is lost. */
async function* parse(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<ServerEvent, void> {
  const decoder = new TextDecoder();
  let event: ServerEvent = {};
  let unfinished = "";
  try {
    for await (const chunk of chunks) {
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        const [, field, value] = /^(event|id|data): ?(.*)$/s.exec(line) ?? [];
        if (field) event[field as keyof ServerEvent] = value;
        if (line !== "" || event.event === undefined) continue;
        yield event;
        event = {};
      }
    }
  } catch {
    // The caller connects again.
  }
}

/** Every event but errors, until `stop` or `outer` is aborted or the store is closed. */
export async function* follow(
  source: EventSource,
  stop: AbortController,
  outer?: AbortSignal,
): AsyncGenerator<ServerEvent, void> {
  const { signal } = stop;
  const close = () => stop.abort();
  const isOpen = () => !signal.aborted && !source.isClosed();
  let hasBegun = false;
  outer?.throwIfAborted();
  outer?.addEventListener("abort", close);
  try {
    do {
      for await (const event of parse(await source.connect({ slow: true, silenceMs: SILENCE_MS, signal }))) {
        if (!isOpen()) return;
        if (event.event === "error") {
          const error = failureFrom(event.data ?? "", 200);
          if (PASSING_KINDS.has(error.kind)) break;
          throw error;
        }
        hasBegun = true;
        yield event;
      }
      if (isOpen()) await sleep(RECONNECT_DELAY_MS);
    } while (isOpen());
  } catch (error) {
    if (isOpen() || (error instanceof CairnError && !hasBegun)) throw error;
  } finally {
    outer?.removeEventListener("abort", close);
  }
}
