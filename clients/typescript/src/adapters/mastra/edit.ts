import { createTool } from "@mastra/core/tools";
import { editFileTool } from "@mastra/core/workspace";
import { AmbiguousMatchError, NoMatchError, NotTextError } from "../../errors.js";
import type { CairnFilesystem } from "./filesystem.js";

/** The edit tool, as one request. It runs as a tool so that Mastra checks the model's input in its usual way. */
export async function edit(filesystem: CairnFilesystem, input: unknown): Promise<unknown> {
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
