import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import { ConflictError, NotFoundError, open, UnsupportedError } from "cairnfs";
import { scratch, serve, temporaryStore } from "./support.js";

const store = await temporaryStore();
const paths = (entries) => entries.map(({ path }) => path);

test("a store in memory is its own, and leaves no directory", async () => {
  const [one, other] = [await temporaryStore("memory://"), await temporaryStore("memory://")];
  await one.workspace().write("a", "1");
  assert.deepEqual(
    [await one.namespaces(), await other.namespaces(), existsSync("memory:")],
    [["default"], [], false],
  );
});

test("content may be a Blob, a File, an ArrayBuffer or a view of one", async (t) => {
  const files = store.workspace(t.name);
  const bytes = Uint8Array.from({ length: 40_000 }, (_, n) => n * 7);
  const padded = new Uint8Array([9, ...bytes, 9]);
  const forms = [
    new Blob([bytes]),
    new File([bytes], "f", { type: "image/png" }),
    bytes.buffer,
    padded.subarray(1, -1),
  ];
  for (const [n, content] of forms.entries()) await files.write(`alone/${n}`, content);
  await files.transaction((tx) => forms.forEach((content, n) => tx.write(`together/${n}`, content)));
  for (const directory of ["alone", "together"]) {
    const written = await files.list(directory);
    assert.deepEqual(
      written.map(({ mimeType }) => mimeType),
      [null, "image/png", null, null],
    );
    for (const { path } of written) assert.deepEqual(await files.read(path), Buffer.from(bytes), path);
  }
  assert.deepEqual([...(await files.read("alone/0", { offset: 1, length: 2 }))], [7, 14]);
  await assert.rejects(files.read("alone/0", { length: 0 }), { kind: "invalid_input" });
});

test("a transaction can see its own writes, which nobody else sees", async (t) => {
  const files = store.workspace(t.name);
  await files.write("a", "1\n");
  async function build(tx) {
    tx.append("a", new Blob(["2\n"]));
    const before = tx.readText("a");
    tx.rename("a", "d/b");
    assert.deepEqual(
      [await before, await tx.read("d/b"), await tx.exists("a")],
      ["1\n2\n", Buffer.from("1\n2\n"), false],
    );
    assert.deepEqual(
      [paths(await tx.list("d")), paths(await tx.glob("b")), (await tx.stat("d/b")).size],
      [["/d/b"], ["/d/b"], 4],
    );
    assert.equal((await tx.grep("2")).matches[0].line, 2);
    await assert.rejects(tx.read("a"), NotFoundError);
    assert.deepEqual(paths(await files.list()), ["/a"]);
  }
  assert.equal((await files.transaction(build, { readOwnWrites: true })).record.seq, 2);

  async function overtaken(tx) {
    tx.write("never", String(await tx.exists("late")));
    await files.write("late", "");
  }
  await assert.rejects(files.transaction(overtaken, { readOwnWrites: true }), ConflictError);
  assert.equal(await files.exists("never"), false);
});

test("a private store imports, exports and tracks a folder", async (t) => {
  const [source, target] = [scratch(), scratch()];
  writeFileSync(join(source, "a"), "1");
  const files = store.workspace(t.name);
  await files.dryRun().importFolder(source);
  assert.deepEqual(await files.list(), []);
  await files.importFolder(relative(".", source), { path: "/in" });
  await files.exportFolder(target);
  assert.equal(readFileSync(join(target, "in/a"), "utf8"), "1");

  const tracked = store.workspace("tracked");
  await tracked.track(source);
  writeFileSync(join(source, "a"), "by hand");
  assert.deepEqual(paths((await tracked.save()).records[0].changes), ["/a"]);
  await tracked.undo();
  assert.equal(readFileSync(join(source, "a"), "utf8"), "1");
  await tracked.untrack();
  await tracked.write("a", "2");
  assert.equal(readFileSync(join(source, "a"), "utf8"), "1");
});

test("a dry run and ifHead hold, or the call is refused", async (t) => {
  const files = store.workspace(t.name);
  await files.write("a", "1\n");
  const { diff, changeId } = await files.dryRun({ diff: true }).undo();
  await files.dryRun().deleteNamespace();
  await assert.rejects(files.dryRun().exec("rm a"), UnsupportedError);
  await assert.rejects(files.ifHead(1).purge("a"), UnsupportedError);
  await assert.rejects(files.ifHead(7).delete("a"), ConflictError);
  assert.deepEqual([diff.files[0].removed, await files.exists("a")], [1, true]);
  await files.write("a", "2\n");
  await assert.rejects(files.undo({ ifChange: changeId }), ConflictError);
});

test("a user's life on a server: a token, a quota, a link, events and erasure", async () => {
  const { url, token } = await serve();
  const admin = await open(url, { token });
  const { settings } = await admin.updateSettings({ "quota.file_bytes": 3 }, { scope: "user/7/*" });
  assert.deepEqual(settings, { "quota.file_bytes": 3 });
  const own = (await open(url, await admin.createToken("user/7/*", { name: "ann" }))).workspace("user/7/chat");
  const watch = await admin.watch({ scope: "user/*" });
  const events = watch[Symbol.asyncIterator]();
  await assert.rejects(own.write("a", "long"), { kind: "limit_exceeded" });
  await own.write("a", "ok");
  const { kind, namespace, record } = (await events.next()).value;
  assert.deepEqual([kind, namespace, record.actor, record.changesOmitted], ["record", "user/7/chat", "ann", 0]);
  watch.close();
  assert.equal(await (await fetch((await own.createLink("a")).url)).text(), "ok");
  assert.equal((await admin.erase("user/7/*")).files, 1);
  await assert.rejects(own.read("a"), { kind: "unauthenticated" });
  await assert.rejects(admin.workspace().importFolder(scratch()), { kind: "permission_denied" });
});
