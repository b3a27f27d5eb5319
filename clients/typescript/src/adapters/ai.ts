import { jsonSchema, type JSONSchema7, type Tool } from "ai";
import { failure } from "../http/failure.js";
import type { ToolResult } from "../models.js";
import type { ToolOptions } from "../options.js";
import type { Workspace } from "../workspace/workspace.js";
import { governed, type Governing } from "./governing.js";
import { lastUserMessage, Turns } from "./turns.js";

/* eslint-disable @typescript-eslint/ban-ts-comment -- The declaration must compile with both versions of the SDK. */
/** @ts-ignore Only version 7 has the third parameter. */
type ToolWithContext<Context> = Tool<unknown, ToolResult, Context>;
/* eslint-enable @typescript-eslint/ban-ts-comment */

/** One of the tools. `Context` is the type of its entry in `toolsContext`, which version 7 of the SDK has. */
export type CairnTool<Context = unknown> = "contextSchema" extends keyof Tool
  ? ToolWithContext<Context>
  : Tool<unknown, ToolResult>;

/** What the SDK says of one call. */
export type ToolExecutionOptions<Context = unknown> = Parameters<NonNullable<CairnTool<Context>["execute"]>>[1];

/** For `cairnTools`. */
export interface CairnToolsOptions<Context = unknown> extends ToolOptions, Governing {
  /** Chooses the workspace of each call, as from its `experimental_context` (version 6) or `context` (7). */
  resolve?: (call: ToolExecutionOptions<Context>) => Workspace | Promise<Workspace>;
  /** Names the turn that a call belongs to, for which the SDK has no id. The last user message is recorded as its prompt. */
  turn?: string | ((call: ToolExecutionOptions<Context>) => string | undefined);
}

type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

/** Version 7 warns of `image-data`, and version 6 has no `file`. */
function modelOutput({ text, image }: ToolResult, isVersion7: boolean): ModelOutput {
  if (!image) return { type: "text", value: text };
  const { base64: data, mimeType: mediaType } = image;
  const picture = isVersion7 ? { type: "file", data: { type: "data", data } } : { type: "image-data", data };
  return {
    type: "content",
    value: [
      { type: "text", text },
      { ...picture, mediaType },
    ],
  } as ModelOutput;
}

async function toolsOf(workspace: Workspace, given: CairnToolsOptions): Promise<[string, CairnTool][]> {
  const { resolve = () => workspace, turn, policy, approve, profile, prefix, enable, ...rest } = given;
  // A misspelt `policy` leaves the model with every tool. Released programs may pass extra keys,
  // so this cannot be an error.
  for (const name of Object.keys(rest)) {
    const known = "prefix, profile, enable, policy, approve, turn and resolve";
    console.warn(`cairnTools ignores the option \`${name}\`: its options are ${known}`);
  }
  const options = { profile, prefix, enable };
  const turns = new Turns();
  // The SDK does not export its version, but a call shows it.
  let isVersion7 = false;

  async function workspaceOf(call: ToolExecutionOptions): Promise<Workspace> {
    isVersion7 = "context" in call;
    const chosen = governed(await resolve(call), { policy, approve });
    const id = typeof turn === "function" ? turn(call) : turn;
    return id ? chosen.forModel(turns.get(chosen.namespace, id, lastUserMessage(call.messages).prompt)) : chosen;
  }

  const definitions = await governed(workspace, { policy }).tools(options);
  return definitions.map(({ name, description, inputSchema }) => [
    name,
    {
      description,
      inputSchema: jsonSchema(inputSchema as JSONSchema7),
      execute: async (input, call) =>
        (await workspaceOf(call)).callTool(name, input, { ...options, signal: call.abortSignal }),
      toModelOutput: ({ output }) => modelOutput(output, isVersion7),
    },
  ]);
}

/** The tools of several workspaces, each with its own options. Two tools of one name are an error. */
export function cairnTools<Context = unknown>(
  workspaces: readonly (CairnToolsOptions<Context> & { workspace: Workspace })[],
): Promise<Record<string, CairnTool<Context>>>;
/**
 * Cairn's toolkit as Vercel AI SDK tools. A failed call throws, and the SDK gives the model the
 * message, which says how to correct it. `workspace.manifest(options)` is the system prompt.
 */
export function cairnTools<Context = unknown>(
  workspace: Workspace,
  options?: CairnToolsOptions<Context>,
): Promise<Record<string, CairnTool<Context>>>;
export async function cairnTools(
  source: Workspace | readonly (CairnToolsOptions & { workspace: Workspace })[],
  options?: CairnToolsOptions,
): Promise<Record<string, CairnTool>> {
  const members = Symbol.iterator in source ? source : [{ ...options, workspace: source }];
  if (members === source && options)
    throw failure("invalid_input", "give the options beside each workspace of the list");
  const tools = new Map<string, CairnTool>();
  for (const [name, tool] of (
    await Promise.all(members.map(({ workspace, ...own }) => toolsOf(workspace, own)))
  ).flat()) {
    if (tools.has(name))
      throw failure("invalid_input", `two workspaces have the tool ${name}: give each its own prefix`);
    tools.set(name, tool);
  }
  return Object.fromEntries(tools);
}
