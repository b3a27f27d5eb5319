import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { CairnError, NotFoundError, open, UnauthenticatedError, UnavailableError } from "cairnfs";
import { scratch, serve, throughProxy } from "./support.js";

const server = await serve();

test("a change whose answer is lost is made once", async (t) => {
  const { workspace, faults, requests } = await throughProxy(t, server);
  faults.push("drop", 503, "cut");
  assert.equal((await workspace.append("log", "once\n")).replayed, true);
  assert.equal(requests.length, 4);
  assert.equal(new Set(requests.map(({ headers }) => headers["idempotency-key"])).size, 1);
  for (const change of [
    () => workspace.edit("log", "once", "once!"),
    () => workspace.callTool("editWorkspaceFile", { path: "log", find: "once", replace: "once?" }),
    () => workspace.exec("echo ran >>log"),
    () => workspace.transaction((tx) => tx.append("log", "undone\n")),
    () => workspace.undo(),
  ]) {
    faults.push("drop");
    assert.equal((await change()).replayed, true, String(change));
  }
  faults.push(429, "cut");
  assert.equal(String(await workspace.read("log")), "once?!\nran\n");
});

test("what cannot be repeated is sent once", async (t) => {
  const { workspace, faults, requests } = await throughProxy(t, server);
  faults.push("drop", "cut", "drop");
  await assert.rejects(workspace.append("log", Readable.from(["a stream"])), UnavailableError);
  await assert.rejects(Readable.from(workspace.readStream("log")).toArray(), UnavailableError);
  await assert.rejects(workspace.deleteNamespace(), UnavailableError);
  await assert.rejects(workspace.read("log"), NotFoundError);
  assert.equal(requests.length, 4);
});

test("retries end", async (t) => {
  const { workspace, faults, requests } = await throughProxy(t, server);
  faults.push(...Array(20).fill(503));
  await assert.rejects(workspace.write("a", ""), { name: "UnavailableError", message: /HTTP 503/ });
  assert.equal(requests.length, 7);
});

test("an unknown kind is a CairnError", async (t) => {
  const { workspace, faults } = await throughProxy(t, server);
  const error = { kind: "constructor", message: "from a later server", paths: [], extra: 1 };
  faults.push({ status: 422, body: { error } });
  await assert.rejects(workspace.list(), (error) => error instanceof CairnError && error.kind === "constructor");
});

test("a result may have fields from a later server", async (t) => {
  const { workspace, faults } = await throughProxy(t, server);
  faults.push({ status: 200, body: { head: 1, files: 2, bytes: 3, records: 4, more_detail: [{}] } });
  assert.equal((await workspace.usage()).records, 4);
});

test("a command's conflicts keep the spelling of their paths", async (t) => {
  const { workspace, faults } = await throughProxy(t, server);
  const conflicts = { "/my_file": "/my_other_file" };
  faults.push({ status: 200, body: { conflicts } });
  assert.deepEqual((await workspace.exec("true")).conflicts, conflicts);
});

test("a watch misses nothing over a lost connection", async (t) => {
  const { workspace, disconnect } = await throughProxy(t, server);
  const watch = await workspace.watch();
  disconnect();
  await workspace.write("1", "");
  const seen = [];
  for await (const { seq } of watch) {
    if (seen.push(seq) === 3) break;
    disconnect();
    await workspace.write(String(seq + 1), "");
  }
  assert.deepEqual(seen, [1, 2, 3]);
});

test("names survive a proxy", async (t) => {
  const { workspace } = await throughProxy(t, server);
  for (const name of ["a b+c", "100%2F", "q?x=1&y#z", "é/😀", "x/../y"]) {
    await workspace.write(name, name);
    assert.equal(await workspace.readText(name), name);
  }
  await assert.rejects(workspace.delete(".."), { kind: "invalid_input" });
  assert.equal((await workspace.usage()).files, 5);
});

test("a server needs its token", async () => {
  await assert.rejects(open(scratch(), { token: server.token }), { kind: "invalid_input" });
  delete process.env.CAIRN_TOKEN;
  await assert.rejects(open(server.url), { kind: "unauthenticated", message: /CAIRN_TOKEN/ });
  await assert.rejects((await open(server.url, { token: "wrong" })).namespaces(), UnauthenticatedError);
  process.env.CAIRN_TOKEN = server.token;
  assert.deepEqual(await (await open(server.url)).namespaces({ prefix: "none" }), []);
});

test("an error has its facts as data, and says whether the change may have been made", async (t) => {
  const { workspace, faults } = await throughProxy(t, server);
  faults.push("drop");
  await assert.rejects(workspace.write("a", Readable.from(["x\nx\n"])), { inDoubt: true });
  faults.push("drop");
  const detail = { occurrences: { count: 2, lines: [1, 2], truncated: false } };
  await assert.rejects(workspace.edit("a", "x", "y"), { detail, hint: /^include more/, inDoubt: false });
});
