import { isBlob, isStream, toBody } from "../../http/content.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { editFields, withMimeType } from "../fields.js";
import { StagedTransaction } from "../staged-transaction.js";
import { Transaction } from "../transaction.js";
import { ReadingMethods } from "./reading.js";

/** The methods of a workspace that change files. */
export class ChangingMethods extends ReadingMethods {
  /** Creates or replaces a file, and its parents. A stream is sent once, with no retry. */
  write(path: string, content: o.FileContent | o.StreamedContent, options: o.WriteOptions = {}): Promise<t.Step> {
    return this.#upload("write", path, content, withMimeType(options, content));
  }

  /** Adds to the end of a file, which is created if need be. */
  append(path: string, content: o.FileContent | o.StreamedContent, options: o.WriteOptions = {}): Promise<t.Step> {
    return this.#upload("append", path, content, options);
  }

  /** Replaces text atomically, so that parallel edits of one file all survive. */
  edit(path: string, find: string, replace: string, options?: o.EditOptions): Promise<t.Step> {
    return this.handle.call("edit", { body: editFields(path, find, replace, options) });
  }

  /** Makes several replacements in one file, in order: all of them or none. */
  editMany(
    path: string,
    edits: readonly o.Replacement[],
    options?: Pick<o.EditOptions, "ifVersion" | "encoding">,
  ): Promise<t.Step> {
    return this.handle.call("edit", { body: { ...options, path, edits } });
  }

  /** Moves a file or directory. */
  rename(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.handle.call("rename", { body: { ...options, from, to } });
  }

  /** Copies a file or directory. */
  copy(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.handle.call("copy", { body: { ...options, from, to } });
  }

  /** Deletes a file or an empty directory; with `recursive`, a full one too. */
  delete(path: string, options?: { recursive?: boolean }): Promise<t.Step> {
    return this.handle.call("delete", { item: path, query: options });
  }

  /** Creates a directory and its parents. */
  mkdir(path: string): Promise<t.Step> {
    return this.handle.call("mkdir", { body: { path } });
  }

  /** Updates an existing path's time. */
  touch(path: string): Promise<t.Step> {
    return this.handle.call("touch", { body: { path } });
  }

  /** Marks a file as a final artifact. `read` with `final` gives this version, whatever is written later. */
  finalize(path: string, options?: { kind?: string }): Promise<t.Step> {
    return this.handle.call("finalize", { body: { ...options, path } });
  }

  /** Gives `search` a text that is not a file. */
  index(path: string, text: string, options?: { metadata?: t.JsonObject }): Promise<t.Step> {
    return this.handle.call("index", { body: { ...options, path, text } });
  }

  /** As without the option, but the transaction's reads see its own changes. */
  transaction(build: (transaction: StagedTransaction) => unknown, options: { readOwnWrites: true }): Promise<t.Step>;
  /** Commits what `build` gathers as one step. If it throws, nothing is committed. */
  transaction(build: (transaction: Transaction) => unknown): Promise<t.Step>;
  async transaction(build: (transaction: StagedTransaction) => unknown, options?: { readOwnWrites?: boolean }) {
    const transaction = new (options?.readOwnWrites ? StagedTransaction : Transaction)(this.handle);
    await build(transaction as StagedTransaction);
    return transaction.commit();
  }

  async #upload(operation: "write" | "append", path: string, given: o.FileContent | o.StreamedContent, query: object) {
    const content = toBody(given, path);
    return this.handle.call(operation, { item: path, query, content, slow: isStream(content) || isBlob(content) });
  }
}
