import * as mastra from "@mastra/core/workspace";
import { NotFoundError } from "../../errors.js";
import type { ProcessInfo, ProcessOutput } from "../../models.js";
import { ifPresent } from "../../workspace/lookup.js";
import type { Workspace } from "../../workspace/workspace.js";
import { commandOptions, exitOf, notes, TURN, type CommandOptions } from "./commands.js";

const WAIT_MS = 60_000;

/** Follows one process of the server until it ends. */
class CairnProcess extends mastra.ProcessHandle {
  readonly pid: string;
  exitCode: number | undefined;
  readonly #files: Workspace;
  readonly #ended: Promise<mastra.CommandResult>;

  /** `first` is output that has been read already. */
  constructor(files: Workspace, pid: string, options?: CommandOptions, first?: ProcessOutput) {
    super(options);
    this.pid = pid;
    this.#files = files;
    this.#ended = this.#follow(first);
    // A failure is for whoever waits.
    this.#ended.catch(() => undefined);
  }

  override wait(): Promise<mastra.CommandResult> {
    return this.#ended;
  }

  async kill(): Promise<boolean> {
    if (this.exitCode !== undefined) return false;
    return (await ifPresent(this.#files.killProcess(this.pid)))?.killed ?? false;
  }

  async sendStdin(data: string): Promise<void> {
    await this.#files.writeProcess(this.pid, data);
  }

  override async closeStdin(): Promise<void> {
    await this.#files.writeProcess(this.pid, "", { close: true });
  }

  async #follow(first: ProcessOutput | undefined): Promise<mastra.CommandResult> {
    const started = Date.now();
    let output = first ?? (await this.#files.readProcess(this.pid, { waitMs: WAIT_MS }));
    for (;;) {
      const { process, stdout, stderr } = output;
      const skipped = stdout.skipped + stderr.skipped;
      const remarks = [
        ...(skipped ? [`${skipped} bytes of output were lost`] : []),
        ...(process.running ? [] : process.remarks),
      ];
      if (stdout.text) this.emitStdout(stdout.text);
      if (stderr.text || remarks.length > 0) this.emitStderr(stderr.text + notes(remarks));
      if (!process.running) {
        const exit = exitOf(process);
        this.exitCode = exit.exitCode;
        return { ...exit, stdout: this.stdout, stderr: this.stderr, executionTimeMs: Date.now() - started };
      }
      output = await this.#files.readProcess(this.pid, {
        stdoutFrom: stdout.next,
        stderrFrom: stderr.next,
        waitMs: WAIT_MS,
      });
    }
  }
}

function describe(process: ProcessInfo): mastra.ProcessInfo {
  const { id: pid, command, running } = process;
  return { pid, command, running, exitCode: running ? undefined : exitOf(process).exitCode };
}

/** The server keeps the processes, so any sandbox object on the same namespace finds them. */
export class CairnProcesses extends mastra.SandboxProcessManager {
  readonly #files: (turn?: CommandOptions[typeof TURN]) => Promise<Workspace>;
  readonly #own = new Set<CairnProcess>();

  constructor(files: (turn?: CommandOptions[typeof TURN]) => Promise<Workspace>) {
    super();
    this.#files = files;
  }

  override async spawn(command: string, options: CommandOptions = {}): Promise<mastra.ProcessHandle> {
    const files = await this.#files(options[TURN]);
    const { id } = await files.spawn(command, commandOptions(this.sandbox, options));
    if (options.stdinMode === "ignore") await files.writeProcess(id, "", { close: true });
    const handle = new CairnProcess(files, id, options);
    const forget = () => this.#own.delete(handle);
    this.#own.add(handle);
    handle.wait().then(forget, forget);
    this._tracked.set(id, handle);
    return handle;
  }

  override async list(): Promise<mastra.ProcessInfo[]> {
    const all = await (await this.#files()).processes();
    return all.filter(({ id }) => !this._dismissed.has(id)).map(describe);
  }

  override async get(pid: string): Promise<mastra.ProcessHandle | undefined> {
    const tracked = this._tracked.get(pid);
    if (tracked) return tracked;
    const files = await this.#files();
    try {
      const first = await files.readProcess(pid);
      const handle = Object.assign(new CairnProcess(files, pid, undefined, first), { command: first.process.command });
      this._tracked.set(pid, handle);
      return handle;
    } catch (error) {
      if (error instanceof NotFoundError) return undefined;
      throw error;
    }
  }

  async killOwn(): Promise<void> {
    await Promise.all([...this.#own].map((handle) => handle.kill()));
  }
}
