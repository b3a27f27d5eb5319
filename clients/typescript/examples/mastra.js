// A Mastra agent with a scripted model. Run: node examples/mastra.js
import { Agent } from "@mastra/core/agent";
import { MockLanguageModelV3 } from "ai/test";
import { open } from "cairnfs";
import { cairnWorkspace } from "cairnfs/mastra";

const files = (await open("./mastra-files")).workspace("user/42");
const workspace = cairnWorkspace(files);

const call = (toolName, input) => ({ type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) });
const script = [
  call("mastra_workspace_write_file", { path: "/plan.md", content: "Ship on Friday.\n" }),
  call("mastra_workspace_edit_file", { path: "/plan.md", old_string: "Friday", new_string: "Monday" }),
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

const agent = new Agent({ id: "planner", name: "planner", instructions: "Keep a plan.", model, workspace });
const { text } = await agent.generate("Write a plan.");
console.log(text, await files.readText("plan.md"));
await files.undo();
console.log("Before the edit:", await files.readText("plan.md"));
