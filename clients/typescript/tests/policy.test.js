import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { logCalls, PermissionDeniedError } from "cairnfs";
import { configFile, serve, temporaryStore, throughProxy } from "./support.js";

const store = await temporaryStore("memory://");
const WRITE = "writeWorkspaceFile";
const ASKING = { defaults: { needsApproval: true } };
const offered = async (workspace, options) => (await workspace.tools(options)).map(({ name }) => name);

test("tool names are known for a prefix, whether or not they are offered", async () => {
  const names = await store.workspace().toolNames({ prefix: "my-notes" });
  assert.deepEqual([names.readFile, names.deleteFile], ["readMyNotesWorkspaceFile", "deleteMyNotesWorkspaceFile"]);
  assert.equal((await store.workspace().toolNames({ profile: "voltagent" })).read_file, "read_file");
});

test("read-only and per-tool policies bind tools and file methods", async (t) => {
  const files = store.workspace(t.name);
  await files.write("/a", "1");
  const readOnly = files.withPolicy({ readOnly: true });
  assert.ok(!(await offered(readOnly)).includes(WRITE));
  for (const change of [
    () => readOnly.write("/a", "2"),
    () => readOnly.transaction((tx) => tx.delete("/a")),
    () => readOnly.undo(),
    () => readOnly.purge("/a"),
    () => readOnly.deleteNamespace(),
  ]) {
    await assert.rejects(change(), PermissionDeniedError, String(change));
  }
  assert.equal(await readOnly.readText("/a"), "1");

  const careful = files.withPolicy({
    tools: { write_file: { requireReadBeforeWrite: true }, edit_file: { enabled: false } },
  });
  const options = { profile: "voltagent" };
  const overwrite = () => careful.callTool("write_file", { file_path: "/a", content: "2", overwrite: true }, options);
  assert.ok(!(await offered(careful, options)).includes("edit_file"));
  await assert.rejects(overwrite());
  await careful.callTool("read_file", { file_path: "/a" }, options);
  await overwrite();
  assert.equal(await files.readText("/a"), "2");
});

test("mounts hide the rest, and may show another namespace", async (t) => {
  const files = store.workspace(t.name);
  await files.write("/private", "");
  await store.workspace("handbook").write("/rules.md", "Be kind.");
  const mounts = [
    { path: "/out", access: "readwrite" },
    { path: "/docs", access: "read", source: "handbook" },
  ];
  const mounted = files.withPolicy({ mounts });
  await mounted.write("/out/a", await mounted.readText("/docs/rules.md"));
  assert.deepEqual(
    (await mounted.list()).map(({ path }) => path),
    ["/docs", "/out"],
  );
  for (const call of [() => mounted.read("/private"), () => mounted.write("/docs/a", ""), () => mounted.log()]) {
    await assert.rejects(call(), PermissionDeniedError, String(call));
  }
});

test("a policy is only ever tightened", async () => {
  const config = configFile(
    'mounts = [{ path = "/docs", access = "read" }]\n[policy.tools.grepWorkspace]\nenabled = false',
  );
  const files = (await temporaryStore("memory://", { config })).workspace();
  await assert.rejects(
    files.withPolicy({ mounts: [{ path: "/docs", access: "readwrite" }] }).write("/docs/a", ""),
    PermissionDeniedError,
  );
  assert.ok(
    !(await offered(files.withPolicy({ tools: { grepWorkspace: { enabled: true } } }))).includes("grepWorkspace"),
  );
  assert.throws(() => files.withPolicy({ readOnly: true }).withPolicy({ readOnly: false }), { kind: "invalid_input" });
  await assert.rejects(store.workspace().withPolicy({ readonly: true }).write("/a", ""), { kind: "invalid_input" });
});

test("an approver gets the diff, and only `true` is a yes", async (t) => {
  const files = store.workspace(t.name);
  await files.write("/a", "old\n");
  const questions = [];
  const write = (answer) => {
    const approver = async (question) => (questions.push(question), answer());
    return files.withPolicy(ASKING).withApprover(approver).callTool(WRITE, { path: "/a", content: "new\n" });
  };
  await assert.rejects(
    write(() => false),
    PermissionDeniedError,
  );
  await assert.rejects(
    write(() => "no"),
    PermissionDeniedError,
  );
  await assert.rejects(
    write(() => assert.fail("the approver broke")),
    /the approver broke/,
  );
  assert.equal(await files.readText("/a"), "old\n");
  await write(() => true);
  assert.equal(await files.readText("/a"), "new\n");
  const { tool, arguments: given, diff } = questions.at(-1);
  assert.deepEqual([tool, given, diff.files[0].hunks[0].fromStart], [WRITE, { path: "/a", content: "new\n" }, 1]);
});

test("a file that changes during the decision is asked about again", async (t) => {
  const files = store.workspace(t.name);
  await files.write("/a", "first\n");
  const replaced = [];
  async function approver({ diff }) {
    if (replaced.push(diff.files[0].hunks[0].lines[0].text) === 1) await files.write("/a", "second\n");
    return true;
  }
  await files
    .withPolicy({ guardrails: { approvalUnder: ["/"] } })
    .withApprover(approver)
    .write("/a", new Blob(["third\n"]));
  assert.deepEqual([replaced, await files.readText("/a")], [["first", "second"], "third\n"]);
});

test("on a private store a call with no approver is refused at once, unless it is left to a reviewer", async (t) => {
  const files = store.workspace(t.name);
  const asking = files.withPolicy(ASKING);
  const args = { path: "/a", content: "" };
  await assert.rejects(asking.callTool(WRITE, args), PermissionDeniedError);
  await assert.rejects(asking.withApprover(() => true).write("/a", Readable.from(["once"])), PermissionDeniedError);

  const waiting = asking.withApprover("reviewer").callTool(WRITE, args);
  let approval;
  while (!approval) [approval] = await files.approvals();
  await files.decide(approval.id, { approve: true });
  await waiting;
  assert.equal(await files.exists("/a"), true);
});

test("an abort ends a call whose approver has not answered", async (t) => {
  const stop = new AbortController();
  const files = store
    .workspace(t.name)
    .withPolicy(ASKING)
    .withApprover(() => new Promise(() => stop.abort()));
  await assert.rejects(files.callTool(WRITE, { path: "/a", content: "" }, { signal: stop.signal }), {
    name: "AbortError",
  });
});

test("an approved change whose answer is lost is made once", async (t) => {
  const { workspace, faults } = await throughProxy(t, await serve());
  const step = await workspace
    .withPolicy(ASKING)
    .withApprover(() => (faults.push("drop"), true))
    .append("/log", "once\n");
  assert.deepEqual([step.replayed, await workspace.readText("/log")], [true, "once\n"]);
});

test("middleware runs from the first to the last, and logging leaves content out", async (t) => {
  const logged = [];
  const redirect = (call, next) => next({ ...call, arguments: { ...call.arguments, path: "/moved" } });
  const log = logCalls((call) => logged.push(call));
  const files = store.workspace(t.name).withMiddleware(log, redirect).withMiddleware(log);
  await files.callTool(WRITE, { path: "/a", content: "secret" });
  const entry = (path) => ({ namespace: t.name, tool: WRITE, paths: { path }, sizes: { content: 8 } });
  assert.deepEqual([logged, await files.readText("/moved")], [[entry("/a"), entry("/moved")], "secret"]);
});

test("the attachment note names the files that are not shown", async () => {
  const image = { name: "cat.png", path: "/uploads/2", shownAsImage: true };
  assert.match(
    await store.attachmentNote([{ name: "Q3.xlsx", path: "/uploads/1" }, image]),
    /: Q3\.xlsx \(\/uploads\/1\)$/,
  );
  assert.equal(await store.attachmentNote([image]), "");
});
