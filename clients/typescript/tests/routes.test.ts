// This file is type-checked too, so what it sends is also what the declarations allow.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, type Store, type Workspace } from "cairnfs";
import { coverageProxy } from "./routes/coverage.js";
import { scratch, serve } from "./support.js";

const PAST = "2000-01-01T00:00:00Z";
const FUTURE = "2999-01-01T00:00:00Z";
const PART = { offset: 0, limit: 5 };
const PAGE = { after: "/", limit: 5 };

async function changeFiles(files: Workspace) {
  const attributes = { mimeType: "text/plain", executable: true, metadata: {}, artifactKind: "note" };
  const edit = { encoding: "utf-8", occurrence: 1, all: false };
  await files
    .withActor("ann")
    .withTurn("t0")
    .withMessage("why")
    .ifHead(0)
    .write("a.md", "a,b\n", { ...attributes, ifVersion: 0 });
  await files.append("a.md", "1,2\n", { ...attributes, ifVersion: 1 });
  await files.dryRun({ diff: true }).edit("a.md", "1", "one", { ...edit, ifVersion: 2 });
  await files.copy("a.md", "b", { overwrite: true });
  await files.rename("b", "c", { overwrite: true });
  await files.mkdir("d");
  await files.touch("c");
  await files.delete("d", { recursive: true });
  await files.finalize("a.md", { kind: "report" });
  await files.index("web/page", "text", { metadata: {} });
  await files.transaction(async (tx) => {
    await tx.exists("c");
    tx.write("t", "x", { ...attributes, ifVersion: 0 });
    tx.append("u", "x", { ...attributes, ifVersion: 0 });
    tx.write("v", new Blob(["x"]));
    tx.append("v", new ArrayBuffer(1));
    tx.editMany("a.md", [{ find: "a", replace: "A" }], {
      encoding: "utf-8",
      ifVersion: (await files.stat("a.md")).version,
    });
    tx.copy("t", "u", { overwrite: true });
    tx.rename("u", "v", { overwrite: true });
    tx.mkdir("d");
    tx.touch("v");
    tx.delete("d", { recursive: true });
  });
  await files.transaction(
    async (tx) => {
      await Promise.all([
        tx.stat("t"),
        tx.read("t"),
        tx.readText("t"),
        tx.list("/", { recursive: true, after: "/a" }),
        tx.glob("*", { path: "/", after: "/a" }),
      ]);
      await tx.grep("x", { path: "/", glob: "*", literal: true, ignoreCase: true });
    },
    { readOwnWrites: true },
  );
}

async function readFiles(files: Workspace) {
  const documents = files.withDocuments();
  await files.read("a.md", { final: true });
  await files.at(1).stat("a.md", { follow: true, edition: 1 });
  await files.realPath("a.md");
  await documents.readLines("a.md", { ...PART, encoding: "utf-8" });
  await files.readDocument("a.md", { ...PART, encoding: "utf-8" });
  await files.readTable("a.md", { ...PART, sheet: "Q1" });
  await files.highlight("a.md", PART);
  await files.markdown("a.md");
  await files.list("/", { ...PAGE, recursive: true, ignored: true });
  await files.glob("*", { ...PAGE, path: "/", anchored: true, ignored: true });
  const lines = { context: 1, filesOnly: true, maxLineChars: 9 };
  await documents.grep("a", {
    ...PART,
    ...lines,
    path: "/",
    glob: "*",
    literal: true,
    ignoreCase: true,
    ignored: true,
  });
  await documents.search("a", { path: "/", glob: "*", limit: 1, mode: "bm25", contentBytes: 9 });
  await files.artifacts({ ...PAGE, path: "/", status: "final", kind: "report" });
  await files.usage();
}

async function readHistory(files: Workspace) {
  const filter = { path: "a.md", actor: "ann", turn: "t0", before: 9, since: PAST, until: FUTURE, limit: 1 };
  await Promise.all([files.log({ ...filter, maxChanges: 1 }), files.turns(filter), files.mbox(filter)]);
  const part = { ...PAGE, exclude: ["x"], context: 1, ignored: true };
  const comparisons = [
    { from: 1, to: 2, path: "a.md" },
    { turn: "t0", actor: "ann", path: ["a.md"] },
    { records: [1] },
    { against: "other" },
  ];
  for (const comparison of comparisons) {
    await files.diff({ ...comparison, ...part, firstRow: 0, maxLines: 9 });
    await files.changes({ ...comparison, ...PART });
  }
  await files.show({ ...part, revision: 1, path: "a.md" });
  await files.show({ ofTurn: "t0", ofActor: "ann", path: ["a.md"] });
  await Promise.all([
    files.blame("a.md", PART),
    files.names({ ...PART, contains: "a" }),
    files.head(),
    files.checkpoints(),
  ]);
  (
    await files.watch({ path: "a.md", cursor: await files.watch().then((first) => (first.close(), first.cursor)) })
  ).close();
}

async function takeBack(files: Workspace) {
  const confirmed = async (step: (files: Workspace, ifChange?: string) => Promise<{ changeId?: string }>) => {
    await step(files, (await step(files.dryRun())).changeId);
  };
  const turn = await files.withActor("bo").beginTurn("t1", { message: "Write." });
  await turn.write("h", "1\n");
  await turn.write("h", "2\n");
  await files.checkpoint("two", { path: "h" });
  const { seq } = (await turn.write("h", "3\n")).record ?? assert.fail();
  const hunk = { path: "/h", fromStart: 1, fromLines: 1, toStart: 1, toLines: 1 };
  await files.dryRun().revert({ records: [seq] }, { hunk });
  const [which, force, onConflict] = [{ path: "h", ofActor: "bo" }, true, "ours" as const];
  await confirmed((files, ifChange) => files.withActor("bo").undo({ ...which, force, ifChange }));
  await confirmed((files, ifChange) => files.withActor("bo").redo({ ...which, force, ifChange }));
  await confirmed((files, ifChange) =>
    files.revert({ ofTurn: "t1", ofActor: "bo" }, { paths: ["h"], onConflict, force, ifChange }),
  );
  await confirmed((files, ifChange) => files.restore(seq, { path: "h", follow: true, force, ifChange }));
  await files.dryRun().rewind("t1", { also: ["other"], keepUploads: true, keepActor: "ann", onConflict });
  await confirmed((files, ifChange) => files.rewind("t1", { force, ifChange }));
  await (await files.at(seq).forkExisting("fork")).write("forked", "");
  await confirmed((files, ifChange) => files.merge("fork", { paths: ["forked"], onConflict, ifChange }));
  await files.deleteCheckpoint("two");
  await files.describe(1, { message: "", command: "" });
  await files.purge("h");
  await files.prune({ keepLast: 5, olderThan: "30d" });
}

async function transfer(files: Workspace) {
  const pieces: Uint8Array[] = [];
  for await (const piece of files.downloadArchive("/", { format: "zip", ignored: true })) pieces.push(piece);
  assert.ok(
    (await files.uploadArchive(Buffer.concat(pieces), { path: "/copy", format: "zip", delete: true })).written > 0,
  );
  await files.at((await files.head()).head).createLink("/", { format: "zip", expires: "1m" });
  const folder = scratch();
  await files.dryRun().exportFolder(folder, { delete: true, force: true });
  await files.dryRun().importFolder(folder, { path: "/in", noIgnore: true, delete: true, reread: true });
  await files.track(folder, { force: true });
  await files.status();
  await files.save();
  await files.untrack();
}

async function runCommandsAndTools(files: Workspace) {
  const setting = { cwd: "/", env: { A: "1" }, timeoutMs: 60_000 };
  await files.exec("cat", { ...setting, stdin: "" });
  await files.exec(["true"]);
  const [cat, sleeper] = [await files.spawn(["cat"], setting), await files.spawn("sleep 60")];
  await files.writeProcess(cat.id, "hello", { close: true });
  const { stdout } = await files.readProcess(cat.id, { stdoutFrom: 1, stderrFrom: 0, waitMs: 60_000, until: "exit" });
  assert.deepEqual(
    [stdout.text, (await files.killProcess(sleeper.id)).killed, (await files.processes()).length],
    ["ello", true, 2],
  );

  const choice = { profile: "crux", prefix: "my", enable: ["undo"] };
  await Promise.all([files.toolDefinitions("openai", choice), files.manifest(choice)]);
  assert.deepEqual((await files.mcp({ jsonrpc: "2.0", id: 1, method: "ping" }, choice))?.result, {});
  const asking = files.withPolicy({ defaults: { needsApproval: true } });
  await asking.withApprover(() => true).callTool("listMyWorkspace", {}, choice);
  await assert.rejects(asking.withApprover(() => false).callTool("listWorkspace", {}), { kind: "permission_denied" });
  await assert.rejects(files.decide("0".repeat(32), { approve: true }), { kind: "not_found" });
  assert.deepEqual([await files.approvals(), await files.outcome("1-0000000000000001")], [[], { state: "unknown" }]);
}

async function administer(store: Store) {
  const scope = "user/*";
  await store.describeNamespaces({ prefix: "f", after: "a", limit: 1 });
  await store.activity({ ...PART, contains: "f", forkOf: "routes" });
  await Promise.all([
    store.approvals(),
    store.token(),
    store.tokens({ scope }),
    store.settings({ scope }),
    store.metrics(),
  ]);
  await Promise.all([store.usage({ scope }), store.diskUsage({ prefix: "r", limit: 1 })]);
  await store.attachmentNote([{ name: "a", path: "/a", shownAsImage: true }]);
  (await store.watch({ scope })).close();
  const kind = { readOnly: false, agent: false, bound: true, admin: true };
  await store.revokeToken((await store.createToken(scope, { ...kind, name: "ann", expires: 60, rights: ["read"] })).id);
  await store.replaceSettings(
    { ignore: "git", "quota.count_history": true, "quota.files": 9, "quota.file_bytes": "1MB" },
    { scope },
  );
  const unset = { "quota.namespace_bytes": null, "quota.total_bytes": null, "retention.keep_last": null };
  await store.updateSettings({ ...unset, "retention.older_than": "30d", "retention.time_to_live": null }, { scope });
  await store.erase(scope, { dryRun: false });
  await store.reopen(scope);
  await store.workspace("fork").deleteNamespace();
  await store.gc({ retention: true, dryRun: false });
}

test("every route has a method, with every parameter and field", async () => {
  const { url, token } = await serve("--allow-folders");
  const proxy = await coverageProxy(url);
  const store = await open(proxy.url, { token });
  await store.workspace("other").write("a.md", "");
  for (const use of [changeFiles, readFiles, readHistory, takeBack, transfer, runCommandsAndTools])
    await use(store.workspace("routes"));
  await administer(store);
  await store.close();
  assert.deepEqual(proxy.unused(), []);
});
