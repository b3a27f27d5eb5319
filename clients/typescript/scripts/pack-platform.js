// Packs $CAIRN_BIN as its platform's npm package. The platform is this machine's, unless one is
// named as Node names it, such as `darwin arm64`.
// Usage: node scripts/pack-platform.js DESTINATION [PLATFORM ARCH]
import { chmodSync, cpSync } from "node:fs";
import { join } from "node:path";
import { client, pack } from "./pack.js";

const [destination, platform = process.platform, arch = process.arch] = process.argv.slice(2);
const binary = process.env.CAIRN_BIN;
if (!destination || !binary) {
  console.error("usage: CAIRN_BIN=FILE node scripts/pack-platform.js DESTINATION [PLATFORM ARCH]");
  process.exit(2);
}

const { version, license } = client;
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

pack(manifest, destination, (staging) => {
  cpSync(binary, join(staging, "bin/cairn"), { dereference: true });
  chmodSync(join(staging, "bin/cairn"), 0o755);
});
