// What every adapter must do inside its framework's own agent loop.
import assert from "node:assert/strict";
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { binary, configFile, scratch, temporaryStore } from "../support.js";

/** Runs the shared tests, and returns their store for the adapter's own. */
export async function agentSuite(framework) {
  const { write, read, edit, perUser, run } = await import(`./${framework}.js`);
  const place = scratch();
  const store = await temporaryStore(place);
  const workspace = perUser(store);

  async function application(t) {
    const child = fork(new URL("process.js", import.meta.url), [framework, place]);
    const ended = once(child, "exit");
    const failure = ended.then(([code]) => assert.fail(`the application ended with ${code}`));
    const answer = async () => (await Promise.race([once(child, "message"), failure]))[0];
    const kill = () => (child.kill("SIGKILL"), ended);
    t.after(kill);
    await answer();
    return { kill, run: (user, scripts) => (child.send({ user, scripts }), answer()) };
  }

  test("an agent in other processes", async (t) => {
    const first = await application(t);
    await first.run("ann", [[write("/notes/plan.md", "ship on Monday\n"), edit("/notes/plan.md", "Monday", "Friday")]]);
    await first.kill();
    const second = await application(t);
    const plan = async () => (await second.run("ann", [[read("/notes/plan.md")]]))[0][0];

    await t.test("finds its files after a restart", async () => assert.match(await plan(), /ship on Friday/));

    await t.test("sees `cairn undo` take its edit back", async () => {
      execFileSync(binary, ["--store", place, "--namespace", "ann", "undo"]);
      assert.match(await plan(), /ship on Monday/);
    });

    await t.test("loses none of 20 parallel edits", async () => {
      const tasks = Array.from({ length: 20 }, (_, n) => `task ${n}:`);
      const list = (state) => tasks.map((task) => `${task} ${state}\n`).join("");
      await store.workspace("team").write("/tasks.md", list("open"));
      const scripts = tasks.map((task) => [edit("/tasks.md", `${task} open`, `${task} done`)]);
      await Promise.all([
        second.run("team", scripts.slice(0, 10)),
        ...scripts.slice(10).map((calls) => run(workspace, "team", calls)),
      ]);
      assert.equal(await store.workspace("team").readText("/tasks.md"), list("done"));
    });
  });

  test("two users stay apart", async () => {
    const diary = (user) => [write("/diary.md", "by me"), edit("/diary.md", "me", user), write(`/${user}.md`, "secret")];
    await Promise.all(["bob", "cat"].map((user) => run(workspace, user, diary(user))));
    const [own, other] = await run(workspace, "bob", [read("/diary.md"), read("/cat.md")]);
    assert.match(own, /by bob/);
    assert.match(JSON.stringify(other), /not found/);
    assert.equal(await store.workspace("cat").readText("/diary.md"), "by cat");
    assert.equal(await store.workspace("cat").readText("/cat.md"), "secret");
  });

  test("the server's policy binds the model, and not the application", async () => {
    const strict = await temporaryStore("memory://", { config: configFile("read_only = true") });
    await strict.workspace("ann").write("/a.md", "kept");
    const [told] = await run(perUser(strict), "ann", [read("/a.md"), write("/b.md", ""), edit("/a.md", "kept", "lost")]);
    assert.match(told, /kept/);
    assert.equal((await strict.workspace("ann").usage()).head, 1);
  });

  test("the application's policy binds the model, and its approver gets the diff", async () => {
    const asked = [];
    const policy = { guardrails: { approvalUnder: ["/out"], fileNames: ["*.md"] }, deny: { readFile: ["/secret.md"] } };
    const approver = ({ patch }) => (asked.push(patch), !patch.includes("+bad"));
    const guarded = { workspace: (user) => store.workspace(user).withPolicy(policy).withApprover(approver) };
    const files = store.workspace("guarded");
    await files.write("/secret.md", "hunter2");
    await files.write("/out/a.md", "draft\n");
    const calls = [edit("/out/a.md", "draft", "good"), edit("/out/a.md", "good", "bad"), write("/run.sh", ""), read("/secret.md")];
    assert.doesNotMatch(JSON.stringify(await run(perUser(guarded), "guarded", calls)), /hunter2/);
    assert.deepEqual(asked.map((patch) => patch.match(/^[-+]\w+$/gm)), [["-draft", "+good"], ["-good", "+bad"]]);
    assert.deepEqual([await files.readText("/out/a.md"), await files.exists("/run.sh")], ["good\n", false]);
  });

  return store;
}
