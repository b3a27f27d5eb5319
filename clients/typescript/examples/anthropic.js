// Anthropic's tool runner with a memory, against a scripted API. Run: node examples/anthropic.js
import Anthropic from "@anthropic-ai/sdk";
import { open } from "cairnfs";
import { cairnMemoryTool } from "cairnfs/anthropic";

const workspace = (await open("./anthropic-files")).workspace("user/42/memory");

const input = { command: "create", path: "/memories/ann.md", file_text: "Likes tea.\n" };
const script = [
  { stop_reason: "tool_use", content: [{ type: "tool_use", id: "1", name: "memory", input }] },
  { stop_reason: "end_turn", content: [{ type: "text", text: "I will remember." }] },
];
const fetch = async () => Response.json({ role: "assistant", usage: {}, ...script.shift() });

const { content } = await new Anthropic({ apiKey: "unused", fetch }).beta.messages.toolRunner({
  model: "scripted",
  max_tokens: 1024,
  messages: [{ role: "user", content: "I like tea." }],
  tools: [cairnMemoryTool(workspace)],
});
console.log(content[0].text, await workspace.readText("/memories/ann.md"));
