import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { EdgeVM } from "@edge-runtime/vm";
import { build } from "esbuild";
import { scratch, serve } from "./support.js";

const EXPECTED = {
  records: [1, 2, 3, 4, 5, 6, 7],
  text: "one\n2\n",
  mimeType: "text/x-note",
  bytes: [0, 255],
  streamed: "from a stream",
  isTyped: true,
  dots: "invalid_input",
  directory: "unsupported",
  closed: true,
};

/** It fails if anything imports a module of Node's. */
async function bundle(options) {
  const entryPoints = [fileURLToPath(new URL("web/application.js", import.meta.url))];
  return (await build({ entryPoints, bundle: true, minify: true, write: false, ...options })).outputFiles[0].text;
}

test("the client runs in an edge runtime", async () => {
  const runtime = new EdgeVM();
  runtime.evaluate(
    await bundle({ platform: "neutral", format: "iife", conditions: ["edge-light", "workerd", "worker"] }),
  );
  assert.equal(runtime.evaluate("typeof Buffer + typeof process"), "undefinedundefined");
  assert.deepEqual(
    JSON.parse(await runtime.evaluate(`application(${JSON.stringify(await serve())}, "edge")`)),
    EXPECTED,
  );
});

test("the AI SDK's adapter needs nothing of Node's", async () => {
  const entryPoints = [fileURLToPath(import.meta.resolve("cairnfs/ai"))];
  assert.match(await bundle({ entryPoints, platform: "browser", format: "esm", external: ["ai"] }), /cairnTools/);
});

test("the client runs in a browser, from a page of another origin", async (t) => {
  const site = createServer().listen(0, "127.0.0.1");
  await once(site, "listening");
  t.after(() => (site.close(), site.closeAllConnections()));
  const origin = `http://127.0.0.1:${site.address().port}`;
  const script = `${await bundle({ platform: "browser" })}
    application(${JSON.stringify(await serve("--allow-origin", origin))}, "page")
      .catch((error) => JSON.stringify(error.stack))
      .then((body) => fetch("/", { method: "POST", body }));`;
  const reported = new Promise((done) => {
    site.on("request", (request, response) => {
      if (request.method === "POST") return done(text(request));
      response.setHeader("content-type", "text/html; charset=utf-8").end(`<script>${script}</script>`);
    });
  });

  const offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  const flags = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    ...offline,
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  const browser = spawn("chromium", [...flags, `--user-data-dir=${scratch()}`, "--remote-debugging-pipe", origin], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const ended = once(browser, "exit");
  t.after(() => (browser.kill(), ended));
  assert.deepEqual(
    JSON.parse(await Promise.race([reported, ended.then(() => assert.fail("the browser ended"))])),
    EXPECTED,
  );
});
