// The shapes of `@dawn-ai/workspace`, which is not needed to use them.
import type { Workspace } from "../../workspace/workspace.js";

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
