import type { BetaRunnableTool, BetaToolRunContext } from "@anthropic-ai/sdk/lib/tools/BetaRunnableTool";
import type { BetaMemoryTool20250818, BetaMemoryTool20250818Command } from "@anthropic-ai/sdk/resources/beta";
import type { Workspace } from "../workspace/workspace.js";
import { ModelTool } from "./model-tool.js";

/** Chooses the files for one call. */
export type Resolver = (context: BetaToolRunContext | undefined) => Workspace | Promise<Workspace>;

/**
 * Anthropic's memory tool, for `client.beta.messages.toolRunner`. The memories are the workspace's
 * `/memories`. `definition` has further fields of the tool's definition, such as `cache_control`.
 */
export function cairnMemoryTool(
  source: Workspace | Resolver,
  definition: Omit<BetaMemoryTool20250818, "type" | "name"> = {},
): BetaRunnableTool<BetaMemoryTool20250818Command> {
  const memory = new ModelTool("memory");
  // The SDK's `betaMemoryTool` would drop the context, and with it the runner's signal.
  return {
    ...definition,
    type: "memory_20250818",
    name: "memory",
    parse: (input) => input as BetaMemoryTool20250818Command,
    async run(command, context) {
      const workspace = typeof source === "function" ? await source(context) : source;
      return (await memory.call(workspace, command, context?.signal ?? undefined)).text;
    },
  };
}
