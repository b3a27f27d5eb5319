// The little that the client needs of HTTP, which each platform provides in its own way.
import type { Body } from "./content.js";

/** One attempt at a request. */
export interface Outgoing {
  method: string;
  /** The path and the query. */
  target: string;
  headers: Record<string, string>;
  body?: Body;
  /** It may take any time, and must not hold up quick requests. */
  slow: boolean;
  /** How long the server may send nothing. */
  silenceMs?: number;
  signal?: AbortSignal;
}

/** A response that has begun. Its body must be read, in one of the two ways. */
export interface Incoming {
  status: number;
  retryAfter: string | undefined;
  chunks(): AsyncIterable<Uint8Array>;
  bytes(): Promise<Uint8Array>;
}

export interface Connection {
  /** The server's address. A private server has none. */
  readonly url: string | undefined;
  send(outgoing: Outgoing): Promise<Incoming>;
  /** Ends all requests, and a private server. */
  close(): Promise<void>;
}

/** How a private server is started. */
export interface PrivateOptions {
  config?: string;
  network?: boolean;
}

export interface Platform {
  connect(url: URL, token: string): Connection;
  startPrivate(place: string, options: PrivateOptions): Promise<Connection>;
  defaultToken(): string | undefined;
  /** A directory of this machine, as the server needs it. */
  absolutePath(path: string): string;
  /** The same bytes, as a `Buffer` where there is such a thing. */
  toBytes(bytes: Uint8Array): Uint8Array;
}

/** A failure of the caller's own stream, which reaches them as it is. */
export class SourceFailure extends Error {}
