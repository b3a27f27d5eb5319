// An application in a process of its own. It runs the agents that its parent sends, all at once.
import { open } from "cairnfs";

const [framework, place] = process.argv.slice(2);
const { perUser, run } = await import(`./${framework}.js`);
const workspace = perUser(await open(place));
process.on("message", async ({ user, scripts }) => {
  process.send(await Promise.all(scripts.map((calls) => run(workspace, user, calls))));
});
process.send("ready");
