import "./offline.js";
import { Agent, Workspace } from "@voltagent/core";
import { cairnBackend } from "cairnfs/voltagent";
import { scriptedModel } from "./model.js";

export const write = (file_path, content) => ["write_file", { file_path, content }];
export const read = (file_path) => ["read_file", { file_path }];
export const edit = (file_path, old_string, new_string) => ["edit_file", { file_path, old_string, new_string }];

export function perUser(store) {
  const backend = cairnBackend(({ operationContext }) => store.workspace(operationContext.userId));
  return new Workspace({ filesystem: { backend } });
}

export async function run(workspace, user, calls, input = "Go.") {
  const model = scriptedModel(calls);
  const agent = new Agent({ name: "writer", instructions: "Work.", model, workspace, memory: false });
  try {
    const { text } = await agent.generateText(input, { userId: user, maxSteps: calls.length + 1 });
    return JSON.parse(text);
  } finally {
    await agent.getObservability().shutdown(); // Its timer would keep the process alive.
  }
}
