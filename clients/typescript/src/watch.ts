import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { CairnError } from "./errors.js";
import { failureFrom } from "./failure.js";
import type { HistoryRecord } from "./models.js";
import type { WatchOptions } from "./options.js";
import type { Transport } from "./transport.js";
import { fromJson } from "./wire.js";

const RECONNECT_DELAY_MS = 100;
/** The server sends a comment more often than this. */
const SILENCE_MS = 60_000;
const PASSING_KINDS = new Set(["cancelled", "unavailable", "busy"]);

type ServerEvent = Partial<Record<string, string>>;

/** The events of one connection, which end quietly if it is lost. */
async function* events(response: IncomingMessage): AsyncGenerator<ServerEvent, void> {
  let event: ServerEvent = {};
  let unfinished = "";
  response.setTimeout(SILENCE_MS, () => response.destroy());
  try {
    for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        const [, field, value] = /^(event|id|data): ?(.*)$/s.exec(line) ?? [];
        if (field) event[field] = value;
        if (line !== "" || event.event === undefined) continue;
        yield event;
        event = {};
      }
    }
  } catch {
    // The watch resumes from its cursor.
  }
}

/** Each record of a namespace as it is committed. Leaving the loop closes the watch. */
export class Watch implements AsyncIterable<HistoryRecord> {
  readonly #stop = new AbortController();
  readonly #records: AsyncGenerator<HistoryRecord | undefined, void>;
  #cursor: string | undefined;

  private constructor(transport: Transport, route: string, options: WatchOptions) {
    this.#cursor = options.cursor;
    this.#records = this.#follow(transport, route, options);
  }

  /** @internal */
  static async start(transport: Transport, route: string, options: WatchOptions): Promise<Watch> {
    const watch = new Watch(transport, route, options);
    await watch.#records.next();
    return watch;
  }

  /** The position after the last record given, from which another watch can go on. */
  get cursor(): string | undefined {
    return this.#cursor;
  }

  /** Ends the watch, and any loop over it. */
  close(): void {
    this.#stop.abort();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<HistoryRecord, void> {
    for await (const record of this.#records) if (record) yield record;
  }

  /** Yields `undefined` whenever a connection is ready. */
  async *#follow(transport: Transport, route: string, { path, signal: outer }: WatchOptions) {
    const { signal } = this.#stop;
    const close = () => this.close();
    const open = () => !signal.aborted && !transport.closed;
    outer?.throwIfAborted();
    outer?.addEventListener("abort", close);
    try {
      do {
        const query = { path, cursor: this.#cursor };
        const response = await transport.stream({ method: "GET", route, query, signal });
        for await (const { event, id, data = "" } of events(response)) {
          if (!open()) return;
          if (event === "error") {
            const error = failureFrom(data, 200);
            if (PASSING_KINDS.has(error.kind)) break;
            throw error;
          }
          this.#cursor = id ?? this.#cursor;
          if (event === "ready") yield undefined;
          if (event === "record") yield fromJson<HistoryRecord>(data);
        }
        if (open()) await sleep(RECONNECT_DELAY_MS);
      } while (open());
    } catch (error) {
      if (open() || (error instanceof CairnError && this.#cursor === undefined)) throw error;
    } finally {
      outer?.removeEventListener("abort", close);
    }
  }
}
