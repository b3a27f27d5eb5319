import { generateText, stepCountIs } from "ai";
import { cairnTools } from "cairnfs/ai";
import { scriptedModel } from "./model.js";

export const write = (path, content) => ["writeWorkspaceFile", { path, content }];
export const read = (path) => ["readWorkspaceFile", { path }];
export const edit = (path, find, replace) => ["editWorkspaceFile", { path, find, replace }];

export function perUser(store) {
  const resolve = (call) => store.workspace(call.experimental_context ?? call.context.user);
  return cairnTools(store.workspace("default"), { resolve });
}

/** Version 6 of the SDK has one context for a run, and version 7 has one for each tool. */
export async function run(pendingTools, user, calls) {
  const tools = await pendingTools;
  const { text } = await generateText({
    model: scriptedModel(calls),
    tools,
    prompt: "Go.",
    stopWhen: stepCountIs(calls.length + 1),
    experimental_context: user,
    toolsContext: Object.fromEntries(Object.keys(tools).map((name) => [name, { user }])),
  });
  return JSON.parse(text);
}
