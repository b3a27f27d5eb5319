// Runs the [tool, arguments] pairs on stdin through VoltAgent's own toolkit, in memory.
// Prints each tool's parameter names and each call's answer, as JSON.

import process from "node:process";
import { json } from "node:stream/consumers";

// In any other mode, importing VoltAgent starts a network request.
process.env.NODE_ENV = "production";
const { Workspace } = await import("@voltagent/core");

const { tools } = new Workspace({}).createFilesystemToolkit();
const answers = [];
for (const [name, args] of await json(process.stdin)) {
  const tool = tools.find((candidate) => candidate.name === name);
  answers.push(await tool.execute(tool.parameters.parse(args), { systemContext: new Map() }));
}

const isRequired = ({ parameters }) =>
  Object.fromEntries(
    Object.entries(parameters.shape).map(([name, type]) => [name, !type.isOptional()]),
  );
const parameters = Object.fromEntries(tools.map((tool) => [tool.name, isRequired(tool)]));
process.stdout.write(JSON.stringify({ parameters, answers }));
