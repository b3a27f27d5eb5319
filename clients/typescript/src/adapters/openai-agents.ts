import type { ApplyPatchOperation, ApplyPatchResult, Editor, EditorInvocationContext } from "@openai/agents-core";
import { CairnError } from "../errors.js";
import { failure } from "../http/failure.js";
import type { Workspace } from "../workspace/workspace.js";
import { ModelTool } from "./model-tool.js";

const HEADERS = { create_file: "Add File", update_file: "Update File", delete_file: "Delete File" };

/** Chooses the files for one call, by the user in `runContext.context`, say. */
export type Resolver = (context: EditorInvocationContext) => Workspace | Promise<Workspace>;

/** One operation as a whole patch. No text in it may add another, which the SDK's own approval has not seen. */
function patchOf(operation: ApplyPatchOperation): string {
  const { path, diff = "", moveTo } = operation as { path: string; diff?: string; moveTo?: string };
  const headers = [`*** ${HEADERS[operation.type]}: ${path}`, ...(moveTo ? [`*** Move to: ${moveTo}`] : [])];
  const body = diff === "" ? [] : diff.replace(/\r?\n$/, "").split("\n");
  if (body.at(-1)?.trimEnd() === "*** End Patch") body.pop();
  const isHeader = (line: string) => line.startsWith("***") && line.trimEnd() !== "*** End of File";
  if (headers.some((line) => /[\r\n]/.test(line)) || body.some(isHeader)) {
    throw failure("invalid_input", "an operation has one path and the diff of that file: send one for each file", [
      path,
    ]);
  }
  return ["*** Begin Patch", ...headers, ...body, "*** End Patch"].join("\n");
}

/** The editor for the OpenAI Agents SDK's `applyPatchTool({ editor })`. Each operation is one atomic step. */
export class CairnEditor implements Editor {
  readonly #source: Workspace | Resolver;
  readonly #tool = new ModelTool("apply_patch");

  constructor(source: Workspace | Resolver) {
    this.#source = source;
  }

  createFile(
    operation: Extract<ApplyPatchOperation, { type: "create_file" }>,
    context?: EditorInvocationContext,
  ): Promise<ApplyPatchResult> {
    return this.#apply(operation, context);
  }

  updateFile(
    operation: Extract<ApplyPatchOperation, { type: "update_file" }>,
    context?: EditorInvocationContext,
  ): Promise<ApplyPatchResult> {
    return this.#apply(operation, context);
  }

  deleteFile(
    operation: Extract<ApplyPatchOperation, { type: "delete_file" }>,
    context?: EditorInvocationContext,
  ): Promise<ApplyPatchResult> {
    return this.#apply(operation, context);
  }

  async #workspace(context: EditorInvocationContext | undefined): Promise<Workspace> {
    if (typeof this.#source !== "function") return this.#source;
    if (!context) throw failure("invalid_input", "an editor with a resolver needs the context of a run");
    return this.#source(context);
  }

  async #apply(
    operation: ApplyPatchOperation,
    context: EditorInvocationContext | undefined,
  ): Promise<ApplyPatchResult> {
    const workspace = await this.#workspace(context);
    try {
      return { status: "completed", output: (await this.#tool.call(workspace, { input: patchOf(operation) })).text };
    } catch (error) {
      if (error instanceof CairnError) return { status: "failed", output: error.message };
      throw error;
    }
  }
}
