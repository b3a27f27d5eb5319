import { randomBytes } from "node:crypto";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Address, Endpoint } from "./endpoint.js";
import { CairnError } from "./errors.js";
import { failure, failureFrom } from "./failure.js";
import type { Content } from "./options.js";
import { fromJson, queryString } from "./wire.js";

const ATTEMPTS = 7;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 5000;
const SILENCE_MS = 120_000;
/** Well under the server's limit for one namespace, so that a burst queues here. */
const QUICK_CONNECTIONS = 32;
/** 502 and 504 are how a proxy reports a lost connection. */
const RETRIED_STATUSES = new Set([408, 429, 502, 503, 504]);
/** The codes of failures to connect. */
const NEVER_SENT = new Set<string | undefined>(["ECONNREFUSED", "ENOTFOUND", "ENOENT"]);

export interface Request {
  method: "GET" | "PUT" | "POST" | "DELETE";
  route: string;
  query?: object;
  json?: string;
  content?: Content | AsyncIterable<Content>;
  /** The route changes something, yet takes no idempotency key. */
  keyless?: boolean;
  /** It may take any time, so it has no timeout and does not hold up quick requests. */
  slow?: boolean;
  signal?: AbortSignal;
}

/** A failure of the caller's own stream, which reaches them as it is. */
class SourceFailure extends Error {}

function isStream(body: Request["content"]): body is AsyncIterable<Content> {
  return typeof body === "object" && !(body instanceof Uint8Array);
}

/** Keys that start with the time take the least space in the store. */
function idempotencyKey(): string {
  return Date.now().toString(16).padStart(12, "0") + randomBytes(12).toString("hex");
}

export function lostConnection(cause: unknown): CairnError {
  const { message, code } = cause as NodeJS.ErrnoException;
  return failure("unavailable", `the connection to Cairn failed: ${message || code}`, [], cause);
}

/** Sends requests, and repeats those that are safe to repeat. */
export class Transport {
  readonly #endpoint: Endpoint;
  readonly #protocol: typeof http | typeof https;
  readonly #quick: http.Agent;
  readonly #slow: http.Agent;
  closed = false;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#protocol = endpoint.secure ? https : http;
    this.#quick = new this.#protocol.Agent({ keepAlive: true, maxSockets: QUICK_CONNECTIONS });
    this.#slow = new this.#protocol.Agent();
  }

  async json<T>(request: Request): Promise<T> {
    return fromJson<T>((await this.bytes(request)).toString());
  }

  bytes(request: Request): Promise<Buffer> {
    return this.#send(request, buffer);
  }

  /** The response as soon as it starts. What goes wrong after that is the caller's to handle. */
  stream(request: Request): Promise<IncomingMessage> {
    return this.#send({ ...request, slow: true }, (response) => Promise.resolve(response));
  }

  async close(): Promise<void> {
    this.closed = true;
    this.#quick.destroy();
    this.#slow.destroy();
    await this.#endpoint.close();
  }

  async #send<T>(request: Request, consume: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const { signal } = request;
    const target = request.route + queryString(request.query ?? {});
    const key = request.method === "GET" || request.keyless ? undefined : idempotencyKey();
    const repeatable = !request.keyless && !isStream(request.content);
    let inDoubt = false;
    for (let attempt = 1; ; attempt++) {
      signal?.throwIfAborted();
      if (this.closed) throw failure("unavailable", "the store is closed: open it again");
      const address = await this.#endpoint.address();
      let delay = FIRST_DELAY_MS * 2 ** (attempt - 1);
      let error: CairnError;
      try {
        const response = await this.#attempt(address, target, request, key);
        const status = response.statusCode ?? 0;
        if (status >= 200 && status < 300) return await consume(response);
        error = failureFrom((await buffer(response)).toString(), status);
        if (!RETRIED_STATUSES.has(status)) throw error;
        delay = Math.max(delay, 1000 * Number(response.headers["retry-after"]) || 0);
      } catch (cause) {
        signal?.throwIfAborted();
        if (cause instanceof CairnError) throw cause;
        if (cause instanceof SourceFailure) throw cause.cause;
        error = lostConnection(cause);
        inDoubt ||= !NEVER_SENT.has((cause as NodeJS.ErrnoException).code);
      }
      inDoubt = request.method !== "GET" && (inDoubt || error.inDoubt);
      if (!repeatable || attempt === ATTEMPTS || this.closed) throw Object.assign(error, { inDoubt });
      const jittered = Math.min(delay, MAX_DELAY_MS) * (1 + Math.random() / 2);
      // An abort is thrown, with its own reason, at the top of the loop.
      await sleep(jittered, undefined, { signal }).catch(() => undefined);
    }
  }

  #attempt(address: Address, target: string, request: Request, key: string | undefined) {
    const body = request.json ?? request.content;
    const headers: http.OutgoingHttpHeaders = { authorization: `Bearer ${address.token}` };
    if (key !== undefined) headers["idempotency-key"] = key;
    if (request.json !== undefined) headers["content-type"] = "application/json";
    return new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = this.#protocol.request({
        ...address.connect,
        method: request.method,
        path: address.basePath + target,
        headers,
        agent: request.slow ? this.#slow : this.#quick,
        timeout: request.slow ? undefined : SILENCE_MS,
        signal: request.signal,
      });
      outgoing.on("response", resolve).on("error", reject);
      outgoing.on("timeout", () => outgoing.destroy(new Error("the server is silent")));
      if (!isStream(body)) {
        outgoing.end(body);
        return;
      }
      const source = Readable.from(body, { objectMode: false });
      // Breaking the connection, not ending it, keeps half a file from being committed.
      source.on("error", (cause) => outgoing.destroy(new SourceFailure("", { cause })));
      outgoing.on("close", () => source.destroy());
      source.pipe(outgoing);
    });
  }
}
