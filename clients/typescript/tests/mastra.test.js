import "./agents/offline.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent } from "@mastra/core/agent";
import * as mastra from "@mastra/core/workspace";
import { CairnFilesystem, CairnSandbox, cairnWorkspace } from "cairnfs/mastra";
import { call, edit, read, run, write } from "./agents/mastra.js";
import { scriptedModel } from "./agents/model.js";
import { agentSuite } from "./agents/suite.js";
import { scratch } from "./support.js";

const store = await agentSuite("mastra");
const EDIT = "mastra_workspace_edit_file";
const TREE = {
  "a.md": "one\n😀 two\ntwo\n",
  ".hidden/h.md": "two\n",
  "src/.gitignore": "skipped.md\n",
  "src/skipped.md": "two\n",
  "src/b.ts": "Two\n",
  "src/deep/c.md": "two\n",
};

/** Cairn's filesystem and Mastra's own, holding the same tree. */
async function twins(t) {
  const files = store.workspace(t.name);
  const both = [new CairnFilesystem(files), new mastra.LocalFilesystem({ basePath: scratch() })];
  for (const each of both) for (const entry of Object.entries(TREE)) await each.writeFile(...entry);
  return { files, ours: both[0], theirs: both[1] };
}

test("each method answers and throws as Mastra's own filesystem does", async (t) => {
  const { ours, theirs } = await twins(t);
  const steps = [
    ["writeFile", "bin", new Uint8Array([0, 255])],
    ["appendFile", "bin", Buffer.from([7])],
    ["appendFile", "new/log", "line"],
    ["readFile", "bin"],
    ["readFile", "bin", { encoding: "base64" }],
    ["readFile", "./a.md", { encoding: "utf-8" }],
    ["readFile", "missing"],
    ["readFile", "src"],
    ["writeFile", "a.md", "x", { overwrite: false }],
    ["writeFile", "no/parent", "x", { recursive: false }],
    ["writeFile", "a.md", "x", { expectedMtime: new Date(1) }],
    ["writeFile", "fresh", "x", { expectedMtime: new Date(1), recursive: false }],
    ["copyFile", "a.md", "fresh"],
    ["copyFile", "a.md", "bin", { overwrite: false }],
    ["copyFile", "missing", "x"],
    ["copyFile", "src", "copy"],
    ["copyFile", "src", "copy", { recursive: true }],
    ["writeFile", "copy/own", "kept"],
    ["writeFile", "copy/b.ts", "changed"],
    ["copyFile", "src", "copy", { recursive: true, overwrite: false }],
    ["readFile", "copy/b.ts"],
    ["copyFile", "src", "copy", { recursive: true }],
    ["readdir", "copy", { recursive: true }],
    ["moveFile", "fresh", "bin", { overwrite: false }],
    ["moveFile", "fresh", "bin"],
    ["moveFile", "missing", "x"],
    ["moveFile", "new", "old"],
    ["mkdir", "x/y", { recursive: false }],
    ["mkdir", "x", { recursive: false }],
    ["mkdir", "x/y/z"],
    ["mkdir", "."],
    ["mkdir", "a.md"],
    ["rmdir", "x"],
    ["rmdir", "a.md"],
    ["rmdir", "missing"],
    ["rmdir", "missing", { force: true }],
    ["rmdir", "x/y"],
    ["rmdir", "x/y", { recursive: true }],
    ["mkdir", "x/y"],
    ["rmdir", "x/y"],
    ["exists", "x"],
    ["rmdir", "copy", { recursive: true }],
    ["deleteFile", "src"],
    ["deleteFile", "missing"],
    ["deleteFile", "missing", { force: true }],
    ["deleteFile", "bin"],
    ["exists", "bin"],
    ["stat", "missing"],
    ["readdir", "missing"],
    ["readdir", "a.md"],
    ["readdir", "."],
    ["readdir", ".", { recursive: true }],
    ["readdir", ".", { recursive: true, maxDepth: 1, extension: ["ts", ".md"] }],
  ];
  const sorted = (value) => (Array.isArray(value) ? value.map((entry) => JSON.stringify(entry)).sort() : value);
  const thrown = (error) => ({ class: error.constructor, path: error.path });
  for (const [method, ...args] of steps) {
    const outcome = (filesystem) => filesystem[method](...args).then(sorted, thrown);
    assert.deepEqual(await outcome(ours), await outcome(theirs), `${method} ${JSON.stringify(args)}`);
  }
});

test("the model is told what Mastra's own filesystem would tell it", async (t) => {
  const { files, theirs } = await twins(t);
  const calls = [
    read("a.md"),
    call("list_files", { maxDepth: 3 }),
    call("list_files", { path: "src", maxDepth: 1, showHidden: true }),
    call("grep", { pattern: "two" }),
    call("grep", { pattern: "two", path: "src", caseSensitive: false }),
    call("grep", { pattern: "one", contextLines: 1 }),
    call("grep", { pattern: "(?<=t)wo", path: "src" }),
    call("grep", { pattern: "two", path: ".hidden" }),
    call("mkdir", { path: "made" }),
    call("delete", { path: "src", recursive: true }),
    call("list_files", {}),
  ];
  const expected = await run(new mastra.Workspace({ filesystem: theirs }), "ann", calls);
  assert.deepEqual(await run(cairnWorkspace(files), "ann", calls), expected);
});

test("stat, walk and grep work in the store", async (t) => {
  const { files, ours } = await twins(t);
  await ours.writeFile("src/data", "{}", { mimeType: "application/json" });
  const { created, modified } = await files.stat("/src/data");
  const times = { createdAt: new Date(created), modifiedAt: new Date(modified) };
  const stat = { name: "data", path: "src/data", type: "file", size: 2, mimeType: "application/json", ...times };
  assert.deepEqual(await ours.stat("src/data"), stat);

  const walk = async (options) => (await ours.walk(".", options)).map(({ path }) => path).sort();
  assert.deepEqual(await walk({ maxDepth: 1 }), ["a.md", "src"]);
  assert.deepEqual(await walk({ includeHidden: true, skipDirectoryNames: ["src"] }), [".hidden", ".hidden/h.md", "a.md"]);

  const search = { pattern: "two", path: ".", caseSensitive: true, includeHidden: true };
  assert.deepEqual(await ours.grep({ ...search, maxCountPerFile: 1, maxTotalMatches: 2 }), [
    { path: ".hidden/h.md", matches: [{ line: 1, column: 0, text: "two", before: [], after: [] }] },
    { path: "a.md", matches: [{ line: 2, column: 3, text: "😀 two", before: [], after: [] }] },
  ]);
  await assert.rejects(ours.grep({ ...search, pattern: "(?=t)" }), mastra.UnsupportedGrepPatternError);
  await files.write("/.hidden/many.md", "two\n".repeat(1500));
  const [first] = await ours.grep({ ...search, includeHidden: false, maxTotalMatches: 1 });
  assert.equal(first.path, "a.md");
});

test("an earlier state refuses changes with Mastra's error", async (t) => {
  const { files } = await twins(t);
  const earlier = new CairnFilesystem(await files.at(1));
  assert.equal(await earlier.exists("src"), false);
  await assert.rejects(earlier.writeFile("a.md", "x"), mastra.PermissionError);
});

test("of parallel writes that expect one time, one wins", async (t) => {
  const { ours } = await twins(t);
  const { modifiedAt: expectedMtime } = await ours.stat("a.md");
  const results = await Promise.allSettled([..."0123"].map((n) => ours.writeFile("a.md", n, { expectedMtime })));
  const winners = results.flatMap(({ reason }, n) => (reason instanceof mastra.StaleFileError ? [] : [`${n}`]));
  assert.deepEqual(winners, [await ours.readFile("a.md", { encoding: "utf-8" })]);
});

test("the edit tool reports failures, and keeps its name and hooks", async (t) => {
  const { files } = await twins(t);
  const seen = [];
  const hooks = {
    beforeToolCall: ({ input }) => (input.path === "src/b.ts" ? { proceed: false, output: "locked" } : undefined),
    afterToolCall: ({ output, error }) => void seen.push(output ?? error.constructor),
  };
  const workspace = cairnWorkspace(files, { tools: { hooks, [EDIT]: { name: "change" } } });
  const change = (path, old_string, replace_all) => ["change", { path, old_string, new_string: "$&", replace_all }];
  const calls = [change("a.md", "two"), change("a.md", "six"), change("a.md", "two", true), change("nil", "x")];
  const [ambiguous, absent, done, , locked] = await run(workspace, "ann", [...calls, change("src/b.ts", "Two")]);
  assert.match(ambiguous, /2/);
  assert.match(absent, /not/);
  assert.deepEqual([done, locked], ["Replaced 2 occurrences in a.md", "locked"]);
  assert.deepEqual(seen, [ambiguous, absent, done, mastra.FileNotFoundError]);
  assert.equal(await files.readText("/a.md"), "one\n😀 $&\n$&\n");
  assert.equal((await files.log())[0].op, "edit");
});

test("an edit that needs approval waits", async (t) => {
  const { files } = await twins(t);
  const workspace = cairnWorkspace(files, { tools: { [EDIT]: { requireApproval: true } } });
  const model = scriptedModel([edit("a.md", "one", "1")]);
  const { finishReason } = await new Agent({ id: "a", name: "a", instructions: "Work.", model, workspace }).generate("Go.");
  assert.equal(finishReason, "suspended");
  assert.equal(await files.readText("/a.md"), TREE["a.md"]);
});

test("requireReadBeforeWrite holds for the edit tool", async (t) => {
  const { files } = await twins(t);
  const tools = { [EDIT]: { requireReadBeforeWrite: ({ args }) => args.path === "a.md" } };
  const calls = [edit("a.md", "one", "1"), read("a.md"), edit("a.md", "one", "uno"), edit("src/b.ts", "Two", "2")];
  const [unread] = await run(cairnWorkspace(files, { tools }), "ann", calls);
  assert.match(JSON.stringify(unread), /has not been read/);
  assert.match(await files.readText("/a.md"), /^uno/);
  assert.equal((await files.log())[0].op, "edit");
});

test("an agent's commands and file tools share files, and undo takes a command back", async () => {
  const sandboxOf = ({ requestContext }) => new CairnSandbox(store, { id: requestContext.get("user") });
  const workspace = cairnWorkspace(sandboxOf, { sandbox: sandboxOf });
  const shell = (command) => call("execute_command", { command });
  const told = await run(workspace, "ann", [write("a.txt", "low"), shell("tr a-z A-Z <a.txt | tee b.txt"), read("b.txt")]);
  assert.match(told[1], /LOW/);
  assert.match(told[2], /LOW/);
  assert.deepEqual(await run(workspace, "bob", [shell("ls")]), ["(no output)"]);
  const files = await new CairnSandbox(store, { id: "ann" }).workspace();
  await files.undo();
  assert.deepEqual([await files.exists("/a.txt"), await files.exists("/b.txt")], [true, false]);
});

test("executeCommand takes arguments, a directory, variables, a timeout and a signal", async () => {
  const sandbox = new CairnSandbox(store, { env: { A: "1", B: "2" } });
  await sandbox.executeCommand("mkdir -p d/e && echo x >d/f && ln -s d link");
  const output = async (...args) => (await sandbox.executeCommand(...args)).stdout;
  assert.equal(await output("printf '%s|'", ["a b", "$A'; ls"]), "a b|$A'; ls|");
  assert.equal(await output("echo $A$B$C", [], { env: { B: undefined, C: "3" } }), "13\n");
  for (const cwd of ["d", "/d", "/workspace/d"]) assert.equal(await output("pwd", [], { cwd }), "/workspace/d\n");
  const inside = sandbox.clone({ sandboxId: sandbox.sandboxId, workingDirectory: "/workspace/d" });
  assert.equal((await inside.executeCommand("echo $A $PWD", [], { cwd: "e" })).stdout, "1 /workspace/d/e\n");

  const heard = [];
  const listen = (text) => heard.push(text);
  const failed = await sandbox.executeCommand("echo out; echo err >&2; exit 3", [], { onStdout: listen, onStderr: listen });
  assert.deepEqual([failed.success, failed.exitCode, heard], [false, 3, ["out\n", "err\n"]]);
  const late = await sandbox.executeCommand("sleep 60", [], { timeout: 100 });
  assert.deepEqual([late.success, late.timedOut, late.exitCode], [false, true, 124]);
  await assert.rejects(sandbox.executeCommand("sleep 60", [], { abortSignal: AbortSignal.timeout(200) }));
  assert.equal(await output("echo free"), "free\n");

  const filesystem = new CairnFilesystem(sandbox);
  assert.equal(await filesystem.realpath("link/f"), "/d/f");
  const link = { name: "link", type: "directory", isSymlink: true, symlinkTarget: "d" };
  assert.deepEqual(await filesystem.readdir("."), [{ name: "d", type: "directory" }, link]);
  await filesystem.deleteFile("link");
  assert.equal(await filesystem.exists("d/f"), true);
});

test("a checkpoint seeds new sandboxes, and a snapshot replaces it", async () => {
  const base = new CairnSandbox(store, { prefix: "fleet/", checkpointName: "base" });
  const text = async (sandbox) => (await sandbox.executeCommand("cat state")).stdout;
  const save = async (sandbox, state) => {
    await (await sandbox.workspace()).write("/state", state);
    await sandbox.snapshot();
  };
  assert.equal(base.supportsCheckpoints, true);
  assert.deepEqual(await base.start(), { outcome: "created" });
  await save(base, "first");
  await save(base, "second");
  await (await base.workspace()).write("/state", "unsaved");

  const session = () => base.clone({ checkpointName: "base/session", seedCheckpointName: "base" });
  const one = session();
  assert.match((await run(cairnWorkspace(one), "ann", [read("state")]))[0], /second/);
  await save(one, "own");
  assert.deepEqual([await text(session()), await text(base.clone())], ["own", "second"]);
  assert.equal(await text(base.clone({ checkpointName: "unknown" })), "");

  await cairnWorkspace(base).destroy();
  const again = base.clone({ id: base.id });
  assert.deepEqual(await again.start(), { outcome: "connected" });
  assert.equal(await text(again), "unsaved");
});

test("parallel snapshots leave one checkpoint, and seeding meanwhile always finds one", async () => {
  const base = new CairnSandbox(store, { prefix: "race/", checkpointName: "base" });
  await (await base.workspace()).write("/state", "saved");
  await base.snapshot();
  const seed = async () => (await base.clone({ id: crypto.randomUUID() }).workspace()).readText("/state");
  const twice = (job) => async () => [await job(), await job()];
  const jobs = [twice(() => base.snapshot()), twice(seed)];
  await Promise.all(Array.from({ length: 12 }, (_, n) => jobs[n % 2]()));
  assert.equal((await store.namespaces({ prefix: "race/checkpoint/" })).length, 1);
});

const PATCH = "mastra_workspace_apply_patch";
const patch = (...lines) => call("apply_patch", { patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
const CHANGES = ["*** Update File: src/b.ts", "-Two", "+2", "*** Add File: new.md", "+new", "*** Delete File: a.md"];

test("a patch is one step, and the model is told what Mastra would tell it", async (t) => {
  const { files, theirs } = await twins(t);
  const tools = { [PATCH]: { enabled: true } };
  const calls = [patch(...CHANGES, "*** Delete File: missing"), patch(...CHANGES), read("src/b.ts"), read("new.md")];
  const { head } = await files.usage();
  const expected = await run(new mastra.Workspace({ filesystem: theirs, tools }), "ann", calls);
  assert.deepEqual(await run(cairnWorkspace(files, { tools }), "ann", calls), expected);
  const [{ seq, changes }] = await files.log();
  assert.deepEqual([seq, changes.map(({ path }) => path)], [head + 1, ["/a.md", "/new.md", "/src/b.ts"]]);
});

test("a patch is one step with requireReadBeforeWrite too, and a refusal leaves nothing", async (t) => {
  const { files } = await twins(t);
  const outcomes = [];
  const afterToolCall = ({ toolName, error }) => void (toolName === PATCH && outcomes.push(error?.constructor));
  const tools = { [PATCH]: { enabled: true, requireReadBeforeWrite: true }, hooks: { afterToolCall } };
  const calls = [patch(...CHANGES), read("a.md"), read("src/b.ts"), patch(...CHANGES)];
  const { head } = await files.usage();
  await run(cairnWorkspace(files.withPolicy({ deny: { writeFile: ["/a.md"] } }), { tools }), "ann", calls);
  assert.equal((await files.usage()).head, head);
  await run(cairnWorkspace(files, { tools }), "ann", calls);
  assert.deepEqual([(await files.usage()).head, await files.readText("src/b.ts")], [head + 1, "2\n"]);
  assert.deepEqual(outcomes, [mastra.FileReadRequiredError, mastra.PermissionError, mastra.FileReadRequiredError, undefined]);
});

test("parallel patches and AST edits of one file all survive", async (t) => {
  const files = store.workspace(t.name);
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  const program = (verb) => numbers.map((n) => `${verb}${n}(${n});\n`).join("");
  await files.write("/a.js", program("open"));
  const change = (n) =>
    n % 2
      ? patch("*** Update File: a.js", `-open${n}(${n});`, `+done${n}(${n});`)
      : call("ast_edit", { path: "a.js", pattern: `open${n}($A)`, replacement: `done${n}($A)` });
  await Promise.all(numbers.map((n) => run(cairnWorkspace(files, { tools: { [PATCH]: { enabled: true } } }), "ann", [change(n)])));
  assert.deepEqual([await files.readText("/a.js"), (await files.usage()).head], [program("done"), 9]);
});

test("files and commands carry the user's message as their turn, so a rewind needs only its id", async () => {
  const sandbox = new CairnSandbox(store);
  const said = (id, content) => [{ id, role: "user", content }];
  await run(cairnWorkspace(sandbox), "ann", [write("a", "1"), edit("a", "1", "2")], said("m1", "Draft it."));
  await run(cairnWorkspace(sandbox), "ann", [call("execute_command", { command: "echo 3 >a" })], said("m2", "Run it."));
  const files = await sandbox.workspace();
  const turns = (await files.turns()).map(({ turn, prompt, steps }) => [turn, prompt, steps]);
  assert.deepEqual(turns, [["m2", "Run it.", [3]], ["m1", "Draft it.", [1, 2]]]);
  await files.rewind("m2");
  assert.equal(await files.readText("a"), "2");
});

test("a sandbox spawns processes, which take input and can be killed", async () => {
  const sandbox = new CairnSandbox(store, { env: { A: "1" } });
  const heard = [];
  const echo = await sandbox.processes.spawn("echo $A; tee got; exit 3", { onStdout: (text) => heard.push(text) });
  await echo.sendStdin("é\n");
  await echo.closeStdin();
  const { exitCode, stdout } = await echo.wait();
  assert.deepEqual([exitCode, stdout, heard.join("")], [3, "1\né\n", "1\né\n"]);
  assert.equal(await (await sandbox.workspace()).readText("got"), "é\n");

  const [first, second] = [await sandbox.processes.spawn("sleep 600"), await sandbox.processes.spawn("sleep 600")];
  assert.deepEqual((await sandbox.processes.list()).map(({ running }) => running), [false, true, true]);
  assert.deepEqual([await sandbox.processes.kill(first.pid), await sandbox.processes.kill("none")], [true, false]);
  await cairnWorkspace(sandbox).destroy();
  assert.deepEqual([(await first.wait()).killed, (await second.wait()).killed], [true, true]);
});

test("an agent's background process is found again in its next request", async () => {
  const sandboxOf = () => new CairnSandbox(store, { id: "background" });
  const workspace = cairnWorkspace(sandboxOf, { sandbox: sandboxOf });
  const start = call("execute_command", { command: "cat; echo served | tee out", background: true });
  await run(workspace, "ann", [start], [{ id: "m1", role: "user", content: "Serve." }]);
  const [{ pid }] = await sandboxOf().processes.list();
  const [told] = await run(workspace, "ann", [call("get_process_output", { pid, wait: true })]);
  assert.match(told, /served/);
  const [{ turn, prompt, files }] = await (await sandboxOf().workspace()).turns();
  assert.deepEqual([turn, prompt, files], ["m1", "Serve.", 1]);
});
