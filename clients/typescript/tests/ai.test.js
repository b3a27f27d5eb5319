import assert from "node:assert/strict";
import { test } from "node:test";
import { cairnTools } from "cairnfs/ai";
import { read, run } from "./agents/ai.js";
import { agentSuite } from "./agents/suite.js";

const store = await agentSuite("ai");

test("prefixes keep two workspaces apart in one agent", async () => {
  const [notes, code] = [store.workspace("notes"), store.workspace("code")];
  const tools = {
    ...(await cairnTools(notes, { prefix: "notes" })),
    ...(await cairnTools(code, { prefix: "code", profile: "voltagent" })),
  };
  await run(tools, undefined, [
    ["writeNotesWorkspaceFile", { path: "/a.md", content: "a note" }],
    ["code_write_file", { file_path: "/b.js", content: "code" }],
  ]);
  assert.equal(await code.readText("b.js"), "code");
  const manifest = await notes.manifest({ prefix: "notes" });
  assert.match(manifest, /Workspace \(notes\).*\/a\.md/s);
  assert.doesNotMatch(manifest, /b\.js/);
});

test("an image reaches the model as an image", async () => {
  const workspace = store.workspace("images");
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  await workspace.write("dot.png", Buffer.from(png, "base64"));
  const [[, image]] = await run(cairnTools(workspace), undefined, [read("/dot.png")]);
  assert.deepEqual(image, { type: "image-data", data: png, mediaType: "image/png" });
});
