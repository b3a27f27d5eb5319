import { platform } from "#platform";
import type { Peeked } from "../generated/schemas.js";
import { fromBase64 } from "../http/content.js";
import { failure, failureOf } from "../http/failure.js";
import { collect } from "../http/pages.js";
import type { Bytes, FileInfo, GrepResult, Step } from "../models.js";
import type { GrepOptions } from "../options.js";
import { ifPresent } from "./lookup.js";
import { resolved, Transaction } from "./transaction.js";

/**
 * A transaction whose reads see its own changes, on top of the state at its first read. The commit
 * fails with a `ConflictError` if anything that it read or changed has changed since.
 */
export class StagedTransaction extends Transaction {
  #base: number | undefined;
  /** Reads take turns, so that all start from the state that the first one found. */
  #lastRead: Promise<unknown> = Promise.resolve();

  /** A file's bytes, up to 32 MiB. */
  override async read(path: string): Promise<Bytes> {
    return platform.toBytes(fromBase64(await this.#peek("base64", { op: "read", path }))) as Bytes;
  }

  /** A file's text. */
  override readText(path: string): Promise<string> {
    return this.#peek("text", { op: "text", path });
  }

  /** Whether a file or directory is there. */
  override async exists(path: string): Promise<boolean> {
    return (await ifPresent(this.stat(path))) !== undefined;
  }

  /** Describes a path. */
  stat(path: string): Promise<FileInfo> {
    return this.#peek("file", { op: "stat", path });
  }

  /** A directory's entries. */
  list(path = "/", options?: { recursive?: boolean; after?: string }): Promise<FileInfo[]> {
    return this.#entries({ ...options, op: "list", path });
  }

  /** The files under `path` that match. */
  glob(pattern: string, options?: { path?: string; after?: string }): Promise<FileInfo[]> {
    return this.#entries({ ...options, op: "glob", pattern });
  }

  /** Lines that match a regular expression. */
  grep(pattern: string, options?: Pick<GrepOptions, "path" | "glob" | "literal" | "ignoreCase">): Promise<GrepResult> {
    return this.#peek("matches", { ...options, op: "grep", pattern });
  }

  /** @internal */
  override async commit(): Promise<Step> {
    await this.#lastRead;
    return super.commit(this.#base);
  }

  #entries(read: { op: string; path?: string; pattern?: string; after?: string }): Promise<FileInfo[]> {
    return collect(read, async ({ after }) => {
      const { entries, cursor } = await this.#peek("listing", { ...read, after });
      return [entries, cursor];
    });
  }

  async #peek<F extends keyof Peeked>(field: F, read: object): Promise<NonNullable<Peeked[F]>> {
    const earlier = [...this.operations];
    this.add({ op: "seen", read });
    const answer = this.#lastRead.then(async () => {
      const body = { base: this.#base, operations: await resolved(earlier), read };
      const peeked = await this.handle.call("peek", { body });
      this.#base = peeked.base;
      return peeked;
    });
    this.#lastRead = answer.catch(() => undefined);
    const peeked = await answer;
    if (peeked.error) throw failureOf(peeked.error);
    const value = peeked[field];
    if (value === undefined || value === null) throw failure("unavailable", `the server's answer lacks \`${field}\``);
    return value;
  }
}
