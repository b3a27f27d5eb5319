import { NotFoundError } from "../errors.js";
import { isBlob, isStream, toBase64, toBody } from "../http/content.js";
import { failure } from "../http/failure.js";
import type { Bytes, Step } from "../models.js";
import type { EditOptions, FileContent, Replacement, WriteOptions } from "../options.js";
import { editFields, withMimeType } from "./fields.js";
import type { Handle } from "./handle.js";

/** An operation of a batch. A `Blob` is read only when its operation is sent. */
type Pending = object | (() => Promise<object>);

/** @internal */
export function resolved(pending: readonly Pending[]): Promise<object[]> {
  return Promise.all(pending.map((operation) => (typeof operation === "function" ? operation() : operation)));
}

function withContent(fields: { path: string; op: string }, content: FileContent): Pending {
  const body = toBody(content, fields.path);
  if (isStream(body))
    throw failure("invalid_input", "a transaction takes no stream: give bytes or a Blob", [fields.path]);
  if (isBlob(body)) return async () => ({ ...fields, base64: toBase64(new Uint8Array(await body.arrayBuffer())) });
  return typeof body === "string" ? { ...fields, text: body } : { ...fields, base64: toBase64(body) };
}

/**
 * Changes that are committed as one step, or not at all. Reads do not see these changes. The
 * commit fails with a `ConflictError` if a file that was read has changed since.
 */
export class Transaction {
  /** @internal */
  protected readonly handle: Handle;
  /** @internal */
  protected readonly operations: Pending[] = [];
  readonly #requirements: object[] = [];
  #finished = false;

  /** @internal */
  constructor(handle: Handle) {
    this.handle = handle;
  }

  /** Reads a file as it is stored, and commits only if it stays so. */
  async read(path: string): Promise<Bytes> {
    await this.#require(path);
    return this.handle.bytes("read", { item: path });
  }

  /** Reads a file's text as it is stored, and commits only if it stays so. */
  async readText(path: string): Promise<string> {
    await this.#require(path);
    return (await this.handle.call("text", { query: { path, documents: this.handle.settings.documents } })).text;
  }

  /** Whether a path is there. It commits only if a file there stays as it is, or absent. */
  exists(path: string): Promise<boolean> {
    return this.#require(path);
  }

  /** Creates or replaces a file. */
  write(path: string, content: FileContent, options: WriteOptions = {}): void {
    this.add(withContent({ ...withMimeType(options, content), op: "write", path }, content));
  }

  /** Adds to the end of a file, which is created if need be. */
  append(path: string, content: FileContent, options: WriteOptions = {}): void {
    this.add(withContent({ ...options, op: "append", path }, content));
  }

  /** Makes several replacements in one file, in order. */
  editMany(path: string, edits: readonly Replacement[], options?: Pick<EditOptions, "ifVersion" | "encoding">): void {
    this.add({ ...options, op: "edit", path, edits });
  }

  /** Replaces text. */
  edit(path: string, find: string, replace: string, options?: EditOptions): void {
    this.add({ op: "edit", ...editFields(path, find, replace, options) });
  }

  /** Moves a file or directory. */
  rename(from: string, to: string, options: { overwrite?: boolean } = {}): void {
    this.add({ ...options, op: "rename", from, to });
  }

  /** Copies a file or directory. */
  copy(from: string, to: string, options: { overwrite?: boolean } = {}): void {
    this.add({ ...options, op: "copy", from, to });
  }

  /** Deletes a file or an empty directory; with `recursive`, a full one too. */
  delete(path: string, options: { recursive?: boolean } = {}): void {
    this.add({ ...options, op: "delete", path });
  }

  /** Creates a directory and its parents. */
  mkdir(path: string): void {
    this.add({ op: "mkdir", path });
  }

  /** Updates an existing path's time. */
  touch(path: string): void {
    this.add({ op: "touch", path });
  }

  /** @internal Requirements come first, since they are about the state before any change. */
  async commit(base?: number): Promise<Step> {
    this.#finished = true;
    return this.handle.call("batch", {
      body: { base, operations: await resolved([...this.#requirements, ...this.operations]) },
    });
  }

  /** @internal */
  protected add(operation: Pending): void {
    if (this.#finished) throw failure("invalid_input", "the transaction has ended: begin another");
    this.operations.push(operation);
  }

  /** Comes before the read, so that a change between the two is a conflict. */
  async #require(path: string): Promise<boolean> {
    try {
      const { version } = await this.handle.call("stat", { query: { path } });
      this.#requirements.push({ op: "require", path, version });
      return true;
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      this.#requirements.push({ op: "require", path, version: 0 });
      return false;
    }
  }
}
