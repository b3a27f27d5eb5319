import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import * as mastra from "@mastra/core/workspace";
import type { Store } from "../store.js";
import type { Workspace } from "../workspace.js";
import { SharedCheckpoint } from "./checkpoint.js";

const MOUNT = "/workspace";
// A shell's exit codes.
const TIMED_OUT = 124;
const SIGNALLED = 128;

/** For `CairnSandbox`. */
export interface SandboxOptions extends Omit<mastra.SandboxCloneOptions, "idleTimeoutMinutes" | "actingUserId"> {
  /** The namespace. The default is `<prefix>sandbox/<id>`. */
  sandboxId?: string;
  /** Starts the namespaces of sandboxes and checkpoints. The default is `mastra/`. */
  prefix?: string;
  /** Recorded as the actor of each change. */
  actingUserId?: string;
}

/** Runs isolated commands on a namespace, each as one step. Stopping or destroying it keeps the files. */
export class CairnSandbox extends mastra.MastraSandbox {
  readonly id: string;
  readonly sandboxId: string;
  readonly name = "CairnSandbox";
  readonly provider = "cairn";
  override readonly supportsCheckpoints = true;
  status: mastra.ProviderStatus = "pending";
  readonly #store: Store;
  readonly #options: SandboxOptions & { prefix: string };
  readonly #files: Workspace;

  constructor(store: Store, options: SandboxOptions = {}) {
    super({ name: "CairnSandbox", env: options.env, workingDirectory: options.workingDirectory });
    const { id = randomUUID(), prefix = "mastra/", sandboxId = `${prefix}sandbox/${id}` } = options;
    this.id = id;
    this.sandboxId = sandboxId;
    this.#store = store;
    this.#options = { ...options, prefix };
    this.#files = store.workspace(sandboxId, { actor: options.actingUserId });
  }

  /** The sandbox's files and history. It is started first, so they are seeded. */
  async workspace(): Promise<Workspace> {
    await this.ensureRunning();
    return this.#files;
  }

  /** Seeds a new namespace from `checkpointName`, or else from `seedCheckpointName`. */
  override async start(): Promise<mastra.SandboxStartResult> {
    if ((await this.#files.usage()).records > 0) return { outcome: "connected" };
    for (const name of [this.#options.checkpointName, this.#options.seedCheckpointName]) {
      if (name && (await this.#checkpoint(name).seed(this.sandboxId))) break;
    }
    return { outcome: "created" };
  }

  /** Replaces the checkpoint `checkpointName`, if there is such a name. It copies no files. */
  override async snapshot(): Promise<void> {
    const name = this.#options.checkpointName;
    if (name) await this.#checkpoint(name).save(await this.workspace());
  }

  /** Another sandbox with these settings. It gets files only from a checkpoint. */
  clone(options: mastra.SandboxCloneOptions = {}): CairnSandbox {
    const inherited = { ...this.#options, id: undefined, sandboxId: undefined, env: defined(this.getEnv()) };
    return new CairnSandbox(this.#store, { ...inherited, ...defined({ ...options }) });
  }

  override getInstructions(): string {
    return `Commands start in ${MOUNT}, the root of the file tools: their /a.txt is ${MOUNT}/a.txt. Nothing else is kept.`;
  }

  override async executeCommand(
    command: string,
    args: string[] = [],
    options: mastra.ExecuteCommandOptions = {},
  ): Promise<mastra.CommandResult> {
    const files = await this.workspace();
    const started = Date.now();
    const ended = await files.exec([command, ...args.map(quoted)].join(" "), {
      cwd: directoryOf(this.workingDirectory, options.cwd),
      env: defined({ ...this.getEnv(), ...options.env }),
      timeoutMs: options.timeout ? Math.ceil(options.timeout) : undefined,
      signal: options.abortSignal,
    });
    const { stdout, timedOut } = ended;
    const remarks = [
      ...(ended.stdoutTruncated || ended.stderrTruncated ? ["the output was cut"] : []),
      ...(ended.replayed ? ["the command ran, but its output and exit code were lost"] : []),
      ...ended.remarks,
    ];
    const stderr = ended.stderr + remarks.map((remark) => `\n[${remark}]`).join("");
    if (stdout) options.onStdout?.(stdout);
    if (stderr) options.onStderr?.(stderr);
    const killed = timedOut || ended.signal !== null;
    const exitCode = timedOut ? TIMED_OUT : (ended.exitCode ?? SIGNALLED + (ended.signal ?? 0));
    const executionTimeMs = Date.now() - started;
    return { command, args, success: exitCode === 0, exitCode, stdout, stderr, executionTimeMs, timedOut, killed };
  }

  #checkpoint(name: string): SharedCheckpoint {
    return new SharedCheckpoint(this.#store, this.#options.prefix, name);
  }
}

/** The workspace's path for a directory that may be named as commands see it. */
function directoryOf(base = ".", cwd = "."): string {
  const path = posix.isAbsolute(cwd) ? cwd : posix.join(base, cwd);
  return `${path}/`.startsWith(`${MOUNT}/`) ? `.${path.slice(MOUNT.length)}` : path;
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function defined<T>(values: Record<string, T | undefined>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter((entry): entry is [string, T] => entry[1] !== undefined));
}
