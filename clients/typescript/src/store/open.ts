import { platform } from "#platform";
import { failure } from "../http/failure.js";
import { Store } from "./store.js";

/** For `open`. */
export interface OpenOptions {
  /** For a server. The default is the variable CAIRN_TOKEN. */
  token?: string;
  /** For a private store: a configuration file with policy, quota and tools. */
  config?: string;
  /** For a private store: lets commands reach the network. */
  network?: boolean;
}

function connect(place: string, token: string | undefined): Store {
  let url: URL;
  try {
    url = new URL(place);
  } catch {
    throw failure("invalid_input", "the server's URL is not valid");
  }
  if (!token || !/^[!-~]+$/.test(token)) {
    throw failure(
      "unauthenticated",
      "a server needs a token from `cairn token create`: pass it as `token`, or set CAIRN_TOKEN",
    );
  }
  return new Store(platform.connect(url, token));
}

/**
 * Opens a server's `http(s)://` URL, or a private store: a directory, a `postgres://` URL or
 * `memory://`. For a private store it starts a `cairn` server that ends with this process.
 */
export async function open(place: string, { token, config, network }: OpenOptions = {}): Promise<Store> {
  if (!place) throw failure("invalid_input", "give a directory or a URL to open");
  if (/^https?:\/\//i.test(place)) {
    if (config !== undefined || network !== undefined) {
      throw failure("invalid_input", "a server has its own configuration: leave out `config` and `network`");
    }
    return connect(place, token ?? platform.defaultToken());
  }
  if (token) {
    throw failure("invalid_input", "a token is for a server: start its URL with http:// or https://, or give no token");
  }
  // The private server allows commands for `exec`. A model gets that tool only on request.
  return new Store(await platform.startPrivate(place, { config, network }), config === undefined ? [] : undefined);
}
