// Packs files of any origin as an npm package, with Cairn's licences.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
export const client = JSON.parse(readFileSync(join(root, "package.json")));

/** Writes the tarball into `destination`. `fill` is given the directory that is packed. */
export function pack(manifest, destination, fill) {
  const staging = mkdtempSync(join(tmpdir(), "cairn-pack-"));
  try {
    fill(staging);
    for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
      cpSync(join(root, name), join(staging, name));
    }
    writeFileSync(join(staging, "package.json"), JSON.stringify(manifest, null, 2));
    const command = ["pack", "--silent", "--pack-destination", resolve(destination)];
    execFileSync("npm", command, { cwd: staging, stdio: "inherit" });
  } finally {
    rmSync(staging, { recursive: true });
  }
}
