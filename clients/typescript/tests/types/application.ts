// Only compiled, with version 7 of the AI SDK. The build compiles the adapter with version 6.
import { generateText, type LanguageModel } from "ai";
import type { Change, FileInfo, Policy, Step, Store } from "cairnfs";
import { cairnTools } from "cairnfs/ai";

export async function agent(store: Store, model: LanguageModel, policy: Policy) {
  const tools = await cairnTools<{ user: string }>(store.workspace(), {
    policy,
    approve: ({ diff }) => diff.files.every((file) => file.removed === 0),
    // @ts-expect-error The call has the SDK's own type, and is not `any`.
    turn: (call) => call.noSuchField,
    resolve: (call) => store.workspace(call.context.user),
  });
  return generateText({ model, tools, prompt: "Go.", toolsContext: { listWorkspace: { user: "ann" } } });
}

export async function agentWithoutContext(store: Store, model: LanguageModel) {
  return generateText({ model, tools: await cairnTools(store.workspace()), prompt: "Go." });
}

/** In Node, bytes are a `Buffer`. */
export async function base64(store: Store): Promise<string> {
  return (await store.workspace().read("a")).toString("base64");
}

/** A value that has only the released fields is still a whole one. */
export function fakeStep(file: FileInfo, changes: Change[]): Step {
  const record = {
    seq: 1,
    time: "",
    op: "write",
    actor: null,
    turn: null,
    changes,
    changesOmitted: 0,
    of: null,
    name: null,
  };
  return { record, file, replacements: 0, replayed: false };
}
