import { toText } from "../../http/content.js";
import { parseJson } from "../../http/wire.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { through } from "../middleware.js";
import { CommandMethods } from "./commands.js";

/** An MCP answer is one JSON text, or else events of which the last holds it. */
function mcpAnswer(body: string): t.JsonObject | undefined {
  const text = body.startsWith("{") ? body : body.match(/(?<=^data: ?)\{.*/gm)?.at(-1);
  return text === undefined ? undefined : (parseJson(text) as t.JsonObject);
}

/** The methods of a workspace for a model's tools, and for the calls that wait for a reviewer. */
export class ToolMethods extends CommandMethods {
  /** The agent tools' definitions. */
  async tools(options?: o.ToolOptions): Promise<t.ToolDefinition[]> {
    return (await this.#define("mcp", options)).tools as t.ToolDefinition[];
  }

  /** The same definitions, as a provider's API takes them. */
  async toolDefinitions(format: "mcp" | "openai" | "anthropic", options?: o.ToolOptions): Promise<t.JsonObject[]> {
    return (await this.#define(format, options)).tools as t.JsonObject[];
  }

  /** Each tool's generated name by its stable key, such as `readFile`, whether or not it is offered. */
  async toolNames(options?: o.ToolOptions): Promise<Record<string, string>> {
    return (await this.#define("mcp", options)).names;
  }

  /** A description of the files and the tools, for a system prompt. */
  async manifest(options?: o.ToolOptions): Promise<string> {
    return (await this.handle.call("manifest", { query: this.#choice(options) })).text;
  }

  /** Calls a tool by the name that `tools` gave for the same options. */
  async callTool(
    name: string,
    args: unknown,
    options?: o.ToolOptions & { signal?: AbortSignal },
  ): Promise<t.ToolResult> {
    const { namespace, middleware = [] } = this.handle.settings;
    const common = { query: this.#choice(options), slow: true, signal: options?.signal };
    const send = (call: o.ToolCall) =>
      this.handle.call("callTool", { ...common, item: call.name, verbatim: call.arguments ?? {} });
    return through(middleware, send)({ namespace, name, arguments: args });
  }

  /** Sends one JSON-RPC message to the namespace's MCP server. A notification has no answer. Middleware does not see it. */
  async mcp(
    message: t.JsonObject,
    options?: o.ToolOptions & { signal?: AbortSignal },
  ): Promise<t.JsonObject | undefined> {
    const headers = { accept: "application/json, text/event-stream" };
    const given = { query: this.#choice(options), headers, verbatim: message, slow: true, signal: options?.signal };
    return mcpAnswer(toText(await this.handle.bytes("mcp", given)));
  }

  /** The tool calls that wait for a reviewer, oldest first. */
  async approvals(): Promise<t.Approval[]> {
    return (await this.handle.call("approvals")).approvals;
  }

  /** Approves or refuses a waiting call. */
  async decide(id: string, decision: { approve: boolean }): Promise<void> {
    await this.handle.call("decide", { item: id, body: { ...decision } });
  }

  /** What became of a decided call, by its approval's `outcomeId`. */
  outcome(outcomeId: string): Promise<t.CallOutcome> {
    return this.handle.call("outcome", { item: outcomeId });
  }

  #define(format: string, options: o.ToolOptions | undefined) {
    return this.handle.call("tools", { query: { ...this.#choice(options), format } });
  }

  #choice({ profile, prefix, enable = this.handle.settings.enable }: o.ToolOptions = {}) {
    const added = this.handle.settings.documents ? ["documents"] : [];
    return { profile, prefix, enable: enable?.concat(added).join(",") };
  }
}
