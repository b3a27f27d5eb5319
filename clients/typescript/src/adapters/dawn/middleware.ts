import { createHash } from "node:crypto";
import type { ExecBackend, FilesystemBackend } from "./types.js";

/** One call of a backend. */
export interface LogEntry {
  method: string;
  args: unknown[];
}

/** For the logging middleware. */
export interface LoggingOptions {
  /** Gets each entry before its call is made. The default writes a line to standard error. */
  destination?: (entry: LogEntry) => void;
}

function toConsole({ method, args }: LogEntry): void {
  console.error(`[dawn:workspace] ${method}(${JSON.stringify(args)})`);
}

/** Joins middleware into one, of which the first is the outermost. */
export function compose<Backend>(...middleware: readonly ((next: Backend) => Backend)[]): (base: Backend) => Backend {
  return (base) => middleware.reduceRight((next, wrap) => wrap(next), base);
}

/** Every other method passes through, also one that a class defines. */
function logging<Backend extends object>(
  destination: (entry: LogEntry) => void,
  logged: {
    [Method in keyof Backend]?: Backend[Method] extends (...args: infer Args) => unknown
      ? (...args: Args) => unknown[]
      : never;
  },
) {
  return (next: Backend): Backend => {
    const names = new Set<string>();
    for (let owner: unknown = next; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
      for (const name of Object.getOwnPropertyNames(owner)) if (name !== "constructor") names.add(name);
    }
    const wrap = (method: string) => {
      const value: unknown = Reflect.get(next, method);
      const describe = Reflect.get(logged, method) as ((...args: unknown[]) => unknown[]) | undefined;
      if (typeof value !== "function") return value;
      return (...args: unknown[]): unknown => {
        if (describe) destination({ method, args: describe(...args) });
        return value.apply(next, args);
      };
    };
    return Object.fromEntries([...names].map((name) => [name, wrap(name)])) as Backend;
  };
}

function summary(content: string) {
  return { bytes: Buffer.byteLength(content), sha256: createHash("sha256").update(content).digest("hex") };
}

/** Logs reads, listings and writes. A write is logged with its size and hash, unless `content` is set. */
export function withFilesystemLogging({
  destination = toConsole,
  content,
}: LoggingOptions & { content?: boolean } = {}): (next: FilesystemBackend) => FilesystemBackend {
  return logging<FilesystemBackend>(destination, {
    readFile: (path) => [path],
    readBinaryFile: (path) => [path],
    listDir: (path) => [path],
    writeFile: (path, text) => [path, content ? text : summary(text)],
  });
}

/** Logs each command with its directory. */
export function withExecLogging({ destination = toConsole }: LoggingOptions = {}): (next: ExecBackend) => ExecBackend {
  return logging<ExecBackend>(destination, { runCommand: ({ command, cwd }) => [command, cwd] });
}
