import { RequestContext } from "@mastra/core/request-context";
import { createTool } from "@mastra/core/tools";
import {
  editFileTool,
  WORKSPACE_TOOLS,
  type Workspace,
  type WorkspaceToolHookContext,
  type WorkspaceToolsConfig,
} from "@mastra/core/workspace";
import { AmbiguousMatchError, NoMatchError, NotTextError } from "../errors.js";
import { CairnFilesystem } from "./filesystem.js";

const { EDIT_FILE } = WORKSPACE_TOOLS.FILESYSTEM;

/**
 * Mastra's edit tool reads and then writes, so parallel agents lose each other's edits. This
 * answers its calls from a hook, which leaves its name and its approval as they were configured.
 */
export function withAtomicEdit(owner: () => Workspace, tools: WorkspaceToolsConfig = {}): WorkspaceToolsConfig {
  async function beforeToolCall(call: WorkspaceToolHookContext) {
    const { hooks } = tools;
    const verdict = await hooks?.beforeToolCall?.(call);
    if (verdict?.proceed === false || call.workspaceToolName !== EDIT_FILE) return verdict;

    const given = call.context as { requestContext?: RequestContext; workspace?: Workspace };
    const { requestContext = new RequestContext(), workspace = owner() } = given;
    // Only Mastra's tool knows what was read. Its write then names that time, and so loses nothing.
    const rule = tools[EDIT_FILE]?.requireReadBeforeWrite;
    const args = call.input as Record<string, unknown>;
    const facts = { args, requestContext: Object.fromEntries(requestContext.entries()), workspace };
    if (typeof rule === "function" ? await rule(facts) : rule) return;

    const filesystem = await workspace.resolveFilesystem({ requestContext });
    if (!(filesystem instanceof CairnFilesystem)) return;
    // Mastra calls no later hook for a call that this one answers.
    const output = await edit(filesystem, call.input).catch(async (error: unknown) => {
      await hooks?.afterToolCall?.({ ...call, error });
      throw error;
    });
    await hooks?.afterToolCall?.({ ...call, output });
    return { proceed: false as const, output };
  }
  return { ...tools, hooks: { ...tools.hooks, beforeToolCall } };
}

/** It runs as a tool so that Mastra checks the model's input in its usual way. */
async function edit(filesystem: CairnFilesystem, input: unknown): Promise<unknown> {
  const { id, description, inputSchema } = editFileTool;
  const tool = createTool({
    id,
    description,
    inputSchema,
    execute: async ({ path, old_string: find, new_string: replace, replace_all: all }) => {
      try {
        const count = await filesystem.editFile(path, find, replace, all);
        return `Replaced ${count} occurrence${count === 1 ? "" : "s"} in ${path}`;
      } catch (error) {
        const isAdvice = [NoMatchError, AmbiguousMatchError, NotTextError].some((type) => error instanceof type);
        if (isAdvice) return (error as Error).message;
        throw error;
      }
    },
  });
  return tool.execute?.(input as never, {} as never);
}
