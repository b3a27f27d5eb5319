// Packs the client for a registry, where it brings the package of its user's platform with it.
// package.json cannot name those packages, because `npm ci` needs a published version of each.
// Usage: node scripts/pack-client.js DESTINATION
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { client, pack, root } from "./pack.js";

// The platforms of the repository's scripts/release.py, as Node names them.
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

const [destination] = process.argv.slice(2);
if (!destination) {
  console.error("usage: node scripts/pack-client.js DESTINATION");
  process.exit(2);
}

const programs = PLATFORMS.map((platform) => [`cairnfs-${platform}`, client.version]);
const manifest = { ...client, optionalDependencies: Object.fromEntries(programs) };
delete manifest.scripts;
delete manifest.devDependencies;

// The compiler resolves `#platform` only if it writes to the `dist` that package.json names.
execFileSync("npm", ["run", "--silent", "build"], { cwd: root, stdio: "inherit" });
pack(manifest, destination, (staging) => {
  for (const name of ["dist", "README.md"]) {
    cpSync(join(root, name), join(staging, name), { recursive: true });
  }
});
