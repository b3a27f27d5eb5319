import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { open } from "cairnfs";
import { cairnMemoryTool } from "cairnfs/anthropic";
import { configFile, serve, temporaryStore } from "./support.js";

const store = await temporaryStore("memory://");
const create = (path, file_text) => ({ command: "create", path, file_text });

/** Runs the SDK's own loop against a scripted API, and gives what that was sent. */
async function run(tool, commands) {
  const requests = [];
  async function fetch(_, { body }) {
    const step = requests.push(JSON.parse(body)) - 1;
    const input = commands[step];
    const content = [
      input ? { type: "tool_use", id: `call_${step}`, name: "memory", input } : { type: "text", text: "Done." },
    ];
    return Response.json({
      id: `m${step}`,
      role: "assistant",
      content,
      stop_reason: input ? "tool_use" : "end_turn",
      usage: {},
    });
  }
  const messages = [{ role: "user", content: "Go." }];
  await new Anthropic({ apiKey: "unused", fetch }).beta.messages.toolRunner({
    model: "scripted",
    max_tokens: 99,
    messages,
    tools: [tool],
  });
  const results = requests.slice(1).map(({ messages }) => messages.at(-1).content[0]);
  assert.equal(results.length, commands.length);
  return {
    tools: requests[0].tools,
    told: results.map(({ content }) => content),
    failed: results.map(({ is_error }) => is_error ?? false),
  };
}

test("the runner keeps memories with every command, each as one step", async () => {
  const workspace = await store.workspace("memory").beginTurn("t1");
  const { tools, told, failed } = await run(cairnMemoryTool(workspace, { cache_control: { type: "ephemeral" } }), [
    create("/memories/a.md", "likes tea\n"),
    { command: "str_replace", path: "/memories/a.md", old_str: "tea", new_str: "coffee" },
    { command: "insert", path: "/memories/a.md", insert_line: 0, insert_text: "# Ann\n" },
    { command: "rename", old_path: "/memories/a.md", new_path: "/memories/ann.md" },
    { command: "view", path: "/memories/ann.md" },
    { command: "delete", path: "/memories/ann.md" },
  ]);
  assert.deepEqual(tools, [{ type: "memory_20250818", name: "memory", cache_control: { type: "ephemeral" } }]);
  assert.ok(!failed.includes(true), String(told));
  assert.match(told[4], /1\t# Ann\n +2\tlikes coffee/);
  assert.equal((await workspace.turns())[0].steps.length, 5);
  await workspace.undo();
  assert.equal(await workspace.readText("/memories/ann.md"), "# Ann\nlikes coffee\n");
});

test("a refusal reaches the model as an error, and policy holds", async () => {
  const workspace = store.workspace("refusals");
  const guarded = workspace
    .withPolicy({ guardrails: { approvalUnder: ["/memories/shared"] } })
    .withApprover(({ patch }) => patch.includes("+fine"));
  const commands = [create("/outside", ""), create("/memories/shared/a", "rude"), create("/memories/shared/b", "fine")];
  const { told, failed } = await run(
    cairnMemoryTool(() => guarded),
    commands,
  );
  assert.deepEqual(failed, [true, true, false]);
  assert.match(told[0], /outside \/memories/);
  assert.deepEqual(
    (await workspace.glob("*")).map(({ path }) => path),
    ["/memories/shared/b"],
  );
});

test("the server's own memory tool is used under its prefix, also with an agent's token", async () => {
  const { url, token } = await serve("--config", configFile('prefix = "notes"\nenable = ["memory", "exec"]'));
  const admin = await open(url, { token });
  const agent = await open(url, await admin.createToken("w", { agent: true }));
  assert.deepEqual((await run(cairnMemoryTool(agent.workspace("w")), [create("/memories/a", "kept")])).failed, [false]);
  assert.equal(await admin.workspace("w").readText("/memories/a"), "kept");
});
