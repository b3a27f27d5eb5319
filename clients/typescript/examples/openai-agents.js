// An OpenAI agent whose patches need approval, with a scripted model. Run: node examples/openai-agents.js
import { Agent, applyPatchTool, Runner } from "@openai/agents-core";
import { assistantMessage, ScriptedModel } from "@openai/agents-core/testing";
import { open } from "cairnfs";
import { CairnEditor } from "cairnfs/openai-agents";

const workspace = (await open("memory://")).workspace("user/42");
const guarded = workspace.withPolicy({ guardrails: { approvalUnder: ["/"] } }).withApprover(({ patch }) => {
  console.log(patch);
  return true;
});

const operation = { type: "create_file", path: "plan.md", diff: "+Ship on Friday.\n+" };
const model = new ScriptedModel([
  [{ type: "apply_patch_call", callId: "1", status: "completed", operation }],
  [assistantMessage("I wrote the plan.")],
]);

const agent = new Agent({ name: "planner", model, tools: [applyPatchTool({ editor: new CairnEditor(guarded) })] });
const { finalOutput } = await new Runner({ tracingDisabled: true }).run(agent, "Write a plan.");
console.log(finalOutput, await workspace.readText("plan.md"));
