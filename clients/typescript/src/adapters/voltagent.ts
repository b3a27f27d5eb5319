import { posix } from "node:path";
import type * as volt from "@voltagent/core";
import { AlreadyExistsError, CairnError } from "../errors.js";
import { ifPresent } from "../workspace/lookup.js";
import type { FileInfo } from "../models.js";
import type { Workspace } from "../workspace/workspace.js";
import { lastUserMessage, Turns } from "./turns.js";

// These three are what VoltAgent's own backends use.
const PAGE_LINES = 2000;
const LINE_CHARS = 10_000;
const GREP_MATCHES = 5000;

/** Chooses the files for one call, by `operationContext.userId` or `.conversationId`, say. */
export type Resolver = (context: volt.FilesystemBackendContext) => Workspace | Promise<Workspace>;

/**
 * The backend for VoltAgent's `new Workspace({ filesystem: { backend } })`. It obeys policy. A change's
 * turn is the id of the user's message or, if that has none, of the operation.
 */
export function cairnBackend(
  source: Workspace | Resolver,
): (context: volt.FilesystemBackendContext) => Required<volt.FilesystemBackend> {
  const turns = new Turns();
  return (context) =>
    new CairnBackend(async () => {
      const files = typeof source === "function" ? await source(context) : source;
      const { operationId, input = [] } = context.operationContext ?? {};
      const { id = operationId, prompt } = lastUserMessage(
        Array.isArray(input) ? input : [{ role: "user", content: input }],
      );
      return files.forModel(id ? turns.get(files.namespace, id, prompt) : undefined);
    });
}

class CairnBackend implements Required<volt.FilesystemBackend> {
  readonly #open: () => Promise<Workspace>;

  constructor(open: () => Promise<Workspace>) {
    this.#open = open;
  }

  async lsInfo(path: string): Promise<volt.FileInfo[]> {
    const files = await this.#open();
    return (await ifPresent(files.list(path)))?.map(describe) ?? [];
  }

  async globInfo(pattern: string, path?: string): Promise<volt.FileInfo[]> {
    const files = await this.#open();
    return (await ifPresent(files.glob(pattern, { path, anchored: true })))?.map(describe) ?? [];
  }

  async stat(path: string): Promise<volt.FileInfo | null> {
    const file = await ifPresent((await this.#open()).stat(path));
    return file ? describe(file) : null;
  }

  async exists(path: string): Promise<boolean> {
    return (await this.#open()).exists(path);
  }

  async read(path: string, offset = 0, limit = PAGE_LINES): Promise<string> {
    if (![offset, limit].every((count) => Number.isSafeInteger(count) && count >= 0)) {
      return "Error: offset and limit must be whole numbers, 0 or more";
    }
    const files = await this.#open();
    try {
      const { text, totalLines, encoding } = await files.readLines(path, { offset, limit });
      if (totalLines === 0) return "System reminder: File exists but has empty contents";
      if (offset >= totalLines) return `Error: Line offset ${offset} exceeds file length (${totalLines} lines)`;
      const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
      const rows = lines.flatMap((line, index) => numbered(line, offset + index + 1));
      if (encoding && encoding !== "UTF-8") rows.push(`[The file was read as ${encoding}.]`);
      return text && rows.join("\n");
    } catch (error) {
      return refusal(error, {
        not_found: `Error: File '${path}' not found`,
        is_a_directory: `Error: '${path}' is a directory`,
      });
    }
  }

  async readRaw(path: string): Promise<volt.FileData> {
    const { text, file } = await (await this.#open()).readLines(path);
    return { content: text.split("\n"), created_at: file.created, modified_at: file.modified };
  }

  async grepRaw(pattern: string, path?: string | null, glob?: string | null): Promise<volt.GrepMatch[] | string> {
    const files = await this.#open();
    // The slash anchors the glob: VoltAgent's `*.ts` matches at the top level only.
    const anchored = glob ? glob.replace(/^!?/, "$&/") : undefined;
    try {
      const found = await ifPresent(files.grep(pattern, { path: path ?? "/", glob: anchored, limit: GREP_MATCHES }));
      return (found?.matches ?? []).map(({ path, line, location, text }) => ({
        path,
        line,
        text: location ? `[${location}] ${text}` : text,
      }));
    } catch (error) {
      return refusal(error);
    }
  }

  write(path: string, content: string, options?: { overwrite?: boolean }): Promise<volt.WriteResult> {
    return this.#change(async (files) => {
      try {
        await files.write(path, content, { ifVersion: options?.overwrite ? undefined : 0 });
        return { path };
      } catch (error) {
        if (!(error instanceof AlreadyExistsError)) throw error;
        return { error: `Cannot write to ${path} because it already exists. Edit it, or set overwrite=true.` };
      }
    });
  }

  edit(path: string, find: string, replace: string, all = false): Promise<volt.EditResult> {
    return this.#change(async (files) => {
      const { replacements } = await files.edit(path, find, replace, { all });
      return { path, occurrences: replacements };
    });
  }

  delete(path: string, options?: { recursive?: boolean }): Promise<volt.WorkspaceDeleteResult> {
    return this.#change(async (files) => {
      await files.delete(path, { recursive: options?.recursive });
      return { path };
    });
  }

  mkdir(path: string, recursive = true): Promise<volt.WorkspaceMkdirResult> {
    return this.#change(async (files) => {
      const parent = posix.dirname(path);
      if (!recursive && !(await files.exists(parent))) {
        return { error: `Parent directory '${parent}' does not exist. Use recursive=true to create it.` };
      }
      const { file } = await files.mkdir(path);
      return { path: file ? describe(file).path : path };
    });
  }

  rmdir(path: string, recursive = false): Promise<volt.WorkspaceRmdirResult> {
    return this.#change(async (files) => {
      const directory = await files.stat(path, { follow: false });
      if (directory.kind !== "directory") return { error: `Error: '${path}' is not a directory` };
      await files.delete(path, { recursive });
      return { path: describe(directory).path };
    });
  }

  async #change<T>(change: (files: Workspace) => Promise<T>): Promise<T | { error: string }> {
    const files = await this.#open();
    return change(files).catch((error: unknown) => ({ error: refusal(error) }));
  }
}

/** VoltAgent hands failures to the model as text. */
function refusal(error: unknown, byKind: Record<string, string> = {}): string {
  if (!(error instanceof CairnError)) throw error;
  return byKind[error.kind] ?? `Error: ${error.message}`;
}

function describe({ path, kind, size, created, modified }: FileInfo): volt.FileInfo {
  const is_dir = kind === "directory";
  return { path: is_dir ? posix.join(path, "/") : path, is_dir, size, created_at: created, modified_at: modified };
}

/** A long line goes on in rows labelled `7.1`, `7.2` and so on. */
function numbered(line: string, number: number): string[] {
  return Array.from({ length: Math.ceil(line.length / LINE_CHARS) || 1 }, (_, part) => {
    const label = part === 0 ? `${number}` : `${number}.${part}`;
    return `${label.padStart(6)}\t${line.slice(part * LINE_CHARS, (part + 1) * LINE_CHARS)}`;
  });
}
