import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { test } from "node:test";
import * as cairn from "cairnfs";
import { temporaryStore } from "./support.js";

const store = await temporaryStore();
const paths = (entries) => entries.map(({ path }) => path);
const range = (length) => Array.from({ length }, (_, n) => n);

test("files", async () => {
  const files = store.workspace("user/42/files");
  const metadata = { snake_case: 1, camelCase: { inner_key: 2 } };
  const { file } = await files.write("a/b.txt", "one\n", { mimeType: "text/x-b", metadata });
  assert.deepEqual([file.path, file.mimeType, file.metadata], ["/a/b.txt", "text/x-b", metadata]);
  await files.append("a/b.txt", Buffer.from("twö\nthree\n"));
  assert.equal((await files.edit("a/b.txt", "one", "1", { ifVersion: 2 })).replacements, 1);
  assert.equal((await files.edit("a/b.txt", "e", "E", { all: true })).replacements, 2);
  const { text, totalLines } = await files.readLines("a/b.txt", { offset: 1, limit: 1 });
  assert.deepEqual([text, totalLines], ["twö\n", 3]);
  await files.copy("a/b.txt", "c.txt");
  await files.rename("c.txt", "d.txt");
  await files.mkdir("e");
  await files.write("empty", "");
  await files.touch("d.txt");
  assert.deepEqual(paths(await files.list()), ["/a", "/d.txt", "/e", "/empty"]);
  assert.deepEqual(paths(await files.glob("**/*.txt")), ["/a/b.txt", "/d.txt"]);
  const { matches } = await files.grep("THREE", { ignoreCase: true, path: "a" });
  assert.deepEqual(matches.map(({ path, line }) => [path, line]), [["/a/b.txt", 3]]);
  assert.deepEqual(paths((await files.grep("twö", { offset: 1 })).matches), ["/d.txt"]);
  assert.deepEqual(paths((await files.search("twö", { path: "a" })).hits), ["/a/b.txt"]);
  await files.delete("a", { recursive: true });
  assert.deepEqual(await Promise.all(["a", "d.txt", "d.txt/x"].map((path) => files.exists(path))), [false, true, false]);
  assert.deepEqual(await store.namespaces({ prefix: "user/" }), ["user/42/files"]);
  assert.equal((await files.usage()).files, 2);
  await files.withActor("ann").deleteNamespace();
  assert.deepEqual(await store.namespaces({ prefix: "user/" }), []);
});

test("errors have a class and a kind", async () => {
  const files = store.workspace("errors");
  await files.write("d/a", "x x");
  await files.write("binary", new Uint8Array([0, 159, 0, 255]));
  await assert.rejects(files.read("missing"), { name: "NotFoundError", kind: "not_found", message: /missing/ });
  for (const [call, Class] of [
    [() => files.read("d"), cairn.IsADirectoryError],
    [() => files.read(".."), cairn.InvalidInputError],
    [() => files.read("\ud800"), cairn.InvalidInputError],
    [() => files.write("d/a", undefined), cairn.InvalidInputError],
    [() => files.write("d/a/b", ""), cairn.NotADirectoryError],
    [() => files.write("d/a", "", { ifVersion: 99 }), cairn.ConflictError],
    [() => files.readText("binary"), cairn.NotTextError],
    [() => files.delete("d"), cairn.DirectoryNotEmptyError],
    [() => files.copy("binary", "d/a"), cairn.AlreadyExistsError],
    [() => files.edit("d/a", "y", ""), cairn.NoMatchError],
    [() => files.edit("d/a", "x", ""), cairn.AmbiguousMatchError],
    [() => files.at(1).write("d/a", ""), cairn.PermissionDeniedError],
    [() => files.at(1).log(), cairn.UnsupportedError],
    [() => files.edit("d/a", "x x", "", { ifVersion: 99 }), cairn.ConflictError],
    [() => files.readLink("d/a"), cairn.InvalidInputError],
    [() => files.undo("d/a"), cairn.InvalidInputError],
    [() => store.workspace("untouched").undo(), cairn.NothingToUndoError],
  ]) {
    await assert.rejects(call(), Class, String(call));
  }
  assert.equal((await files.log()).length, 2);
});

test("streams", async () => {
  const files = store.workspace("streams");
  const chunks = range(40).map(() => randomBytes(100_000));
  await files.write("big", Readable.from(chunks));
  const hash = createHash("sha256");
  for await (const chunk of files.readStream("big")) hash.update(chunk);
  assert.equal(hash.digest("hex"), createHash("sha256").update(Buffer.concat(chunks)).digest("hex"));
  await files.write("web", new Blob(["from the web"]).stream());
  assert.equal(await files.readText("web"), "from the web");

  const broken = new Error("the source broke");
  async function* breaking() {
    yield* chunks;
    throw broken;
  }
  await assert.rejects(files.write("half", breaking()), (error) => error === broken);
  assert.equal(await files.exists("half"), false);
});

test("history, turns, checkpoints and forks", async () => {
  const files = store.workspace("history", { actor: "ann" });
  await files.write("a", "one\n");
  await files.checkpoint("start");
  const turn = await files.beginTurn("t1");
  const { record } = await turn.withActor("bot").write("a", "two\n");
  assert.deepEqual([record.actor, record.turn], ["bot", "t1"]);
  assert.deepEqual((await files.history("a")).map(({ actor }) => actor), ["bot", "ann"]);
  const [{ hunks }] = await files.diff({ from: "start" });
  assert.deepEqual(hunks[0].lines.map(({ kind, text }) => `${kind} ${text}`), ["remove one", "add two"]);
  assert.equal(String(await files.at("start").read("a")), "one\n");

  for (const [step, text] of [
    [() => files.undo(), "one\n"],
    [() => files.redo(), "two\n"],
    [() => files.undo({ path: "a" }), "one\n"],
    [() => files.redo({ path: "a" }), "two\n"],
    [() => files.rewind("t1"), "one\n"],
    [() => files.restore(record.seq), "two\n"],
    [() => files.withActor("eve").write("a", "three\n"), "three\n"],
    [() => files.revert({ ofActor: "eve" }), "two\n"],
    [() => files.withTurn("t2").write("a", "four\n"), "four\n"],
    [() => files.revert({ ofTurn: "t2" }), "two\n"],
  ]) {
    await step();
    assert.equal(await files.readText("a"), text, String(step));
  }

  assert.equal(await (await files.at("start").fork("history-old")).readText("a"), "one\n");
  await assert.rejects(store.workspace("typo").forkExisting("copy"), { kind: "not_found" });
  const fork = await files.forkExisting("history-fork");
  await fork.write("b", "forked");
  assert.equal(await files.exists("b"), false);
  await files.merge(fork.namespace);
  assert.equal(await files.readText("b"), "forked");

  await fork.write("b", "theirs");
  await fork.write("left-out", "");
  const { seq } = (await files.write("b", "ours")).record;
  const [conflict] = (await files.merge(fork.namespace, { paths: ["b"], onConflict: "theirs" })).conflicts;
  assert.deepEqual([conflict.kind, conflict.steps[0].seq, conflict.otherPath], ["both_changed", seq, null]);
  assert.deepEqual([await files.readText("b"), await files.exists("left-out")], ["theirs", false]);
  await files.withActor("bo").rename("b", "c");
  await files.restore(seq, { path: "c", follow: true });
  await files.undo({ ofActor: "bo" });
  assert.equal(await files.readText("b"), "ours");

  assert.deepEqual((await files.checkpoints()).map(({ name }) => name), ["start"]);
  await files.deleteCheckpoint("start");
  assert.deepEqual(await files.checkpoints(), []);
});

test("lists go past their first page, and a burst past the server's limit", async () => {
  const files = store.workspace("pages");
  await Promise.all(range(200).map((n) => files.append("log", `${n}\n`)));
  assert.deepEqual((await files.history("log")).map(({ seq }) => 200 - seq), range(200));
  assert.deepEqual([(await files.usage()).head, (await files.stat("log")).edition], [200, 200]);
  assert.equal((await files.log()).length, 200);
  assert.equal((await files.log({ limit: 150 })).length, 150);
  await files.transaction((tx) => range(1100).forEach((n) => tx.write(`d/${n}`, "x")));
  assert.equal(new Set(paths(await files.list("d"))).size, 1100);
  assert.equal(new Set(paths(await files.glob("d/*"))).size, 1100);
  const changed = paths((await files.diff({ from: 200 })).map(({ change }) => change));
  assert.equal(changed.filter((path) => path.startsWith("/d/")).length, 1100);
});

test("a transaction is one step, or nothing", async () => {
  const files = store.workspace("transactions");
  await files.write("count", "1");
  let ended;
  const { record } = await files.transaction(async (tx) => {
    tx.write("bytes", new Uint8Array([0, 255]), { metadata: { keepCase: true } });
    tx.edit("count", await tx.readText("count"), "2");
    ended = tx;
  });
  assert.deepEqual(paths(record.changes), ["/bytes", "/count"]);
  assert.deepEqual([...(await files.read("bytes"))], [0, 255]);
  assert.deepEqual((await files.stat("bytes")).metadata, { keepCase: true });
  assert.throws(() => ended.write("late", ""), cairn.InvalidInputError);

  for (const [read, path] of [["read", "/count"], ["readText", "/count"], ["exists", "/absent"]]) {
    const racing = files.transaction(async (tx) => {
      await tx[read](path);
      await files.write(path, read);
      tx.write("never", "");
    });
    await assert.rejects(racing, { name: "ConflictError", paths: [path] });
  }
  await assert.rejects(files.transaction((tx) => (tx.write("never", ""), assert.fail("gave up"))), /gave up/);
  assert.equal(await files.exists("never"), false);
});

test("links, and a transaction that looks through them", async () => {
  const files = store.workspace("links");
  await files.write("d/a", "1");
  await files.exec("ln -s d/a link");
  assert.deepEqual([await files.readLink("link"), await files.realPath("link")], ["d/a", "/d/a"]);
  await files.transaction(async (tx) => {
    assert.deepEqual([await tx.exists("d"), await tx.exists("d/x")], [true, false]);
    tx.write("copy", await tx.read("link"));
  });
  assert.equal(await files.readText("copy"), "1");
  const overtaken = files.transaction(async (tx) => {
    tx.write("never", await tx.read("link"));
    await files.exec("ln -sf copy link");
  });
  await assert.rejects(overtaken, cairn.ConflictError);
});

test("a watch gives the records of its path, and another goes on from its cursor", async () => {
  const files = store.workspace("watch");
  const watch = await files.watch({ path: "d" });
  for (const path of ["elsewhere", "d/1", "d/2"]) await files.write(path, "x");
  for await (const { changes } of watch) {
    assert.ok(paths(changes).includes("/d/1"));
    break;
  }
  const stop = new AbortController();
  const seen = [];
  for await (const { changes } of await files.watch({ cursor: watch.cursor, signal: stop.signal })) {
    seen.push(...paths(changes));
    setImmediate(() => stop.abort());
  }
  assert.deepEqual(seen, ["/d/2"]);
  await assert.rejects(files.watch({ cursor: "nonsense" }), cairn.InvalidInputError);
});

test("commands are steps, and a tool only on request", async () => {
  const files = store.workspace("exec");
  const { exitCode, stdout } = await files.exec("cat >a; echo $myName; exit 3", { stdin: "in", env: { myName: "ann" } });
  assert.deepEqual([exitCode, stdout, await files.readText("a")], [3, "ann\n", "in"]);
  assert.equal((await files.exec(["echo", "$HOME; x"])).stdout, "$HOME; x\n");
  const loud = await files.exec("yes | head -c 6000000 >&2");
  assert.deepEqual([loud.stdoutTruncated, loud.stderrTruncated, loud.conflicts, loud.refused], [false, true, {}, null]);
  await files.undo();
  assert.equal(await files.exists("a"), false);

  const offered = async (options) => (await files.tools(options)).some(({ name }) => name === "executeWorkspaceCommand");
  assert.deepEqual([await offered(), await offered({ enable: ["exec"] })], [false, true]);
  const call = (options) => files.callTool("executeWorkspaceCommand", { command: "echo ran" }, options);
  await assert.rejects(call(), cairn.CairnError);
  assert.match((await call({ enable: ["exec"] })).text, /ran/);
  await assert.rejects(files.exec("sleep 60", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("a step says why it was made", async () => {
  const workspace = store.workspace("messages");
  const turn = await workspace.beginTurn("1", { message: "Add a plan & a ?" });
  await turn.withMessage("first draft").write("/plan.md", "x");
  await turn.withMessage("by a tool").callTool("writeWorkspaceFile", { path: "/b", content: "" });
  const messages = (await workspace.log({ turn: "1" })).map(({ message }) => message);
  assert.deepEqual(messages, ["by a tool", "first draft", "Add a plan & a ?"]);
});

test("reading history", async () => {
  const files = store.workspace("reading");
  await files.write("/a", "1\n");
  const ann = files.withActor("ann").withTurn("t1");
  await ann.append("/a", "2\n".repeat(10_000));
  await ann.transaction((many) => range(101).forEach((n) => many.write(`/d/${n}`, "x\n")));
  await files.write("/mistake", "");
  await files.undo();

  const shown = await files.show({ ofTurn: "last" });
  assert.deepEqual([shown.steps.map(({ seq }) => seq), shown.files.length], [[2, 3], 102]);
  assert.equal((await files.show({ revision: 4 })).steps[0].takenBackBy.seq, 5);
  const diff = await files.diff({ actor: "ann", path: ["/a", "/d/7"], exclude: ["d"] });
  assert.deepEqual(diff.map(({ change, added }) => [change.path, added]), [["/a", 10_000]]);
  assert.deepEqual((await files.blame("/a")).map(({ actor }) => actor), [null, ...Array(10_000).fill("ann")]);
  assert.equal((await files.at(1).blame("/a")).length, 1);
  assert.deepEqual((await files.turns()).map(({ turn, steps }) => [turn, steps]), [["t1", [2, 3]]]);
  assert.match(String(await files.mbox({ turn: "t1" })), /^Subject: \[PATCH\] Turn t1$/m);
});

test("a fork names its source", async () => {
  await store.workspace("source").write("/a", "");
  const fork = await store.workspace("source").fork("source/fork");
  await fork.write("/b", "");
  assert.deepEqual((await fork.diff({ against: "source" })).map(({ change }) => change.path), ["/b"]);
  const [{ source, merged, files }] = await store.describeNamespaces({ prefix: "source/" });
  assert.deepEqual([source, merged, files], ["source", false, 2]);
});

test("disk usage", async () => {
  await store.workspace("measured").write("/a", "measured");
  const { namespaces, total, files, history, mergeBases, unused } = await store.diskUsage({ prefix: "measured" });
  assert.deepEqual([namespaces.map(({ name }) => name), total, mergeBases, unused], [["measured"], files + history, 0, null]);
  assert.ok(files > 0 && history > 0);
});

test("a handle's setting is refused as an option of a call", async () => {
  const files = store.workspace("misplaced");
  await files.write("a", "kept");
  await assert.rejects(files.write("a", "lost", { dryRun: true }), { kind: "invalid_input" });
  await assert.rejects(files.delete("a", { dryRun: true }), { kind: "invalid_input" });
  await assert.rejects(files.write("a", "lost", { policy: { readOnly: true } }), { kind: "invalid_input" });
  assert.equal(await files.readText("a"), "kept");
});
