import { generateText, stepCountIs } from "ai";
import { cairnTools } from "cairnfs/ai";
import { scriptedModel } from "./model.js";

export const write = (path, content) => ["writeWorkspaceFile", { path, content }];
export const read = (path) => ["readWorkspaceFile", { path }];
export const edit = (path, find, replace) => ["editWorkspaceFile", { path, find, replace }];

export function perUser(store) {
  const resolve = ({ experimental_context: user }) => store.workspace(user);
  return cairnTools(store.workspace("default"), { resolve });
}

export async function run(tools, user, calls) {
  const { text } = await generateText({
    model: scriptedModel(calls),
    tools: await tools,
    prompt: "Go.",
    stopWhen: stepCountIs(calls.length + 1),
    experimental_context: user,
  });
  return JSON.parse(text);
}
