// From an operation of the OpenAPI document to its request.
import { ROUTES } from "../generated/routes.js";
import type { Body } from "./content.js";
import { encode, toWire } from "./wire.js";

export type Operation = keyof typeof ROUTES;

/** These change nothing, and are posted only because they have a body. */
const POSTED_READS = new Set<string>(["attachmentNote", "createLink", "peek"]);

export const isRead = (operation: Operation) => ROUTES[operation].method === "GET" || POSTED_READS.has(operation);

export const takes = (operation: Operation, parameter: string) =>
  (ROUTES[operation].takes as string[]).includes(parameter);

/** What a caller gives for an operation. */
export interface Arguments {
  namespace?: string;
  /** The last parameter in the route's path: a file's path, a tool's name or an id. */
  item?: string;
  query?: object;
  headers?: Record<string, string>;
  /** A JSON body, in the client's spelling. */
  body?: object;
  /** A JSON body that is sent as it is. */
  verbatim?: unknown;
  content?: Body;
  /** It may take any time, so it has no timeout and does not hold up quick requests. */
  slow?: boolean;
  /** A timeout for a slow request whose server is never silent for long. */
  silenceMs?: number;
  signal?: AbortSignal;
}

export interface Request extends Pick<Arguments, "slow" | "silenceMs" | "signal"> {
  method: string;
  path: string;
  query: object;
  headers: Record<string, string>;
  body?: Body;
  isRead: boolean;
  /** Sending it twice does no more than sending it once. */
  isIdempotent: boolean;
}

/** Keys that start with the time take the least space in the store. */
function idempotencyKey(): string {
  const random = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0"));
  return Date.now().toString(16).padStart(12, "0") + random.join("");
}

function fill(parameter: string, { namespace = "", item = "" }: Arguments): string {
  if (parameter === "namespace") return encode(namespace);
  // A file's whole path is one segment, and never one that a proxy would drop or resolve.
  return encode(parameter === "path" && /^\.{0,2}$/.test(item) ? `/${item}` : item);
}

export function toRequest(operation: Operation, given: Arguments = {}): Request {
  const { method, path, keyed } = ROUTES[operation];
  const { query = {}, body, verbatim = body && toWire(body), content, slow, silenceMs, signal } = given;
  const headers = { ...given.headers };
  if (keyed) headers["idempotency-key"] = idempotencyKey();
  if (verbatim !== undefined) headers["content-type"] = "application/json";
  return {
    method,
    path: path.replace(/\{(\w+)\}/g, (_, parameter: string) => fill(parameter, given)),
    query,
    headers,
    body: verbatim === undefined ? content : JSON.stringify(verbatim),
    isRead: isRead(operation),
    isIdempotent: keyed || isRead(operation),
    slow,
    silenceMs,
    signal,
  };
}
