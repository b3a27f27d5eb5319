import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { PrivateOptions } from "../../http/connection.js";
import { failure } from "../../http/failure.js";
import { findBinary } from "./binary.js";
import type { Address, Endpoint } from "./connection.js";

const IN_MEMORY = "memory://";
const MAX_SOCKET_PATH_BYTES = 100;
const KEPT_STDERR_CHARS = 4000;

const socketDirectories = new Set<string>();

function removeSocketDirectory(directory: string): void {
  rmSync(directory, { recursive: true, force: true });
  socketDirectories.delete(directory);
  if (socketDirectories.size === 0) process.off("exit", removeSocketDirectories);
}

function removeSocketDirectories(): void {
  socketDirectories.forEach(removeSocketDirectory);
}

/** A directory that only this user can enter, with a name short enough for a socket in it. */
function makeSocketDirectory(): string {
  const preferred = resolve(tmpdir());
  const fits = Buffer.byteLength(join(preferred, "cairn-XXXXXX/s")) <= MAX_SOCKET_PATH_BYTES;
  const directory = mkdtempSync(join(fits ? preferred : "/tmp", "cairn-"));
  if (socketDirectories.size === 0) process.on("exit", removeSocketDirectories);
  socketDirectories.add(directory);
  return directory;
}

function tokenIn(line: string): string | undefined {
  try {
    return (JSON.parse(line) as { token?: string }).token;
  } catch {
    return undefined;
  }
}

/** One run of `cairn serve`. It exits when its stdin closes, so also when this process dies. */
class Child {
  readonly address: Promise<Address>;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  #stopping = false;
  ended = false;

  constructor(store: string | undefined, options: string[]) {
    const binary = findBinary();
    const directory = makeSocketDirectory();
    const socketPath = join(directory, "s");
    const serve = ["serve", "--listen", `unix:${socketPath}`, "--json", "--quiet"];
    const child = spawn(binary, [...serve, "--exit-with-stdin", ...options], {
      // Not an argument, which other users could read: a database's URL may hold a password.
      env: { ...process.env, CAIRN_STORE: store },
      // Ctrl-C must leave the server to the parent's handlers.
      detached: true,
    });
    this.#process = child;

    let stderr = "";
    const note = (text: string) => (stderr = (stderr + text).slice(-KEPT_STDERR_CHARS));
    child.stderr.setEncoding("utf8").on("data", note);
    child.on("error", (error) => note(error.message));
    child.on("exit", () => (this.ended = true));
    this.#closed = new Promise((done) => {
      child.on("close", () => {
        this.ended = true;
        removeSocketDirectory(directory);
        done();
      });
    });

    this.address = new Promise((listening, failed) => {
      void this.#closed.then(() => {
        failed(failure("unavailable", `${binary} did not start: ${stderr.trim() || "no message"}`));
      });
      createInterface({ input: child.stdout }).once("line", (line) => {
        const token = tokenIn(line);
        // Any other line is an error, which stderr gives as text before the child ends.
        if (token === undefined) return void this.stop();
        if (!this.#stopping) this.#keepParentAlive(false);
        listening({ connect: { socketPath }, basePath: "", token });
      });
    });
  }

  #keepParentAlive(keep: boolean): void {
    const { stdin, stdout, stderr } = this.#process;
    for (const handle of [this.#process, ...([stdin, stdout, stderr] as Socket[])]) {
      if (keep) handle.ref();
      else handle.unref();
    }
  }

  stop(): Promise<void> {
    this.#stopping = true;
    this.#keepParentAlive(true);
    this.#process.stdin.destroy();
    return this.#closed;
  }
}

/** A server for this process alone, which is started again if it dies. */
export function privateEndpoint(place: string, { config, network }: PrivateOptions): Endpoint {
  const isInMemory = place === IN_MEMORY;
  // Resolved once, so that a restart after `chdir` opens the same store.
  const store = isInMemory ? undefined : /^[a-z][a-z0-9+]*:\/\//i.test(place) ? place : resolve(place);
  const options = [
    "--allow-folders",
    ...(config === undefined ? ["--enable", "exec"] : ["--config", resolve(config)]),
    ...(network ? ["--network"] : []),
    ...(isInMemory ? ["--memory"] : []),
  ];
  let child = new Child(store, options);
  return {
    address() {
      if (!child.ended) return child.address;
      // A new server would answer as if the files had never been written.
      if (isInMemory) return Promise.reject(failure("unavailable", "the store in memory has ended with its server"));
      child = new Child(store, options);
      return child.address;
    },
    close: () => child.stop(),
  };
}
