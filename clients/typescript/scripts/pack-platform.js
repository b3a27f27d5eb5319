// Packs $CAIRN_BIN as its platform's npm package. The platform is this machine's, unless one is
// named as Node names it, such as `darwin arm64`.
// Usage: node scripts/pack-platform.js DESTINATION [PLATFORM ARCH]
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const [destination, platform = process.platform, arch = process.arch] = process.argv.slice(2);
const binary = process.env.CAIRN_BIN;
if (!destination || !binary) {
  console.error("usage: CAIRN_BIN=FILE node scripts/pack-platform.js DESTINATION [PLATFORM ARCH]");
  process.exit(2);
}

const { version, license } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url)));
const manifest = {
  name: `cairnfs-${platform}-${arch}`,
  version,
  description: `The cairn program for ${platform} on ${arch}, which the package cairnfs starts`,
  license,
  os: [platform],
  cpu: [arch],
  bin: { cairn: "bin/cairn" },
  preferUnplugged: true,
};

const staging = mkdtempSync(join(tmpdir(), "cairn-pack-"));
try {
  cpSync(binary, join(staging, "bin/cairn"), { dereference: true });
  chmodSync(join(staging, "bin/cairn"), 0o755);
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    cpSync(new URL(`../${name}`, import.meta.url), join(staging, name));
  }
  writeFileSync(join(staging, "package.json"), JSON.stringify(manifest, null, 2));
  const pack = ["pack", "--silent", "--pack-destination", resolve(destination)];
  execFileSync("npm", pack, { cwd: staging, stdio: "inherit" });
} finally {
  rmSync(staging, { recursive: true });
}
