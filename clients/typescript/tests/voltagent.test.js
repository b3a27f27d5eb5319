import "./agents/offline.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { Workspace } from "@voltagent/core";
import { cairnBackend } from "cairnfs/voltagent";
import { agentSuite } from "./agents/suite.js";
import { edit, read, run, write } from "./agents/voltagent.js";

const store = await agentSuite("voltagent");
const over = (files) => new Workspace({ filesystem: { backend: cairnBackend(files) } });

async function backendWith(t, contents) {
  const files = store.workspace(t.name);
  for (const [path, content] of Object.entries(contents)) await files.write(path, content);
  return { files, backend: cairnBackend(files)({ state: {} }) };
}

test("the model is told what VoltAgent's own backend would tell it", async (t) => {
  const calls = [
    write("/a.md", "one\ntwo\ntwo"),
    write("/src/deep/b.md", "two"),
    write("/empty.md", ""),
    write("/long.txt", "x".repeat(25_000)),
    ["write_file", { file_path: "/src/c.ts", content: "old" }],
    ["write_file", { file_path: "/src/c.ts", content: "new", overwrite: true }],
    ["edit_file", { file_path: "/a.md", old_string: "two", new_string: "$& two", replace_all: true }],
    ...["/a.md", "/src/c.ts", "/empty.md", "/long.txt", "/missing", "/src"].map(read),
    ["read_file", { file_path: "/a.md", offset: 1, limit: 1 }],
    ["read_file", { file_path: "/a.md", offset: 3 }],
    ["mkdir", { path: "/kept" }],
    ["ls", { path: "/" }],
    ["ls", { path: "/missing" }],
    ["list_tree", {}],
    ["glob", { pattern: "a.*" }],
    ["glob", { pattern: "b.md" }],
    ["glob", { pattern: "**/*.md", path: "/src" }],
    ["glob", { pattern: "*", path: "/missing" }],
    ["grep", { pattern: "tw+o" }],
    ["grep", { pattern: "two", glob: "*.md" }],
    ["grep", { pattern: "two", glob: "!*.md" }],
    ["grep", { pattern: "two", path: "/src" }],
    ["grep", { pattern: "two", path: "/missing" }],
    ["stat", { path: "/missing" }],
    ["rmdir", { path: "/kept" }],
    ["delete_file", { file_path: "/a.md" }],
    ["delete_file", { file_path: "/src/deep", recursive: true }],
    ["rmdir", { path: "/src", recursive: true }],
    ["list_tree", {}],
  ];
  const ours = await run(over(store.workspace(t.name)), "ann", calls);
  const theirs = await run(new Workspace({}), "ann", calls);
  assert.equal(ours.length, calls.length);
  assert.deepEqual(ours, theirs);
});

test("a write into a directory that exists is one step", async (t) => {
  const { files } = await backendWith(t, { "/src/a": "a" });
  await run(over(files), "ann", [write("/src/b", "b")]);
  assert.deepEqual((await files.log()).map(({ op }) => op), ["write", "write"]);
});

test("a refusal is a result that names the cause, and changes nothing", async (t) => {
  const { files, backend } = await backendWith(t, { "/dir/a": "x x", "/image": new Uint8Array([0, 1]) });
  const before = await files.log();
  const refusals = [
    [backend.write("/dir/a", "y"), /already exists/],
    [backend.write("/dir", "y", { overwrite: true }), /directory/],
    [backend.write("/../out", "y"), /root/],
    [backend.edit("/dir/a", "x", "y"), /2/],
    [backend.edit("/dir/a", "z", "y"), /not/],
    [backend.edit("/missing", "x", "y"), /missing/],
    [backend.delete("/dir"), /directory/],
    [backend.delete("/missing"), /missing/],
    [backend.mkdir("/dir/a"), /dir\/a/],
    [backend.mkdir("/no/parent", false), /does not exist/],
    [backend.rmdir("/dir"), /holds files/],
    [backend.rmdir("/dir/a", true), /not a directory/],
    [backend.rmdir("/missing"), /missing/],
  ];
  for (const [result, cause] of refusals) assert.match((await result).error, cause);
  assert.match(await backend.grepRaw("("), /regex/);
  assert.match(await backend.read("/image"), /^Error: .*binary/);
  assert.match(await backend.read("/dir/a", -1), /^Error: .*offset/);
  await assert.rejects(backend.readRaw("/missing"), { kind: "not_found" });
  assert.deepEqual(await files.log(), before);
});

test("stat, exists and readRaw describe a file", async (t) => {
  const { files, backend } = await backendWith(t, { "/dir/a": "é\r\nb\n" });
  const { created: created_at, modified: modified_at } = await files.stat("/dir/a");
  assert.deepEqual(await backend.stat("/dir/a"), { path: "/dir/a", is_dir: false, size: 6, created_at, modified_at });
  assert.deepEqual(await backend.readRaw("/dir/a"), { content: ["é\r", "b", ""], created_at, modified_at });
  assert.equal(await backend.read("/dir/a"), "     1\té\n     2\tb");
  assert.equal((await backend.stat("/dir")).is_dir, true);
  assert.equal(await backend.stat("/dir/a/b"), null);
  assert.deepEqual([await backend.exists("/dir"), await backend.exists("/b")], [true, false]);
});

test("of parallel writes to a new path, one wins", async (t) => {
  const { files, backend } = await backendWith(t, {});
  const results = await Promise.all(["0", "1", "2", "3"].map((n) => backend.write("/a", n)));
  const winners = results.flatMap(({ error }, n) => (error ? [] : [`${n}`]));
  assert.deepEqual(winners, [await files.readText("/a")]);
});

test("a resolver may be async, and its failure reaches no namespace", async (t) => {
  const files = store.workspace(t.name);
  const workspace = over(async ({ operationContext }) => {
    if (operationContext.userId !== "ann") throw new Error("unknown user");
    return files;
  });
  await run(workspace, "ann", [write("/a", "ann's")]);
  assert.match(JSON.stringify(await run(workspace, "eve", [edit("/a", "ann", "eve")])), /unknown user/);
  assert.equal(await files.readText("/a"), "ann's");
});

test("changes carry the user's message as their turn, so a rewind needs only its id", async (t) => {
  const files = store.workspace(t.name);
  const said = (id, text) => [{ id, role: "user", parts: [{ type: "text", text }] }];
  const long = `${"é".repeat(30_000)}\ud800`;
  await run(over(files), "ann", [write("/a", "1"), write("/b", "1")], said("m1", "Draft it \ud800"));
  await run(over(files), "ann", [edit("/a", "1", "2")], said("m2", long));
  await run(over(files), "ann", [write("/c", "")], "No id.");
  await run(over(files.withTurn("own")), "ann", [write("/d", "")], said("m4", "Named by the application."));
  const [own, unnamed, ...named] = (await files.turns()).map(({ turn, prompt }) => [turn, prompt]);
  assert.deepEqual([own, unnamed[1]], [["own", null], "No id."]);
  assert.deepEqual(named, [["m2", long.slice(0, 21_000)], ["m1", "Draft it \ufffd"]]);
  assert.deepEqual((await files.log({ turn: "m1" })).map(({ message }) => message), [null, "Draft it \ufffd"]);
  await files.rewind("m2");
  assert.deepEqual([await files.readText("/a"), await files.exists("/c")], ["1", false]);
});
