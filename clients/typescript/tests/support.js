import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { open } from "cairnfs";

export const binary =
  process.env.CAIRN_BIN ??
  createRequire(import.meta.url).resolve(`cairnfs-${process.platform}-${process.arch}/bin/cairn`);

const root = mkdtempSync(join(tmpdir(), "cairn-test-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

export const scratch = () => mkdtempSync(join(root, "d"));

export async function firstLine(stream) {
  for await (const line of createInterface({ input: stream })) return line;
  throw new Error("the process printed nothing");
}

export function configFile(text) {
  const path = join(scratch(), "cairn.toml");
  writeFileSync(path, text);
  return path;
}

export async function temporaryStore(place = scratch(), options = {}) {
  const store = await open(place, options);
  after(() => store.close());
  return store;
}

/** A real server on loopback. */
export async function serve(...flags) {
  const options = ["--listen", "127.0.0.1:0", "--json", "--quiet", "--exit-with-stdin", "--enable", "exec"];
  const child = spawn(binary, ["--store", scratch(), "serve", ...options, ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  after(() => (child.stdin.end(), once(child, "exit")));
  return JSON.parse(await firstLine(child.stdout));
}

/**
 * A store behind a proxy. Each request takes the next of `faults`: "drop" loses the answer after
 * the server has acted, "cut" loses its end, and a number or a `{ status, body }` is sent instead.
 */
export async function throughProxy(t, { url, token }) {
  const faults = [];
  const requests = [];
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    requests.push(incoming);
    const fault = faults.shift();
    if (typeof fault === "number") return outgoing.writeHead(fault).end("<h1>Sorry</h1>");
    if (typeof fault === "object") return outgoing.writeHead(fault.status).end(JSON.stringify(fault.body));
    // Like many proxies, this normalises the path.
    const upstream = request(new URL(incoming.url, url), { method, headers }, (answer) => {
      if (fault === "drop") return outgoing.destroy();
      outgoing.writeHead(answer.statusCode, answer.headers);
      if (fault === "cut") answer.once("data", (data) => outgoing.write(data.subarray(0, 1), () => outgoing.destroy()));
      else answer.pipe(outgoing);
    });
    upstream.on("error", () => outgoing.destroy());
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const store = await open(`http://127.0.0.1:${proxy.address().port}`, { token });
  const disconnect = () => proxy.closeAllConnections();
  t.after(async () => {
    await store.close();
    proxy.close();
    disconnect();
  });
  return { workspace: store.workspace(t.name.replaceAll(/\W/g, "-")), faults, requests, disconnect };
}
