// Browsers and edge runtimes. Nothing here, or in what it imports, may need Node.
import { SourceFailure, type Connection, type Incoming, type Outgoing, type Platform } from "../http/connection.js";
import { chunksOf, isStream, type Body } from "../http/content.js";
import { failure } from "../http/failure.js";

/** Browsers stream an upload only over HTTP/2, if at all. */
async function whole(body: Body | undefined): Promise<string | Uint8Array | Blob | undefined> {
  if (!isStream(body)) return body;
  const parts: Blob[] = [];
  try {
    for await (const chunk of body) parts.push(new Blob([chunk]));
  } catch (cause) {
    throw new SourceFailure("", { cause });
  }
  return new Blob(parts);
}

class FetchConnection implements Connection {
  readonly url: string;
  readonly #token: string;
  readonly #running = new Set<AbortController>();

  constructor(url: URL, token: string) {
    this.url = url.origin + url.pathname.replace(/\/$/, "");
    this.#token = token;
  }

  async send({ method, target, headers, body, silenceMs, signal }: Outgoing): Promise<Incoming> {
    // `fetch` would resolve such a segment, and so call another route.
    if (/\/\.\.?(\/|\?|$)/.test(target)) throw failure("invalid_input", "a name or an id cannot be `.` or `..`");
    const stop = new AbortController();
    const abort = () => stop.abort();
    const end = () => {
      signal?.removeEventListener("abort", abort);
      this.#running.delete(stop);
    };
    signal?.addEventListener("abort", abort);
    this.#running.add(stop);

    async function timed<T>(step: Promise<T>): Promise<T> {
      const timer = silenceMs && setTimeout(() => stop.abort(new Error("the server is silent")), silenceMs);
      return step.finally(() => clearTimeout(timer));
    }

    let response: Response;
    try {
      const authorized = { ...headers, authorization: `Bearer ${this.#token}` };
      const sent = fetch(this.url + target, {
        method,
        headers: authorized,
        body: await whole(body),
        signal: stop.signal,
      });
      // An upload's progress cannot be seen, so a slow one would pass for silence.
      response = await (body === undefined ? timed(sent) : sent);
    } catch (error) {
      end();
      throw error;
    }

    async function* chunks(): AsyncGenerator<Uint8Array, void> {
      const source = response.body && chunksOf(response.body);
      try {
        while (source) {
          const { done, value } = await timed(source.next());
          if (done) return;
          yield value;
        }
      } finally {
        end();
        await source?.return();
      }
    }

    async function bytes(): Promise<Uint8Array> {
      const parts: Uint8Array[] = [];
      for await (const chunk of chunks()) parts.push(chunk);
      return new Uint8Array(await new Blob(parts).arrayBuffer());
    }

    return { status: response.status, retryAfter: response.headers.get("retry-after") ?? undefined, chunks, bytes };
  }

  close(): Promise<void> {
    for (const request of this.#running) request.abort();
    return Promise.resolve();
  }
}

export const platform: Platform = {
  connect: (url, token) => new FetchConnection(url, token),
  startPrivate() {
    return Promise.reject(failure("unsupported", "only Node can open a private store: give a server's http(s):// URL"));
  },
  defaultToken: () => undefined,
  absolutePath: (path) => path,
  toBytes: (bytes) => bytes,
};
