// A VoltAgent agent with a scripted model. Run: NODE_ENV=production node examples/voltagent.js
// Without that variable, VoltAgent fetches a list of models when it is imported.
import { Agent, Workspace } from "@voltagent/core";
import { MockLanguageModelV3 } from "ai/test";
import { open } from "cairnfs";
import { cairnBackend } from "cairnfs/voltagent";

const files = (await open("./voltagent-files")).workspace("user/42");
const workspace = new Workspace({ filesystem: { backend: cairnBackend(files) } });

const call = (toolName, input) => ({ type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) });
const script = [
  call("write_file", { file_path: "/plan.md", content: "Ship on Friday.\n", overwrite: true }),
  call("edit_file", { file_path: "/plan.md", old_string: "Friday", new_string: "Monday" }),
  { type: "text", text: "I wrote the plan." },
];
const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    content: [script.shift()],
    finishReason: { unified: script.length > 0 ? "tool-calls" : "stop" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }),
});

const agent = new Agent({ name: "planner", instructions: "Keep a plan.", model, workspace });
const { text } = await agent.generateText("Write a plan.");
console.log(text, await files.readText("plan.md"));
await files.undo();
console.log("Before the edit:", await files.readText("plan.md"));
await agent.getObservability().shutdown();
