// What Dawn does with a sandbox provider in each turn. Run: node examples/dawn.js
import { open } from "cairnfs";
import { cairnSandboxProvider } from "cairnfs/dawn";

const store = await open("./dawn-files");
const provider = cairnSandboxProvider(store);

const { filesystem, exec, workspaceRoot } = await provider.acquire({ threadId: "42" });
const ctx = { workspaceRoot };
await filesystem.writeFile("/workspace/plan.md", "Ship on Friday.\n", ctx);
await exec.runCommand({ command: "sed -i s/Friday/Monday/ plan.md" }, ctx);
console.log("edited:", await filesystem.readFile("/workspace/plan.md", ctx));

await store.workspace("thread:42").undo();
console.log("undone:", await filesystem.readFile("/workspace/plan.md", ctx));
