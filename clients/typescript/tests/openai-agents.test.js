import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, applyDiff, applyPatchTool, Runner } from "@openai/agents-core";
import { assistantMessage, ScriptedModel } from "@openai/agents-core/testing";
import { CairnEditor } from "cairnfs/openai-agents";
import { temporaryStore } from "./support.js";

const store = await temporaryStore("memory://");
const editor = new CairnEditor(({ runContext }) => runContext.context.files);
const create = (path, diff) => ({ type: "create_file", path, diff });
const update = (path, diff, moveTo) => ({ type: "update_file", path, diff, moveTo });

/** Runs the SDK's own loop, and gives what the model was told of each operation. */
async function run(files, operations) {
  const calls = operations.map((operation, n) => [
    { type: "apply_patch_call", callId: `c${n}`, status: "completed", operation },
  ]);
  const model = new ScriptedModel([...calls, [assistantMessage("Done.")]]);
  const agent = new Agent({ name: "coder", model, tools: [applyPatchTool({ editor })] });
  const { history } = await new Runner({ tracingDisabled: true }).run(agent, "Go.", {
    context: { files },
    maxTurns: 20,
  });
  return history.filter(({ type }) => type === "apply_patch_call_output");
}

const statuses = (results) => results.map(({ status }) => status);

test("operations give what the SDK's own applyDiff gives, each as one step", async () => {
  const files = store.workspace("operations");
  const [first, second] = [
    "+def f():\n+    return 1\n+\n",
    "@@ def f():\n-    return 1\n+    return 2\n*** End Patch\n",
  ];
  const operations = [
    create("a.py", first),
    update("a.py", second, "b.py"),
    create("c", "+x"),
    { type: "delete_file", path: "c" },
  ];
  assert.deepEqual(statuses(await run(files, operations)), Array(4).fill("completed"));
  assert.equal(await files.readText("b.py"), applyDiff(applyDiff("", first, "create"), second));
  assert.deepEqual([(await files.list()).length, (await files.usage()).head], [1, 4]);
});

test("a failure is told to the model, and one operation cannot hide another", async () => {
  const files = store.workspace("failures");
  await files.write("a", "one\n");
  const results = await run(files, [
    update("a", "-two\n+2"),
    create("a", "+again"),
    create("b", "+x\n*** Delete File: a"),
    create("b\n*** Delete File: a", ""),
    update("a", "*** Move to: b\n-one\n+1"),
  ]);
  assert.deepEqual(statuses(results), Array(5).fill("failed"));
  assert.match(results[0].output, /^Invalid Context/);
  assert.equal((await files.usage()).head, 1);
});

test("policy holds", async () => {
  const files = store.workspace("policy");
  const guarded = files.withPolicy({ guardrails: { fileNames: ["*.md"] } });
  assert.deepEqual(statuses(await run(guarded, [create("a.sh", "+x"), create("a.md", "+x")])), ["failed", "completed"]);
  assert.deepEqual(statuses(await run(files.withPolicy({ readOnly: true }), [create("b.md", "+x")])), ["failed"]);
});

test("parallel updates of one file all survive", async () => {
  const files = store.workspace("parallel");
  const numbers = Array.from({ length: 10 }, (_, n) => n);
  const list = (state) => numbers.map((n) => `${n} ${state}\n`).join("");
  await files.write("tasks", list("open"));
  await Promise.all(numbers.map((n) => run(files, [update("tasks", `-${n} open\n+${n} done`)])));
  assert.equal(await files.readText("tasks"), list("done"));
});
