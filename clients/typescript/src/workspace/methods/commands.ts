import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { TransferMethods } from "./transfer.js";

function commandField(command: string | readonly string[]) {
  return typeof command === "string" ? { script: command } : { command };
}

/** The methods of a workspace that run commands. */
export class CommandMethods extends TransferMethods {
  /** Runs a bash script, or a program with its arguments, on the files at `/workspace`. */
  exec(command: string | readonly string[], { signal, ...options }: o.ExecOptions = {}): Promise<t.ExecResult> {
    return this.handle.call("exec", { body: { ...options, ...commandField(command) }, slow: true, signal });
  }

  /** As `exec`, but the command runs in the background. It ends with the server at the latest. */
  spawn(command: string | readonly string[], options?: o.SpawnOptions): Promise<t.ProcessInfo> {
    return this.handle.call("startProcess", { body: { ...options, ...commandField(command) }, slow: true });
  }

  /** The background processes, oldest first, with the newest 16 that have ended. */
  async processes(): Promise<t.ProcessInfo[]> {
    return (await this.handle.call("processes")).processes;
  }

  /** A process's state and output. */
  readProcess(id: string, { signal, ...query }: o.ReadProcessOptions = {}): Promise<t.ProcessOutput> {
    return this.handle.call("readProcess", { item: id, query, slow: true, signal });
  }

  /** Writes to a process's input, and with `close` ends that. No line ending is added. */
  writeProcess(id: string, text: string, options?: { close?: boolean }): Promise<t.ProcessInfo> {
    return this.handle.call("writeProcess", { item: id, body: { ...options, text }, slow: true });
  }

  /** Ends a process, with all that it started. */
  killProcess(id: string): Promise<t.ProcessInfo> {
    return this.handle.call("killProcess", { item: id, body: {}, slow: true });
  }
}
