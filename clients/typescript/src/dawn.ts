import { posix } from "node:path";
import { CairnError, NotFoundError } from "./errors.js";
import { failure } from "./failure.js";
import type { ExecResult } from "./models.js";
import type { Store } from "./store.js";
import type { Workspace } from "./workspace.js";

const MAX_FILE_BYTES = 262_144;
const TIMEOUT_MS = 30_000;
/** Where commands see the files. */
const SANDBOX_ROOT = "/workspace";
/** A shell reports a command that a signal ended as this plus the signal's number. */
const SIGNAL_EXIT_BASE = 128;

/** What Dawn passes to each call of a backend. */
export interface BackendContext {
  signal?: AbortSignal;
  workspaceRoot: string;
}

/** Chooses the files for one call. */
export type Resolver = (context: BackendContext) => Workspace | Promise<Workspace>;

/** Dawn's interface for files. */
export interface FilesystemBackend {
  readFile(path: string, ctx: BackendContext, options?: { maxBytes?: number }): Promise<string>;
  readBinaryFile(path: string, ctx: BackendContext, options?: { maxBytes?: number }): Promise<Uint8Array>;
  writeFile(path: string, content: string, ctx: BackendContext): Promise<{ bytesWritten: number }>;
  listDir(path: string, ctx: BackendContext): Promise<string[]>;
  realPath(path: string, ctx: BackendContext): Promise<string>;
  statFile(path: string, ctx: BackendContext): Promise<{ size: number; mtimeMs: number }>;
  removeFile(path: string, ctx: BackendContext): Promise<void>;
  touchFile(path: string, ctx: BackendContext): Promise<void>;
  mkdir(path: string, ctx: BackendContext): Promise<void>;
}

/** Dawn's interface for commands. */
export interface ExecBackend {
  runCommand(
    request: { command: string; cwd?: string; env?: Record<string, string> },
    ctx: BackendContext,
  ): Promise<{ stdout: string; stderr: string; exitCode: number }>;
}

/** What Dawn asks of a thread's sandbox. */
export interface SandboxPolicy {
  network?: { mode: "allow" | "deny"; allowlist?: readonly string[]; denylist?: readonly string[] };
  env?: Record<string, string>;
  resources?: { memoryMb?: number; cpus?: number; timeoutMs?: number; diskGb?: number };
  security?: object;
}

/** One thread's sandbox. */
export interface SandboxHandle {
  threadId: string;
  filesystem: FilesystemBackend;
  exec: ExecBackend;
  workspaceRoot: string;
}

/** Dawn's interface for giving each thread a sandbox. */
export interface SandboxProvider {
  name: string;
  acquire(request: { threadId: string; policy?: SandboxPolicy; signal?: AbortSignal }): Promise<SandboxHandle>;
  release(threadId: string): Promise<void>;
  destroy(threadId: string): Promise<void>;
  preflight(): Promise<{ ok: boolean; detail?: string; warnings?: string[] }>;
}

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
  return { workspace: typeof source === "function" ? await source(ctx) : source, inner };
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

function refuseUnenforceable({ network, resources }: SandboxPolicy): void {
  const asked = {
    "network.allowlist": network?.allowlist?.length,
    "network.denylist": network?.denylist?.length,
    "resources.memoryMb": resources?.memoryMb,
    "resources.cpus": resources?.cpus,
    "resources.diskGb": resources?.diskGb,
  };
  for (const [key, value] of Object.entries(asked)) {
    if (value) throw failure("unsupported", `Cairn cannot enforce ${key} for a thread: remove it`);
  }
}

/** Dawn's `sandbox.provider`. A thread's files are the namespace `thread:<id>`, unless renamed. */
export function cairnSandboxProvider(
  store: Store,
  { namespace = (id) => `thread:${id}` }: { namespace?: (threadId: string) => string } = {},
): SandboxProvider {
  return {
    name: "cairn",
    async acquire({ threadId, policy = {}, signal }) {
      signal?.throwIfAborted();
      refuseUnenforceable(policy);
      const workspace = store.workspace(namespace(threadId));
      const exec = cairnExec(workspace, { timeout: policy.resources?.timeoutMs, env: policy.env });
      return { threadId, filesystem: cairnFilesystem(workspace), exec, workspaceRoot: SANDBOX_ROOT };
    },
    // Nothing runs between commands, so there is no compute to free.
    release: () => Promise.resolve(),
    async destroy(threadId) {
      await store.workspace(namespace(threadId)).deleteNamespace().catch(ignoreMissing);
    },
    async preflight() {
      try {
        const { exitCode, stderr } = await store.workspace(namespace("preflight")).exec(["true"]);
        if (exitCode !== 0) return { ok: false, detail: stderr };
      } catch (error) {
        if (error instanceof CairnError) return { ok: false, detail: error.message };
        throw error;
      }
      const warning = "Cairn's configuration, not the policy, decides `network.mode` and `security`.";
      return { ok: true, warnings: [warning] };
    },
  };
}
