// Writes src/generated from the OpenAPI document of $CAIRN_BIN. Another directory may be given.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { routes } from "./routes.js";
import { schemas } from "./schemas.js";

const BANNER = "// Generated from the server's OpenAPI document by `npm run generate`. Do not edit.\n\n";

async function openApiDocument(binary) {
  const store = mkdtempSync(join(tmpdir(), "cairn-generate-"));
  const serve = ["serve", "--listen", "127.0.0.1:0", "--json", "--quiet", "--exit-with-stdin"];
  const server = spawn(binary, ["--store", store, ...serve], { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(server, "close");
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      return await (await fetch(new URL("/openapi.json", JSON.parse(line).url))).json();
    }
    throw new Error(`${binary} did not start`);
  } finally {
    server.stdin.end();
    await ended;
    rmSync(store, { recursive: true });
  }
}

const [directory = fileURLToPath(new URL("../../src/generated", import.meta.url))] = process.argv.slice(2);
const document = await openApiDocument(process.env.CAIRN_BIN ?? "cairn");
mkdirSync(directory, { recursive: true });
writeFileSync(join(directory, "schemas.ts"), BANNER + (await schemas(document)));
writeFileSync(join(directory, "routes.ts"), BANNER + routes(document));
