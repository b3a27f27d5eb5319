import type { Connection } from "../http/connection.js";
import { toText } from "../http/content.js";
import { collect } from "../http/pages.js";
import { toRequest, type Arguments } from "../http/request.js";
import { asBytes, asChunks, Transport } from "../http/transport.js";
import type * as t from "../models.js";
import type * as o from "../options.js";
import { Handle } from "../workspace/handle.js";
import { Workspace } from "../workspace/workspace.js";
import { ScopeWatch } from "./scope-watch.js";

/**
 * Holds namespaces. It keeps no process alive, so closing it is optional. A `scope` is a namespace
 * or a prefix such as `user/42/*`, and where it is optional its default is the token's.
 */
export class Store {
  readonly #transport: Transport;
  readonly #enable: readonly string[] | undefined;

  /** @internal */
  constructor(connection: Connection, enable?: readonly string[]) {
    this.#transport = new Transport(connection);
    this.#enable = enable;
  }

  /** A handle on a namespace, which exists from its first change. */
  workspace(namespace = "default", { actor, turn }: { actor?: string; turn?: string } = {}): Workspace {
    return new Workspace(new Handle(this.#transport, { enable: this.#enable, namespace, actor, turn }));
  }

  /** The names of the namespaces that the token reaches. */
  namespaces({ prefix, ...part }: o.PageOptions & { prefix?: string } = {}): Promise<string[]> {
    return collect(part, async (page) => {
      const { namespaces, cursor } = await this.#transport.call("namespaces", { query: { ...page, prefix } });
      return [namespaces, cursor];
    });
  }

  /** Each namespace's size and age, and for a fork its source and whether it is merged. */
  describeNamespaces({ prefix, ...part }: o.PageOptions & { prefix?: string } = {}): Promise<t.NamespaceInfo[]> {
    return collect(part, async (page) => {
      const { details = [], cursor } = await this.#transport.call("namespaces", {
        query: { ...page, prefix, long: true },
      });
      return [details, cursor];
    });
  }

  /** Namespaces by a part of their names, or one namespace's forks. The most recently changed come first. */
  activity(query?: o.RangeOptions & { contains?: string; forkOf?: string }): Promise<t.Activities> {
    return this.#transport.call("activity", { query });
  }

  /** Resolves once the watch is in place. What happens while a connection is lost is not given later. */
  watch({ scope, signal }: { scope?: string; signal?: AbortSignal } = {}): Promise<ScopeWatch> {
    const connect = (given: Arguments) =>
      this.#transport.send(toRequest("scopeEvents", { ...given, query: { scope } }), asChunks);
    return ScopeWatch.start({ connect, isClosed: () => this.#transport.closed }, signal);
  }

  /** The tool calls that wait for a reviewer, in all namespaces, oldest first. */
  async approvals(): Promise<t.Approval[]> {
    return (await this.#transport.call("allApprovals")).approvals;
  }

  /** The text to add to a user's turn, so that the model opens its attachments. It is empty if all are shown as images. */
  async attachmentNote(
    attachments: readonly { name: string; path: string; shownAsImage?: boolean }[],
  ): Promise<string> {
    return (await this.#transport.call("attachmentNote", { body: { attachments } })).text;
  }

  /** Describes the token that this store was opened with. */
  token(): Promise<t.TokenInfo> {
    return this.#transport.call("token");
  }

  /** The valid tokens within a scope, oldest first. It needs an admin's token, as do the next two. */
  async tokens(query?: { scope?: string }): Promise<t.TokenInfo[]> {
    return (await this.#transport.call("tokens", { query })).tokens;
  }

  /** Makes a token. Its secret cannot be shown again. */
  createToken(scope: string, options?: o.TokenOptions): Promise<t.NewToken> {
    return this.#transport.call("createToken", { body: { ...options, scope } });
  }

  /** Ends a token, its links and the tokens that it made. */
  async revokeToken(id: string): Promise<void> {
    await this.#transport.call("revokeToken", { item: id });
  }

  /** A scope's stored settings. */
  settings(query?: { scope?: string }): Promise<t.ScopeSettings> {
    return this.#transport.call("settings", { query });
  }

  /** Sets some of a scope's settings, and `null` unsets one. It needs an admin's token. */
  updateSettings(changes: o.SettingsChange, query?: { scope?: string }): Promise<t.ScopeSettings> {
    return this.#transport.call("updateSettings", { query, verbatim: changes });
  }

  /** Replaces all of a scope's settings. It needs an admin's token. */
  replaceSettings(settings: o.SettingsChange, query?: { scope?: string }): Promise<t.ScopeSettings> {
    return this.#transport.call("replaceSettings", { query, verbatim: settings });
  }

  /** A scope's size, beside its quota. */
  usage(query?: { scope?: string }): Promise<t.ScopeUsage> {
    return this.#transport.call("scopeUsage", { query, slow: true });
  }

  /** What takes the space. It reads all content, and needs a token with the scope `*`. */
  diskUsage(query?: { prefix?: string; limit?: number }): Promise<t.DiskUsage> {
    return this.#transport.call("diskUsage", { query, slow: true });
  }

  /** Erases a scope's namespaces, tokens and settings, for good. It needs an admin's token. */
  erase(scope: string, query?: { dryRun?: boolean }): Promise<t.Erasure> {
    return this.#transport.call("erase", { query, body: { scope }, slow: true });
  }

  /** Lets an erased scope be used again. */
  async reopen(scope: string): Promise<void> {
    await this.#transport.call("reopen", { body: { scope } });
  }

  /** Gives back the space of discarded content. With `retention`, it first applies all retention. */
  gc({ dryRun, ...body }: { retention?: boolean; dryRun?: boolean } = {}): Promise<t.GcReport> {
    return this.#transport.call("gc", { query: { dryRun }, body, slow: true });
  }

  /** The server's counts, times and sizes, in Prometheus's format. */
  async metrics(): Promise<string> {
    return toText(await this.#transport.send(toRequest("metrics"), asBytes));
  }

  /** Ends requests, watches and the private server, if there is one. */
  close(): Promise<void> {
    return this.#transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
