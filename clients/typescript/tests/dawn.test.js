import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { NotFoundError, PermissionDeniedError, UnsupportedError } from "cairnfs";
import { cairnExec, cairnFilesystem, cairnSandboxProvider } from "cairnfs/dawn";
import { binary, scratch, temporaryStore } from "./support.js";

const place = scratch();
const store = await temporaryStore(place);
const provider = cairnSandboxProvider(store);

async function acquire(threadId, policy = { network: { mode: "deny" } }) {
  const { signal } = new AbortController();
  const { filesystem, exec, workspaceRoot } = await provider.acquire({ threadId, policy, signal });
  const ctx = { signal, workspaceRoot };
  return {
    write: (name, text) => filesystem.writeFile(`${workspaceRoot}/${name}`, text, ctx),
    read: (name) => filesystem.readFile(`${workspaceRoot}/${name}`, ctx),
    list: () => filesystem.listDir(workspaceRoot, ctx),
    run: (command, env) => exec.runCommand({ command, env }, ctx),
  };
}

test("conformance: a second acquire sees the first one's file", async () => {
  await (await acquire("again")).write("a", "kept");
  assert.equal(await (await acquire("again")).read("a"), "kept");
});

test("conformance: two threads never see each other's files", async () => {
  await (await acquire("one")).write("a", "private");
  const other = await acquire("two");
  await assert.rejects(other.read("a"), NotFoundError);
  assert.equal((await other.run("ls -A")).stdout, "");
});

test("conformance: files survive release, and are gone after destroy", async () => {
  await (await acquire("life")).run("echo kept >a");
  await provider.release("life");
  assert.deepEqual(await (await acquire("life")).list(), ["a"]);
  await provider.destroy("life");
  await provider.destroy("life");
  const fresh = await acquire("life");
  assert.deepEqual([await fresh.list(), (await fresh.run("ls -A")).stdout], [[], ""]);
});

test("conformance: `true` gives a numeric exit code", async () => {
  const { run } = await acquire("exit");
  assert.deepEqual(await run("true"), { stdout: "", stderr: "", exitCode: 0 });
  assert.equal((await run("kill -9 $$")).exitCode, 137);
  assert.equal((await provider.preflight()).ok, true);
});

test("files outlive their process, and `cairn undo` takes a command's edit back", async () => {
  const script = `import { open } from "cairnfs";
    import { cairnSandboxProvider } from "cairnfs/dawn";
    const provider = cairnSandboxProvider(await open(${JSON.stringify(place)}));
    const { filesystem, exec, workspaceRoot } = await provider.acquire({ threadId: "restart" });
    await filesystem.writeFile("/workspace/plan.md", "Monday", { workspaceRoot });
    await exec.runCommand({ command: "sed -i s/Monday/Friday/ /workspace/plan.md" }, { workspaceRoot });`;
  execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: new URL(".", import.meta.url) });
  const { read } = await acquire("restart");
  assert.equal(await read("plan.md"), "Friday");
  execFileSync(binary, ["--store", place, "--namespace", "thread:restart", "undo"]);
  assert.equal(await read("plan.md"), "Monday");
});

test("20 parallel edits by commands all survive", async () => {
  const { write, read, run } = await acquire("parallel");
  const numbers = Array.from({ length: 20 }, (_, n) => n);
  const list = (state) => numbers.map((n) => `${n} ${state}\n`).join("");
  await write("tasks", list("open"));
  await Promise.all(numbers.map((n) => run(`sed -i 's/^${n} open/${n} done/' tasks`)));
  assert.equal(await read("tasks"), list("done"));
});

test("a policy is applied or refused", async () => {
  const { run } = await acquire("policy", { env: { A: "1", B: "1" } });
  assert.equal((await run("echo $A$B", { B: "2" })).stdout, "12\n");
  const hurried = await acquire("policy", { resources: { timeoutMs: 200 } });
  await assert.rejects(hurried.run("sleep 60"), /Command timeout after 200ms: sleep 60/);
  await assert.rejects(acquire("policy", { resources: { cpus: 1 } }), UnsupportedError);
});

test("the backends map Dawn's root to the namespace", async () => {
  const workspace = store.workspace("backends");
  const files = cairnFilesystem(() => workspace, { maxFileBytes: 3 });
  const ctx = { workspaceRoot: "/app/ws" };
  assert.deepEqual(await files.writeFile("/app/ws/d/a", "éé", ctx), { bytesWritten: 4 });
  assert.equal(await workspace.readText("/d/a"), "éé");
  await assert.rejects(files.readFile("/app/ws/d/a", ctx), /File too large: 4 bytes \(max 3\) at \/app\/ws\/d\/a/);
  assert.deepEqual(await files.readBinaryFile("/app/ws/d/a", ctx, { maxBytes: Infinity }), Buffer.from("éé"));
  for (const outside of ["/app/ws2/a", "/app/ws/../a"]) {
    await assert.rejects(files.writeFile(outside, "", ctx), PermissionDeniedError);
  }
  assert.equal(await files.realPath("/app/ws2/a", ctx), "/app/ws2/a");

  await cairnExec(workspace).runCommand({ command: "ln -s a link", cwd: "/app/ws/d" }, ctx);
  assert.equal(await files.realPath("/app/ws/d/link", ctx), "/app/ws/d/a");
  // Dawn's gate judges the real path, so it must be the same for every spelling.
  await workspace.write("/caf\u00e9/key", "");
  assert.equal(await files.realPath("/app/ws/cafe\u0301//key", ctx), "/app/ws/caf\u00e9/key");
  assert.equal(await files.realPath("/app/ws/no/such", ctx), "/app/ws/no/such");
  const before = await files.statFile("/app/ws/d/a", ctx);
  await files.mkdir("/app/ws/d/e/f", ctx);
  await files.touchFile("/app/ws/d/a", ctx);
  assert.ok((await files.statFile("/app/ws/d/a", ctx)).mtimeMs > before.mtimeMs);
  await files.removeFile("/app/ws/d/link", ctx);
  await files.removeFile("/app/ws/d/link", ctx);
  assert.deepEqual(await files.listDir("/app/ws/d", ctx), ["a", "e"]);
});
