import { editFields } from "./edits.js";
import { NotFoundError } from "./errors.js";
import { failure } from "./failure.js";
import type { FileInfo } from "./models.js";
import type { Content, EditOptions, WriteOptions } from "./options.js";

/** The part of a workspace that a transaction reads through. */
interface Reader {
  read(path: string): Promise<Buffer>;
  readText(path: string): Promise<string>;
  stat(path: string): Promise<FileInfo>;
}

function encoded(content: Content) {
  if (typeof content === "string") return { text: content };
  return { base64: Buffer.from(content).toString("base64") };
}

/**
 * Changes that are committed as one step, or not at all. Reads do not see these changes. The
 * commit fails with a `ConflictError` if a file that was read has changed since.
 */
export class Transaction {
  readonly #workspace: Reader;
  readonly #requirements: object[] = [];
  readonly #changes: object[] = [];
  #finished = false;

  /** @internal */
  constructor(workspace: Reader) {
    this.#workspace = workspace;
  }

  /** Reads a file as it is stored, and commits only if it stays so. */
  async read(path: string): Promise<Buffer> {
    await this.#require(path);
    return this.#workspace.read(path);
  }

  /** Reads a file's text as it is stored, and commits only if it stays so. */
  async readText(path: string): Promise<string> {
    await this.#require(path);
    return this.#workspace.readText(path);
  }

  /** Whether a path is there. It commits only if a file there stays as it is, or absent. */
  exists(path: string): Promise<boolean> {
    return this.#require(path);
  }

  /** Creates or replaces a file. */
  write(path: string, content: Content, options: WriteOptions = {}): void {
    this.#add({ ...options, op: "write", path, ...encoded(content) });
  }

  /** Adds to the end of a file, which is created if need be. */
  append(path: string, content: Content, options: WriteOptions = {}): void {
    this.#add({ ...options, op: "append", path, ...encoded(content) });
  }

  /** Replaces text. */
  edit(path: string, find: string, replace: string, options?: EditOptions): void {
    this.#add({ op: "edit", ...editFields(path, find, replace, options) });
  }

  /** Moves a file or directory. */
  rename(from: string, to: string, options: { overwrite?: boolean } = {}): void {
    this.#add({ ...options, op: "rename", from, to });
  }

  /** Copies a file or directory. */
  copy(from: string, to: string, options: { overwrite?: boolean } = {}): void {
    this.#add({ ...options, op: "copy", from, to });
  }

  /** Deletes a file or an empty directory; with `recursive`, a full one too. */
  delete(path: string, options: { recursive?: boolean } = {}): void {
    this.#add({ ...options, op: "delete", path });
  }

  /** Creates a directory and its parents. */
  mkdir(path: string): void {
    this.#add({ op: "mkdir", path });
  }

  /** Updates an existing path's time. */
  touch(path: string): void {
    this.#add({ op: "touch", path });
  }

  /** @internal Requirements come first, since they are about the state before any change. */
  finish(): object[] {
    this.#finished = true;
    return [...this.#requirements, ...this.#changes];
  }

  #add(change: object): void {
    if (this.#finished) throw failure("invalid_input", "the transaction has ended: begin another");
    this.#changes.push(change);
  }

  /** Comes before the read, so that a change between the two is a conflict. */
  async #require(path: string): Promise<boolean> {
    try {
      const file = await this.#workspace.stat(path);
      this.#requirements.push({ op: "require", path, version: file.version });
      return true;
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      this.#requirements.push({ op: "require", path, version: 0 });
      return false;
    }
  }
}
