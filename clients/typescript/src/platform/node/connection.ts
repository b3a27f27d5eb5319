import http, { type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { SourceFailure, type Connection, type Incoming, type Outgoing } from "../../http/connection.js";
import { isBlob, isStream } from "../../http/content.js";

/** Well under the server's limit for one namespace, so that a burst queues here. */
const QUICK_CONNECTIONS = 32;

export interface Address {
  connect: RequestOptions;
  /** What a proxy puts before the server's routes. */
  basePath: string;
  token: string;
}

/** Where requests go. It is asked before each attempt, since a private server can be replaced. */
export interface Endpoint {
  readonly url?: string;
  address(): Promise<Address>;
  close(): Promise<void>;
}

/** Uses `node:http`, since `fetch` cannot reach a Unix socket. */
export class NodeConnection implements Connection {
  readonly url: string | undefined;
  readonly #endpoint: Endpoint;
  readonly #protocol: typeof http | typeof https;
  readonly #quick: http.Agent;
  readonly #slow: http.Agent;

  constructor(endpoint: Endpoint) {
    this.url = endpoint.url;
    this.#endpoint = endpoint;
    this.#protocol = endpoint.url?.startsWith("https:") ? https : http;
    this.#quick = new this.#protocol.Agent({ keepAlive: true, maxSockets: QUICK_CONNECTIONS });
    this.#slow = new this.#protocol.Agent();
  }

  async send(outgoing: Outgoing): Promise<Incoming> {
    const response = await this.#request(await this.#endpoint.address(), outgoing);
    return {
      status: response.statusCode ?? 0,
      retryAfter: response.headers["retry-after"],
      chunks: () => response,
      bytes: () => buffer(response),
    };
  }

  close(): Promise<void> {
    this.#quick.destroy();
    this.#slow.destroy();
    return this.#endpoint.close();
  }

  #request(address: Address, { method, target, headers, body, slow, silenceMs, signal }: Outgoing) {
    return new Promise<IncomingMessage>((resolve, reject) => {
      const request = this.#protocol.request({
        ...address.connect,
        method,
        path: address.basePath + target,
        headers: {
          ...headers,
          authorization: `Bearer ${address.token}`,
          ...(isBlob(body) && { "content-length": body.size }),
        },
        agent: slow ? this.#slow : this.#quick,
        timeout: silenceMs,
        signal,
      });
      request.on("response", resolve).on("error", reject);
      request.on("timeout", () => request.destroy(new Error("the server is silent")));
      if (!isBlob(body) && !isStream(body)) {
        request.end(body);
        return;
      }
      const source = Readable.from(isBlob(body) ? body.stream() : body, { objectMode: false });
      // Breaking the connection, not ending it, keeps half a file from being committed.
      source.on("error", (cause) => request.destroy(new SourceFailure("", { cause })));
      request.on("close", () => source.destroy());
      source.pipe(request);
    });
  }
}
