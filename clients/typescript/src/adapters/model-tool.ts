// Calls a tool that models are trained on, whose rules are all in the server.
import type { Transport } from "../http/transport.js";
import type { ToolDefinition, ToolResult } from "../models.js";
import type { Workspace } from "../workspace/workspace.js";

interface Located {
  name: string;
  enable?: string[];
}

export class ModelTool {
  readonly #key: string;
  readonly #located = new WeakMap<Transport, Located>();

  constructor(key: string) {
    this.#key = key;
  }

  async call(workspace: Workspace, input: unknown, signal?: AbortSignal): Promise<ToolResult> {
    const { name, enable } = this.#located.get(workspace.handle.transport) ?? (await this.#locate(workspace));
    return workspace.callTool(name, input, { enable, signal });
  }

  /** The server may give the name a prefix. If it offers the tool already, nothing is chosen, so an agent's token works. */
  async #locate({ handle }: Workspace): Promise<Located> {
    const { tools, names } = await handle.with({ policy: undefined }).call("tools");
    const name = names[this.#key] ?? this.#key;
    const isOffered = (tools as ToolDefinition[]).some((tool) => tool.name === name);
    const located = { name, enable: isOffered ? undefined : [this.#key] };
    this.#located.set(handle.transport, located);
    return located;
  }
}
