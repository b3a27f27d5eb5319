// What commands and background processes have in common.
import { posix } from "node:path";
import type * as mastra from "@mastra/core/workspace";
import type { SpawnOptions } from "../../options.js";
import type { Turn } from "../../workspace/handle.js";

export const MOUNT = "/workspace";
// A shell's exit codes.
const TIMED_OUT = 124;
const SIGNALLED = 128;

/** Carries an agent's turn through Mastra's own options. */
export const TURN = Symbol("turn");

export type CommandOptions = mastra.SpawnProcessOptions & { [TURN]?: (namespace: string) => Turn };

/** The workspace's path for a directory that may be named as commands see it. */
function directoryOf(base = ".", cwd = "."): string {
  const path = posix.isAbsolute(cwd) ? cwd : posix.join(base, cwd);
  return `${path}/`.startsWith(`${MOUNT}/`) ? `.${path.slice(MOUNT.length)}` : path;
}

export function defined<T>(values: Record<string, T | undefined>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter((entry): entry is [string, T] => entry[1] !== undefined));
}

export function commandOptions(sandbox: mastra.MastraSandbox, options: CommandOptions): SpawnOptions {
  return {
    cwd: directoryOf(sandbox.workingDirectory, options.cwd),
    env: defined({ ...sandbox.getEnv(), ...options.env }),
    timeoutMs: options.timeout ? Math.ceil(options.timeout) : undefined,
  };
}

export function exitOf(ended: { exitCode: number | null; signal: number | null; timedOut: boolean }) {
  const { signal, timedOut } = ended;
  const exitCode = timedOut ? TIMED_OUT : (ended.exitCode ?? SIGNALLED + (signal ?? 0));
  return { success: exitCode === 0, exitCode, timedOut, killed: timedOut || signal !== null };
}

/** Mastra's result has no field for remarks, so they follow the error output. */
export function notes(remarks: readonly string[]): string {
  return remarks.map((remark) => `\n[${remark}]`).join("");
}
