import { privateEndpoint } from "./child.js";
import { remoteEndpoint, type Endpoint } from "./endpoint.js";
import { failure } from "./failure.js";
import type { DiskUsage, NamespaceInfo } from "./models.js";
import { Transport } from "./transport.js";
import { Workspace } from "./workspace.js";

/** For `open`. */
export interface OpenOptions {
  /** For a server. The default is the variable CAIRN_TOKEN. */
  token?: string;
  /** For a directory or database: a configuration file with policy, quota and tools. */
  config?: string;
}

/** Holds namespaces. It keeps no process alive, so closing it is optional. */
export class Store {
  readonly #transport: Transport;
  readonly #enable: readonly string[] | undefined;

  /** @internal */
  constructor(endpoint: Endpoint, enable?: readonly string[]) {
    this.#transport = new Transport(endpoint);
    this.#enable = enable;
  }

  /** A handle on a namespace, which exists from its first change. */
  workspace(namespace = "default", { actor, turn }: { actor?: string; turn?: string } = {}): Workspace {
    return new Workspace({ transport: this.#transport, enable: this.#enable, namespace, actor, turn });
  }

  /** The names of the namespaces that the token reaches. */
  async namespaces({ prefix }: { prefix?: string } = {}): Promise<string[]> {
    type Page = { namespaces: string[]; cursor: string | null };
    const all: string[] = [];
    let after: string | null = null;
    do {
      const query = { prefix, after };
      const page: Page = await this.#transport.json({ method: "GET", route: "/v1/namespaces", query });
      all.push(...page.namespaces);
      after = page.cursor;
    } while (after);
    return all;
  }

  /** Each namespace's size and age, and for a fork its source and whether it is merged. */
  async describeNamespaces({ prefix }: { prefix?: string } = {}): Promise<NamespaceInfo[]> {
    type Page = { details: NamespaceInfo[]; cursor: string | null };
    const all: NamespaceInfo[] = [];
    let after: string | null = null;
    do {
      const query = { prefix, after, long: true };
      const page: Page = await this.#transport.json({ method: "GET", route: "/v1/namespaces", query });
      all.push(...page.details);
      after = page.cursor;
    } while (after);
    return all;
  }

  /** What takes the space. It reads all content, and needs a token with the scope `*`. */
  diskUsage({ prefix }: { prefix?: string } = {}): Promise<DiskUsage> {
    return this.#transport.json({ method: "GET", route: "/v1/du", query: { prefix }, slow: true });
  }

  /** Ends requests, watches and the private server, if there is one. */
  close(): Promise<void> {
    return this.#transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/**
 * Opens a server's `http(s)://` URL, a directory, or a `postgres://` URL. For the last two it
 * starts a private `cairn` server that ends with this process.
 */
export async function open(place: string, { token, config }: OpenOptions = {}): Promise<Store> {
  if (!place) throw failure("invalid_input", "give a directory or a URL to open");
  if (/^https?:\/\//i.test(place)) {
    if (config !== undefined) {
      throw failure("invalid_input", "a server has its own configuration: leave out `config`");
    }
    return new Store(remoteEndpoint(place, token ?? process.env.CAIRN_TOKEN));
  }
  if (token) throw failure("invalid_input", "a token is for an http:// or https:// URL: leave it out");
  const endpoint = privateEndpoint(place, config);
  await endpoint.address();
  // The private server allows commands for `exec`. A model gets that tool only on request.
  return new Store(endpoint, config === undefined ? [] : undefined);
}
