import { posix } from "node:path";
import { NotFoundError } from "../../errors.js";
import { failure } from "../../http/failure.js";
import type { ExecResult } from "../../models.js";
import type { Workspace } from "../../workspace/workspace.js";
import type { BackendContext, ExecBackend, FilesystemBackend, Resolver } from "./types.js";

const MAX_FILE_BYTES = 262_144;
const TIMEOUT_MS = 30_000;
/** A shell reports a command that a signal ended as this plus the signal's number. */
const SIGNAL_EXIT_BASE = 128;

/** Dawn's path as one in the workspace, or `undefined` if it lies outside Dawn's root. */
function withinRoot(path: string, { workspaceRoot }: BackendContext): string | undefined {
  const relative = posix.relative(workspaceRoot, posix.resolve(workspaceRoot, path));
  return relative.split("/")[0] === ".." ? undefined : `/${relative}`;
}

async function locate(source: Workspace | Resolver, path: string, ctx: BackendContext) {
  ctx.signal?.throwIfAborted();
  const inner = withinRoot(path, ctx);
  if (inner === undefined) {
    throw failure("permission_denied", `${path} is outside the workspace ${ctx.workspaceRoot}`, [path]);
  }
  return { workspace: (typeof source === "function" ? await source(ctx) : source).forModel(), inner };
}

function ignoreMissing(error: unknown): void {
  if (!(error instanceof NotFoundError)) throw error;
}

/** Dawn's `backends.filesystem`. Its workspace root is the namespace's `/`. */
export function cairnFilesystem(
  source: Workspace | Resolver,
  { maxFileBytes = MAX_FILE_BYTES }: { maxFileBytes?: number } = {},
): FilesystemBackend {
  async function locateSmall(path: string, ctx: BackendContext, maxBytes = maxFileBytes) {
    const place = await locate(source, path, ctx);
    const { size } = await place.workspace.stat(place.inner);
    if (size <= maxBytes) return place;
    throw failure("limit_exceeded", `File too large: ${size} bytes (max ${maxBytes}) at ${path}`, [path]);
  }

  return {
    async readFile(path, ctx, options) {
      const { workspace, inner } = await locateSmall(path, ctx, options?.maxBytes);
      return workspace.readText(inner);
    },
    async readBinaryFile(path, ctx, options) {
      const { workspace, inner } = await locateSmall(path, ctx, options?.maxBytes);
      return workspace.read(inner);
    },
    async writeFile(path, content, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      await workspace.write(inner, content);
      return { bytesWritten: Buffer.byteLength(content) };
    },
    async listDir(path, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      return (await workspace.list(inner)).map((entry) => posix.basename(entry.path));
    },
    async realPath(path, ctx) {
      if (withinRoot(path, ctx) === undefined) return path;
      const { workspace, inner } = await locate(source, path, ctx);
      return posix.resolve(ctx.workspaceRoot, `.${await workspace.realPath(inner)}`);
    },
    async statFile(path, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      const { size, modified } = await workspace.stat(inner);
      return { size, mtimeMs: Date.parse(modified) };
    },
    async removeFile(path, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      await workspace.delete(inner).catch(ignoreMissing);
    },
    async touchFile(path, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      await workspace.touch(inner);
    },
    async mkdir(path, ctx) {
      const { workspace, inner } = await locate(source, path, ctx);
      await workspace.mkdir(inner);
    },
  };
}

/** Dawn's result has no field for these, and the model needs to know them. */
function stderrWithNotes({ stderr, remarks, stdoutTruncated, stderrTruncated }: ExecResult): string {
  const notes = stdoutTruncated || stderrTruncated ? [...remarks, "the output was cut"] : remarks;
  return stderr + notes.map((note) => `\n[${note}]`).join("");
}

/** Dawn's `backends.exec`. A command runs in a sandbox, and its changes are one undoable step. */
export function cairnExec(
  source: Workspace | Resolver,
  { timeout = TIMEOUT_MS, env: baseEnv }: { timeout?: number; env?: Record<string, string> } = {},
): ExecBackend {
  return {
    async runCommand({ command, cwd = ".", env }, ctx) {
      const { workspace, inner } = await locate(source, cwd, ctx);
      const options = { cwd: inner, env: { ...baseEnv, ...env }, timeoutMs: timeout };
      const result = await workspace.exec(command, { ...options, signal: ctx.signal });
      const stderr = stderrWithNotes(result);
      if (result.timedOut) {
        const message = `Command timeout after ${timeout}ms: ${command}\n${result.stdout}${stderr}`;
        throw failure("cancelled", message.trimEnd());
      }
      if (result.replayed) {
        throw failure("unavailable", `The command ran, but its output was lost: ${command}`);
      }
      const exitCode = result.exitCode ?? SIGNAL_EXIT_BASE + (result.signal ?? 0);
      return { stdout: result.stdout, stderr, exitCode };
    },
  };
}
