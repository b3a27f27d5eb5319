// Write, edit and undo. Run: node examples/quickstart.js
import { open } from "cairnfs";

const store = await open("./quickstart-files");
const workspace = store.workspace("user/42");

await workspace.write("plan.md", "Ship on Friday.\n");
await workspace.edit("plan.md", "Friday", "Monday");
console.log("edited:", await workspace.readText("plan.md"));
await workspace.undo();
console.log("undone:", await workspace.readText("plan.md"));
