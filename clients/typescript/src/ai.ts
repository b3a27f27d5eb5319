import { jsonSchema, tool, type JSONSchema7, type Tool, type ToolExecutionOptions } from "ai";
import type { ToolResult } from "./models.js";
import type { ToolOptions } from "./options.js";
import type { Workspace } from "./workspace.js";

/** For `cairnTools`. */
export interface CairnToolsOptions extends ToolOptions {
  /** Chooses the workspace of each call, as from its `experimental_context`. */
  resolve?: (call: ToolExecutionOptions) => Workspace | Promise<Workspace>;
}

function modelOutput({ text, image }: ToolResult) {
  if (!image) return { type: "text" as const, value: text };
  const picture = { type: "image-data" as const, data: image.base64, mediaType: image.mimeType };
  return { type: "content" as const, value: [{ type: "text" as const, text }, picture] };
}

/**
 * Cairn's toolkit as Vercel AI SDK tools. A failed call throws, and the SDK gives the model the
 * message, which says how to correct it. `workspace.manifest(options)` is the system prompt.
 */
export async function cairnTools(
  workspace: Workspace,
  { resolve = () => workspace, ...options }: CairnToolsOptions = {},
): Promise<Record<string, Tool<unknown, ToolResult>>> {
  const definitions = await workspace.tools(options);
  return Object.fromEntries(
    definitions.map(({ name, description, inputSchema }) => [
      name,
      tool<unknown, ToolResult>({
        description,
        inputSchema: jsonSchema(inputSchema as JSONSchema7),
        execute: async (input, call) =>
          (await resolve(call)).callTool(name, input, { ...options, signal: call.abortSignal }),
        toModelOutput: ({ output }) => modelOutput(output),
      }),
    ]),
  );
}
