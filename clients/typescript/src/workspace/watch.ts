import { follow, type ServerEvent } from "../http/events.js";
import type { Arguments } from "../http/request.js";
import { fromWire, parseJson } from "../http/wire.js";
import type { HistoryRecord } from "../models.js";
import type { WatchOptions } from "../options.js";
import type { Handle } from "./handle.js";

/** Each record of a namespace as it is committed. Leaving the loop closes the watch. */
export class Watch implements AsyncIterable<HistoryRecord> {
  readonly #stop = new AbortController();
  readonly #events: AsyncGenerator<ServerEvent, void>;
  #cursor: string | undefined;

  private constructor(handle: Handle, { path, cursor, signal }: WatchOptions) {
    this.#cursor = cursor;
    const connect = (given: Arguments) => handle.open("events", { ...given, query: { path, cursor: this.#cursor } });
    this.#events = follow({ connect, isClosed: () => handle.transport.closed }, this.#stop, signal);
  }

  /** @internal */
  static async start(handle: Handle, options: WatchOptions): Promise<Watch> {
    const watch = new Watch(handle, options);
    const ready = await watch.#events.next();
    if (!ready.done) watch.#cursor = ready.value.id ?? watch.#cursor;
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
    for await (const { event, id, data = "" } of this.#events) {
      this.#cursor = id ?? this.#cursor;
      if (event === "record") yield fromWire<HistoryRecord>(parseJson(data));
    }
  }
}
