import { follow, type EventSource, type ServerEvent } from "../http/events.js";
import { fromWire, parseJson } from "../http/wire.js";
import type { ScopeEvent } from "../models.js";

/** What happens in every namespace of a scope. Leaving the loop closes the watch. */
export class ScopeWatch implements AsyncIterable<ScopeEvent> {
  readonly #stop = new AbortController();
  readonly #events: AsyncGenerator<ServerEvent, void>;

  private constructor(source: EventSource, signal: AbortSignal | undefined) {
    this.#events = follow(source, this.#stop, signal);
  }

  /** @internal */
  static async start(source: EventSource, signal: AbortSignal | undefined): Promise<ScopeWatch> {
    const watch = new ScopeWatch(source, signal);
    await watch.#events.next();
    return watch;
  }

  /** Ends the watch, and any loop over it. */
  close(): void {
    this.#stop.abort();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ScopeEvent, void> {
    for await (const { event = "", data = "" } of this.#events) {
      yield event === "ready" ? { kind: "reconnected" } : { ...fromWire<object>(parseJson(data)), kind: event };
    }
  }
}
