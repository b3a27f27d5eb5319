import "./offline.js";
import { Agent } from "@mastra/core/agent";
import { RequestContext } from "@mastra/core/request-context";
import { cairnWorkspace } from "cairnfs/mastra";
import { scriptedModel } from "./model.js";

export const call = (tool, input) => [`mastra_workspace_${tool}`, input];
export const write = (path, content) => call("write_file", { path, content });
export const read = (path) => call("read_file", { path });
export const edit = (path, old_string, new_string) => call("edit_file", { path, old_string, new_string });

export function perUser(store) {
  return cairnWorkspace(({ requestContext }) => store.workspace(requestContext.get("user")));
}

export async function run(workspace, user, calls, input = "Go.") {
  const model = scriptedModel(calls);
  const agent = new Agent({ id: "writer", name: "writer", instructions: "Work.", model, workspace });
  const requestContext = new RequestContext([["user", user]]);
  const { text } = await agent.generate(input, { requestContext, maxSteps: calls.length + 1 });
  return JSON.parse(text);
}
