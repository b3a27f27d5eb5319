import type { RequestOptions } from "node:http";
import { urlToHttpOptions } from "node:url";
import { failure } from "./failure.js";

export interface Address {
  connect: RequestOptions;
  /** What a proxy puts before the server's routes. */
  basePath: string;
  token: string;
}

/** Where requests go. It is asked before each attempt, since a private server can be replaced. */
export interface Endpoint {
  readonly secure: boolean;
  address(): Promise<Address>;
  close(): Promise<void>;
}

export function remoteEndpoint(place: string, token: string | undefined): Endpoint {
  if (!URL.canParse(place)) throw failure("invalid_input", "the server's URL is not valid");
  if (!token || !/^[!-~]+$/.test(token)) {
    throw failure(
      "unauthenticated",
      "a server needs a token from `cairn token create`: pass it as `token`, or set CAIRN_TOKEN",
    );
  }
  const url = new URL(place);
  const { hostname, port } = urlToHttpOptions(url);
  const address = { connect: { hostname, port }, basePath: url.pathname.replace(/\/$/, ""), token };
  return {
    secure: url.protocol === "https:",
    address: () => Promise.resolve(address),
    close: () => Promise.resolve(),
  };
}
