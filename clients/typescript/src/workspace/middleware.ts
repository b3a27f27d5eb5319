import type { ToolResult } from "../models.js";
import type { Middleware, ToolCall } from "../options.js";

const NAMES_A_PATH = /(^|_)paths?$|^(from|to|source|destination|cwd)$/;

/** A tool call without its content. */
export interface LoggedCall {
  /** Where it was made. */
  namespace: string;
  /** The tool's name. */
  tool: string;
  /** The arguments that name paths. */
  paths: Record<string, unknown>;
  /** The length of each other argument, as JSON. */
  sizes: Record<string, number>;
}

/** The first middleware is the outermost. */
export function through(middleware: readonly Middleware[], send: (call: ToolCall) => Promise<ToolResult>) {
  return middleware.reduceRight<typeof send>((next, outer) => (call) => outer(call, next), send);
}

function toConsole(call: LoggedCall): void {
  console.error(`[cairn] ${JSON.stringify(call)}`);
}

/** Middleware that reports each tool call before it is made, by default on standard error. */
export function logCalls(destination: (call: LoggedCall) => void = toConsole): Middleware {
  return (call, next) => {
    const given = Object.entries(typeof call.arguments === "object" ? (call.arguments ?? {}) : {});
    const others = given.filter(([name]) => !NAMES_A_PATH.test(name));
    destination({
      namespace: call.namespace,
      tool: call.name,
      paths: Object.fromEntries(given.filter(([name]) => NAMES_A_PATH.test(name))),
      sizes: Object.fromEntries(others.map(([name, value]) => [name, JSON.stringify(value)?.length ?? 0])),
    });
    return next(call);
  };
}
