import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { open } from "cairnfs";
import { cairnTools } from "cairnfs/ai";
import { read, run, write } from "./agents/ai.js";
import { agentSuite } from "./agents/suite.js";
import { serve } from "./support.js";

const store = await agentSuite("ai");

test("prefixes keep two workspaces apart in one agent", async () => {
  const [notes, code] = [store.workspace("notes"), store.workspace("code")];
  const tools = cairnTools([
    { workspace: notes, prefix: "notes" },
    { workspace: code, prefix: "code", profile: "voltagent" },
  ]);
  await assert.rejects(cairnTools([{ workspace: notes }, { workspace: code }]), { kind: "invalid_input" });
  await run(tools, undefined, [
    ["writeNotesWorkspaceFile", { path: "/a.md", content: "a note" }],
    ["code_write_file", { file_path: "/b.js", content: "code" }],
  ]);
  assert.equal(await code.readText("b.js"), "code");
  const manifest = await notes.manifest({ prefix: "notes" });
  assert.match(manifest, /Workspace \(notes\).*\/a\.md/s);
  assert.doesNotMatch(manifest, /b\.js/);
});

test("an image reaches the model as an image, in a form that is not deprecated", async (t) => {
  const deprecated = [];
  globalThis.AI_SDK_LOG_WARNINGS = ({ warnings }) => deprecated.push(...warnings.filter(({ type }) => type === "deprecated"));
  t.after(() => delete globalThis.AI_SDK_LOG_WARNINGS);
  const workspace = store.workspace("images");
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  await workspace.write("dot.png", Buffer.from(png, "base64"));
  const [[, image]] = await run(cairnTools(workspace), undefined, [read("/dot.png")]);
  const { version } = createRequire(import.meta.url)("ai/package.json");
  const type = version.startsWith("6.") ? "image-data" : "file-data";
  assert.deepEqual([image, deprecated], [{ type, data: png, mediaType: "image/png" }, []]);
});

test("an unknown option gives a warning", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await cairnTools(store.workspace("options"), { readOnly: true, prefix: "notes" });
  assert.equal(warn.mock.callCount(), 1);
  assert.match(warn.mock.calls[0].arguments[0], /ignores the option `readOnly`/);
});

test("each toolkit has its own policy", async () => {
  const workspace = store.workspace("toolkits");
  const tools = await cairnTools([
    { workspace, prefix: "docs", policy: { readOnly: true } },
    { workspace, prefix: "out", policy: { requireApproval: ["write*"] }, approve: (question) => question.arguments.path === "/yes" },
  ]);
  assert.deepEqual(Object.keys(tools).filter((name) => name.startsWith("write")), ["writeOutWorkspaceFile"]);
  await run(tools, undefined, ["/yes", "/no"].map((path) => ["writeOutWorkspaceFile", { path, content: "" }]));
  assert.deepEqual((await workspace.list()).map(({ path }) => path), ["/yes"]);
});

test("a turn is recorded with its prompt, and can be rewound", async () => {
  const workspace = store.workspace("turns");
  await run(cairnTools(workspace, { turn: "m1" }), undefined, [write("/a", "1"), write("/b", "1")]);
  await run(cairnTools(workspace, { turn: () => "m2" }), undefined, [write("/a", "2")]);
  const turns = (await workspace.turns()).map(({ turn, prompt, files }) => [turn, prompt, files]);
  assert.deepEqual(turns, [["m2", "Go.", 1], ["m1", "Go.", 2]]);
  await workspace.rewind("m2");
  assert.equal(await workspace.readText("/a"), "1");
});

test("an agent's token can use the tools, and records its turn", async () => {
  const { url, token } = await serve();
  const admin = await open(url, { token });
  const agent = await open(url, await admin.createToken("w", { agent: true }));
  await run(cairnTools(agent.workspace("w"), { turn: "m1" }), undefined, [write("/a", "1")]);
  const [{ turn, prompt, files }] = await admin.workspace("w").turns();
  assert.deepEqual([turn, prompt, files], ["m1", "Go.", 1]);
});
