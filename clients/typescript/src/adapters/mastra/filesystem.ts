import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import * as mastra from "@mastra/core/workspace";
import { AlreadyExistsError, CairnError, ConflictError } from "../../errors.js";
import { ifPresent } from "../../workspace/lookup.js";
import type { Turn } from "../../workspace/handle.js";
import type { Transaction } from "../../workspace/transaction.js";
import type { Workspace } from "../../workspace/workspace.js";
import { grep, readdir, walk } from "./find.js";
import { CairnSandbox } from "./sandbox.js";

/** A namespace, or the sandbox that has one. */
export type Files = Workspace | CairnSandbox;

/** Mastra's errors, which it tells apart with `instanceof`, by the kind of Cairn's. */
type Translation = Record<string, (path: string) => Error>;

const FOR_FILE: Translation = {
  not_found: (path) => new mastra.FileNotFoundError(path),
  already_exists: (path) => new mastra.FileExistsError(path),
  is_a_directory: (path) => new mastra.IsDirectoryError(path),
  not_a_directory: (path) => new mastra.NotDirectoryError(path),
  directory_not_empty: (path) => new mastra.DirectoryNotEmptyError(path),
};
const FOR_DIRECTORY: Translation = { ...FOR_FILE, not_found: (path) => new mastra.DirectoryNotFoundError(path) };

/** A namespace as Mastra's filesystem, under policy. `cairnWorkspace` adds atomic editing tools and turns to it. */
export class CairnFilesystem implements mastra.WorkspaceFilesystem {
  readonly id = `cairn-${randomUUID()}`;
  readonly name = "CairnFilesystem";
  readonly provider = "cairn";
  status: mastra.ProviderStatus = "ready";
  /** Mastra then leaves out the tools that write. */
  readonly readOnly: boolean;
  readonly #source: Files;

  constructor(files: Files) {
    this.#source = files;
    this.readOnly = !(files instanceof CairnSandbox) && files.handle.settings.policy?.readOnly === true;
  }

  /** @internal The handle for a model's calls. */
  async files(turn?: (namespace: string) => Turn): Promise<Workspace> {
    const files = this.#source instanceof CairnSandbox ? await this.#source.files() : this.#source;
    return files.forModel(turn?.(files.namespace));
  }

  getInstructions(): string {
    return "Files are durable and versioned. Paths are relative to the workspace root, `/`.";
  }

  readFile(path: string, options?: mastra.ReadOptions): Promise<string | Buffer> {
    return this.#with("readFile", path, FOR_FILE, async (files) => {
      if (files.handle.settings.documents && /^utf-?8$/i.test(options?.encoding ?? "")) return files.readText(path);
      const content = await files.read(path);
      return options?.encoding ? content.toString(options.encoding) : content;
    });
  }

  writeFile(path: string, content: mastra.FileContent, options: mastra.WriteOptions = {}): Promise<void> {
    const { recursive, overwrite, mimeType, expectedMtime } = options;
    return this.#with("writeFile", path, FOR_FILE, async (files) => {
      if (recursive === false) await this.#requireDirectory(posix.dirname(path));
      const seen = expectedMtime && (await ifPresent(files.stat(path)));
      if (seen && Date.parse(seen.modified) !== expectedMtime.getTime()) {
        throw new mastra.StaleFileError(path, expectedMtime, new Date(seen.modified));
      }
      const expectedVersion = expectedMtime && (seen?.version ?? 0);
      try {
        await files.write(path, content, { mimeType, ifVersion: overwrite === false ? 0 : expectedVersion });
      } catch (error) {
        const isOvertaken = error instanceof ConflictError || error instanceof AlreadyExistsError;
        if (!isOvertaken || !expectedMtime || overwrite === false) throw error;
        throw new mastra.StaleFileError(path, expectedMtime, (await this.stat(path)).modifiedAt);
      }
    });
  }

  /** @internal */
  async commit(transaction: Transaction, path: string): Promise<void> {
    await this.#with("writeFile", path, FOR_FILE, () => transaction.commit());
  }

  /** @internal Replaces text in one atomic step, and returns the number of replacements. */
  async editFile(path: string, find: string, replace: string, all?: boolean): Promise<number> {
    const step = await this.#with("editFile", path, FOR_FILE, (files) => files.edit(path, find, replace, { all }));
    return step.replacements;
  }

  async appendFile(path: string, content: mastra.FileContent): Promise<void> {
    await this.#with("appendFile", path, FOR_FILE, (files) => files.append(path, content));
  }

  deleteFile(path: string, options?: mastra.RemoveOptions): Promise<void> {
    return this.#with("deleteFile", path, FOR_FILE, async (files) => {
      const found = files.stat(path, { follow: false });
      const file = await (options?.force ? ifPresent(found) : found);
      if (file?.kind === "directory") throw new mastra.IsDirectoryError(path);
      if (file) await files.delete(path);
    });
  }

  copyFile(from: string, to: string, options: mastra.CopyOptions = {}): Promise<void> {
    const { recursive, overwrite = true } = options;
    return this.#with("copyFile", from, towards(to), async (files) => {
      const source = await files.stat(from);
      if (source.kind === "directory" && !recursive) throw new mastra.IsDirectoryError(from);
      const target = source.kind === "directory" ? await ifPresent(files.stat(to)) : undefined;
      if (target?.kind === "directory") await copyInto(files, source.path, target.path, overwrite);
      else await files.copy(from, to, { overwrite });
    });
  }

  async moveFile(from: string, to: string, { overwrite = true }: mastra.CopyOptions = {}): Promise<void> {
    await this.#with("moveFile", from, towards(to), (files) => files.rename(from, to, { overwrite }));
  }

  mkdir(path: string, options?: { recursive?: boolean }): Promise<void> {
    return this.#with("mkdir", path, FOR_DIRECTORY, async (files) => {
      if (options?.recursive === false) await this.#requireDirectory(posix.dirname(path));
      if ((await ifPresent(files.stat(path)))?.kind === "file") throw new mastra.FileExistsError(path);
      await files.mkdir(path);
    });
  }

  rmdir(path: string, options?: mastra.RemoveOptions): Promise<void> {
    return this.#with("rmdir", path, FOR_DIRECTORY, async (files) => {
      if (options?.force && !(await files.exists(path))) return;
      await this.#requireDirectory(path);
      await files.delete(path, { recursive: options?.recursive });
    });
  }

  async readdir(path: string, options: mastra.ListOptions = {}): Promise<mastra.FileEntry[]> {
    const root = await this.#requireDirectory(path);
    return this.#with("readdir", path, FOR_DIRECTORY, (files) => readdir(files, root, options));
  }

  async walk(path: string, options: mastra.WalkOptions = {}): Promise<mastra.WalkEntry[]> {
    const root = await this.#requireDirectory(path);
    return this.#with("walk", path, FOR_DIRECTORY, (files) => walk(files, root, options));
  }

  grep(options: mastra.FilesystemGrepOptions): Promise<mastra.FilesystemGrepResult[]> {
    return this.#with("grep", options.path, FOR_FILE, (files) => grep(files, options));
  }

  exists(path: string): Promise<boolean> {
    return this.#with("exists", path, FOR_FILE, (files) => files.exists(path));
  }

  realpath(path: string): Promise<string> {
    return this.#with("realpath", path, FOR_FILE, (files) => files.realPath(path));
  }

  async stat(path: string): Promise<mastra.FileStat> {
    const file = await this.#with("stat", path, FOR_FILE, (files) => files.stat(path));
    return {
      name: posix.basename(file.path),
      path: file.path.slice(1),
      type: file.kind === "directory" ? "directory" : "file",
      size: file.size,
      createdAt: new Date(file.created),
      modifiedAt: new Date(file.modified),
      mimeType: file.kind === "directory" ? undefined : (file.mimeType ?? mastra.getMimeType(file.path)),
    };
  }

  /** Returns its real path. */
  #requireDirectory(path: string): Promise<string> {
    return this.#with("stat", path, FOR_DIRECTORY, async (files) => {
      const found = await files.stat(path);
      if (found.kind !== "directory") throw new mastra.NotDirectoryError(path);
      return found.path;
    });
  }

  async #with<T>(operation: string, path: string, errors: Translation, work: (files: Workspace) => Promise<T>) {
    const files = await this.files();
    try {
      return await work(files);
    } catch (cause) {
      if (!(cause instanceof CairnError)) throw cause;
      const isDenied = cause.kind === "permission_denied";
      const error = isDenied ? new mastra.PermissionError(path, operation) : errors[cause.kind]?.(path);
      if (!error) throw cause;
      // Only Cairn's message says which rule refused the call.
      if (isDenied) error.message += `: ${cause.message}`;
      throw Object.assign(error, { cause });
    }
  }
}

function towards(target: string): Translation {
  return { ...FOR_FILE, already_exists: () => new mastra.FileExistsError(target) };
}

/** Mastra merges a directory into one that exists. This does so in one step. */
async function copyInto(files: Workspace, from: string, to: string, overwrite: boolean): Promise<void> {
  const taken = new Set((await files.list(to, { recursive: true })).map(({ path }) => path));
  const entries = await files.list(from, { recursive: true });
  await files.transaction((all) => {
    for (const { path, kind } of entries) {
      const target = posix.join(to, posix.relative(from, path));
      if (kind === "directory") all.mkdir(target);
      else if (overwrite || !taken.has(target)) all.copy(path, target, { overwrite });
    }
  });
}
