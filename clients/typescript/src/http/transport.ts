import { CairnError } from "../errors.js";
import type { Replies } from "../generated/schemas.js";
import { SourceFailure, type Connection, type Incoming } from "./connection.js";
import { isStream, toText } from "./content.js";
import { failure, failureFrom, lostConnection } from "./failure.js";
import { toRequest, type Arguments, type Request } from "./request.js";
import { sleep } from "./waiting.js";
import { fromWire, parseJson, queryString } from "./wire.js";

const ATTEMPTS = 7;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 5000;
const SILENCE_MS = 120_000;
/** 502 and 504 are how a proxy reports a lost connection. */
const RETRIED_STATUSES = new Set([408, 429, 502, 503, 504]);
/** The codes of failures to connect. */
const NEVER_SENT = new Set<string | undefined>(["ECONNREFUSED", "ENOTFOUND", "ENOENT"]);

/** Takes a successful response. A failure in here is retried as the request's own. */
export type Consumer<T> = (response: Incoming) => Promise<T>;

export const asBytes: Consumer<Uint8Array> = (response) => response.bytes();
export const asJson: Consumer<unknown> = async (response) => parseJson(toText(await response.bytes()));
/** What goes wrong after the response has begun is the caller's to handle. */
export const asChunks: Consumer<AsyncIterable<Uint8Array>> = (response) => Promise.resolve(response.chunks());

/** Sends requests, and repeats those that are safe to repeat. */
export class Transport {
  readonly #connection: Connection;
  closed = false;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The server's address. A private server has none. */
  get url(): string | undefined {
    return this.#connection.url;
  }

  async call<O extends keyof Replies>(operation: O, given?: Arguments): Promise<Replies[O]> {
    return fromWire(await this.send(toRequest(operation, given), asJson));
  }

  async send<T>(request: Request, consume: Consumer<T>): Promise<T> {
    const { method, headers, body, signal, slow = false, silenceMs = slow ? undefined : SILENCE_MS } = request;
    const outgoing = {
      method,
      target: request.path + queryString(request.query),
      headers,
      body,
      slow,
      silenceMs,
      signal,
    };
    let inDoubt = false;
    for (let attempt = 1; ; attempt++) {
      signal?.throwIfAborted();
      if (this.closed) throw failure("unavailable", "the store is closed: open it again");
      let delay = FIRST_DELAY_MS * 2 ** (attempt - 1);
      let error: CairnError;
      try {
        const response = await this.#connection.send(outgoing);
        if (response.status >= 200 && response.status < 300) return await consume(response);
        error = failureFrom(toText(await response.bytes()), response.status);
        if (!RETRIED_STATUSES.has(response.status)) throw error;
        delay = Math.max(delay, 1000 * Number(response.retryAfter) || 0);
      } catch (cause) {
        signal?.throwIfAborted();
        if (cause instanceof CairnError) throw cause;
        if (cause instanceof SourceFailure) throw cause.cause;
        error = lostConnection(cause);
        inDoubt ||= !NEVER_SENT.has((cause as { code?: string }).code);
      }
      inDoubt = !request.isRead && (inDoubt || error.inDoubt);
      const isRepeatable = request.isIdempotent && !isStream(body);
      if (!isRepeatable || attempt === ATTEMPTS || this.closed) throw Object.assign(error, { inDoubt });
      await sleep(Math.min(delay, MAX_DELAY_MS) * (1 + Math.random() / 2), signal);
    }
  }

  close(): Promise<void> {
    this.closed = true;
    return this.#connection.close();
  }
}
