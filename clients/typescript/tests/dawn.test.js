import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { NotFoundError, PermissionDeniedError, UnsupportedError } from "cairnfs";
import { cairnExec, cairnFilesystem, cairnSandboxProvider, compose, withExecLogging, withFilesystemLogging } from "cairnfs/dawn";
import { binary, configFile, scratch, temporaryStore } from "./support.js";

const place = scratch();
const store = await temporaryStore(place);
const provider = cairnSandboxProvider(store);

async function acquire(threadId, policy = { network: { mode: "deny" } }, from = provider) {
  const { signal } = new AbortController();
  const { filesystem, exec, workspaceRoot } = await from.acquire({ threadId, policy, signal });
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

test("network.mode takes effect, or is refused", async (t) => {
  const listener = createServer((socket) => socket.end("reached")).listen(0, "127.0.0.1");
  t.after(() => listener.close());
  await once(listener, "listening");
  const connect = `cat </dev/tcp/127.0.0.1/${listener.address().port}`;
  const open = cairnSandboxProvider(await temporaryStore("memory://", { network: true }));
  const heard = async (mode) => (await (await acquire("net", { network: { mode } }, open)).run(connect)).stdout;
  assert.deepEqual([await heard("allow"), await heard("deny")], ["reached", ""]);
  await assert.rejects(acquire("net", { network: { mode: "allow" } }), PermissionDeniedError);
});

test("memoryMb takes effect", async () => {
  const fill = "dd if=/dev/zero of=/dev/null bs=100M count=1 && echo filled";
  const { run } = await acquire("memory", { resources: { memoryMb: 64 } });
  assert.equal((await run("echo small")).stdout, "small\n");
  assert.equal((await run(fill)).stdout, "");
  assert.equal((await (await acquire("memory")).run(fill)).stdout, "filled\n");
});

test("files and commands obey the server's policy and the provider's", async () => {
  const strict = await temporaryStore("memory://", { config: configFile('enable = ["exec"]\n[guardrails]\nfile_names = ["*.md"]') });
  const asked = [];
  const approve = ({ diff }) => (asked.push(diff.files[0].change.path), asked.length === 1);
  const guarded = cairnSandboxProvider(strict, { policy: { guardrails: { approvalUnder: ["/out"] } }, approve });
  const { write, run, list } = await acquire("guarded", {}, guarded);
  await assert.rejects(write("a.sh", ""), PermissionDeniedError);
  await run("touch b.sh");
  assert.deepEqual(await list(), []);
  await run("mkdir out && echo 1 >out/yes.md");
  await run("echo 2 >out/no.md");
  assert.deepEqual(asked.length, 2);
  assert.deepEqual((await strict.workspace("thread:guarded").list("/out")).map(({ path }) => path), ["/out/yes.md"]);
});

test("middleware runs from the first to the last, and logging passes every method on", async () => {
  const workspace = store.workspace("middleware");
  const [seen, ctx] = [[], { workspaceRoot: "/w" }];
  const to = (name) => ({ destination: ({ method, args }) => seen.push([name, method, ...args]) });
  const base = cairnFilesystem(workspace);
  assert.equal(compose()(base), base);
  const files = compose(withFilesystemLogging(to("outer")), withFilesystemLogging({ ...to("inner"), content: true }))(base);
  await files.writeFile("/w/a", "abc", ctx);
  assert.equal((await files.statFile("/w/a", ctx)).size, 3);
  assert.equal((await withExecLogging(to("exec"))(cairnExec(workspace)).runCommand({ command: "cat a", cwd: "/w" }, ctx)).stdout, "abc");
  assert.deepEqual(seen, [
    ["outer", "writeFile", "/w/a", { bytes: 3, sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" }],
    ["inner", "writeFile", "/w/a", "abc"],
    ["exec", "runCommand", "cat a", "/w"],
  ]);
});
