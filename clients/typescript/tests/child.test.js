import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { open } from "cairnfs";
import { binary, firstLine, scratch } from "./support.js";

const installed = fileURLToPath(new URL("..", import.meta.resolve("cairnfs")));
const proc = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
const status = (pid) => proc(pid, "stat").split(") ")[1].split(" ");

/** The arguments for a Node that writes a file and then runs `rest`. */
function application(rest = "") {
  const script = `import { open } from "cairnfs";
    await (await open(${JSON.stringify(scratch())})).workspace("w").write("a", "x");
    console.log("written"); ${rest}`;
  return ["--input-type=module", "-e", script];
}

function serverOf(parent) {
  const pid = Number(proc(parent, `task/${parent}/children`));
  assert.ok(pid > 0, "there is exactly one child");
  const words = proc(pid, "cmdline").split("\0");
  return { pid, words, socketPath: words.find((word) => word.startsWith("unix:")).slice("unix:".length) };
}

function running(pid) {
  try {
    return status(pid)[0] !== "Z";
  } catch {
    return false;
  }
}

test("the child is private, and closing leaves nothing", async () => {
  const place = scratch();
  const store = await open(place);
  const { pid, words, socketPath } = serverOf(process.pid);
  assert.equal(statSync(dirname(socketPath)).mode & 0o777, 0o700);
  assert.ok(!words.join(" ").includes(place));
  assert.equal(Number(status(pid)[3]), pid, "it leads its own session");
  const [answer] = await once(request({ socketPath, path: "/v1/namespaces" }).end(), "response");
  assert.equal(answer.resume().statusCode, 401);

  const watched = (await store.workspace("w").watch())[Symbol.asyncIterator]().next();
  await store.close();
  assert.equal((await watched).done, true);
  assert.deepEqual([running(pid), existsSync(dirname(socketPath))], [false, false]);
  await assert.rejects(store.namespaces(), { name: "UnavailableError", message: /closed/ });
});

test("a child that dies is replaced, and a watch goes on", async (t) => {
  const store = await open(scratch());
  t.after(() => store.close());
  const files = store.workspace("w");
  await files.write("a", "1");
  const watch = await files.watch();
  process.kill(serverOf(process.pid).pid, "SIGKILL");
  await Promise.all([files.append("a", "2"), files.append("a", "2")]);
  assert.equal(await files.readText("a"), "122");
  assert.equal((await watch[Symbol.asyncIterator]().next()).value.seq, 2);
  assert.ok(running(serverOf(process.pid).pid));
});

test("a store in memory is not replaced by an empty one", async (t) => {
  const store = await open("memory://");
  t.after(() => store.close());
  await store.workspace().write("a", "1");
  process.kill(serverOf(process.pid).pid, "SIGKILL");
  await assert.rejects(store.workspace().exists("a"), { name: "UnavailableError", message: /in memory has ended/ });
});

for (const ending of ["is killed", "has nothing left to do"]) {
  test(`the child ends when its parent ${ending}`, async () => {
    const env = { ...process.env, TMPDIR: scratch() };
    const parent = spawn(process.execPath, application("process.stdin.resume()"), { cwd: installed, env });
    await firstLine(parent.stdout);
    const { pid, socketPath } = serverOf(parent.pid);
    if (ending === "is killed") parent.kill("SIGKILL");
    else parent.stdin.end();
    await once(parent, "exit");
    while (running(pid)) await sleep(10);
    assert.equal(existsSync(socketPath), false);
  });
}

test("a temporary directory too long for a socket is passed over", () => {
  const TMPDIR = join(scratch(), "x".repeat(120));
  mkdirSync(TMPDIR);
  const { stdout } = spawnSync(process.execPath, application(), { cwd: installed, env: { ...process.env, TMPDIR } });
  assert.equal(String(stdout), "written\n");
});

test("with no platform package, the program comes from PATH or the error says how to get it", () => {
  const cwd = scratch();
  for (const name of ["package.json", "dist"]) {
    cpSync(join(installed, name), join(cwd, "node_modules/cairnfs", name), { recursive: true });
  }
  const run = (env) => spawnSync(process.execPath, application(), { cwd, env, encoding: "utf8" });
  const PATH = scratch();
  assert.match(run({ PATH }).stderr, /UnavailableError: the cairn program was not found.*cairnfs-linux-.*cargo install/);
  symlinkSync(binary, join(PATH, "cairn"));
  assert.equal(run({ PATH }).stdout, "written\n");
  assert.match(run({ PATH, CAIRN_BIN: cwd }).stderr, /CAIRN_BIN is .* not a program/);
});

test("a configuration applies, and a failed start says why", async (t) => {
  const config = join(scratch(), "cairn.toml");
  writeFileSync(config, "colour = 1\n");
  await assert.rejects(open(scratch(), { config }), { name: "UnavailableError", message: /colour/ });
  writeFileSync(config, 'enable = ["undo"]\n');
  const store = await open(scratch(), { config });
  t.after(() => store.close());
  assert.ok((await store.workspace("w").tools()).some(({ name }) => name.startsWith("undo")));
});
