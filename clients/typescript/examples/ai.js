// A Vercel AI SDK agent with a scripted model. Run: node examples/ai.js
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { open } from "cairnfs";
import { cairnTools } from "cairnfs/ai";

const workspace = (await open("./ai-files")).workspace("user/42");
const tools = await cairnTools(workspace);
const system = await workspace.manifest();

const input = JSON.stringify({ path: "plan.md", content: "Ship on Friday.\n" });
const script = [
  { type: "tool-call", toolCallId: "1", toolName: "writeWorkspaceFile", input },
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

const prompt = "Write a plan.";
const { text } = await generateText({ model, tools, system, prompt, stopWhen: stepCountIs(5) });
console.log(text, await workspace.readText("plan.md"));
