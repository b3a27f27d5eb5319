import { randomUUID } from "node:crypto";
import * as mastra from "@mastra/core/workspace";
import type { Store } from "../../store/store.js";
import type { Workspace } from "../../workspace/workspace.js";
import { governed, type Governing } from "../governing.js";
import { SharedCheckpoint } from "./checkpoint.js";
import { commandOptions, defined, exitOf, MOUNT, notes, TURN, type CommandOptions } from "./commands.js";
import { CairnProcesses } from "./processes.js";

/** For `CairnSandbox`. */
export interface SandboxOptions
  extends Omit<mastra.SandboxCloneOptions, "idleTimeoutMinutes" | "actingUserId">, Governing {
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
  readonly #processes: CairnProcesses;
  declare readonly processes: mastra.SandboxProcessManager;

  constructor(store: Store, options: SandboxOptions = {}) {
    const processes = new CairnProcesses((turn) => this.files(turn));
    super({ name: "CairnSandbox", env: options.env, workingDirectory: options.workingDirectory, processes });
    this.#processes = processes;
    const { id = randomUUID(), prefix = "mastra/", sandboxId = `${prefix}sandbox/${id}` } = options;
    this.id = id;
    this.sandboxId = sandboxId;
    this.#store = store;
    this.#options = { ...options, prefix };
    this.#files = store.workspace(sandboxId, { actor: options.actingUserId });
  }

  /** The sandbox's files and history, with no policy. It is started first, so they are seeded. */
  async workspace(): Promise<Workspace> {
    await this.ensureRunning();
    return this.#files;
  }

  /** @internal The handle for a model's calls. */
  async files(turn?: CommandOptions[typeof TURN]): Promise<Workspace> {
    return governed(await this.workspace(), this.#options).forModel(turn?.(this.sandboxId));
  }

  /** Ends the background processes that this object started. */
  override stop(): Promise<void> {
    return this.#processes.killOwn();
  }

  /** As `stop`. */
  override destroy(): Promise<void> {
    return this.#processes.killOwn();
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
    const files = await this.files((options as CommandOptions)[TURN]);
    const started = Date.now();
    const ended = await files.exec([command, ...args.map(quoted)].join(" "), {
      ...commandOptions(this, options),
      signal: options.abortSignal,
    });
    const { stdout } = ended;
    const remarks = [
      ...(ended.stdoutTruncated || ended.stderrTruncated ? ["the output was cut"] : []),
      ...(ended.replayed ? ["the command ran, but its output and exit code were lost"] : []),
      ...ended.remarks,
    ];
    const stderr = ended.stderr + notes(remarks);
    if (stdout) options.onStdout?.(stdout);
    if (stderr) options.onStderr?.(stderr);
    return { command, args, ...exitOf(ended), stdout, stderr, executionTimeMs: Date.now() - started };
  }

  #checkpoint(name: string): SharedCheckpoint {
    return new SharedCheckpoint(this.#store, this.#options.prefix, name);
  }
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
