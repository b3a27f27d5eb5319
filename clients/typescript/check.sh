#!/usr/bin/env bash
# Builds and packs the client and $CAIRN_BIN, installs both outside the checkout, and runs every
# test and example there. The repository's `.ci/run` lints this directory.
# UPDATE_SNAPSHOTS=1 renews tests/surface.txt.
set -euo pipefail
CAIRN_BIN=$(realpath -e "${CAIRN_BIN:?set it to a built cairn program}")
client=$(cd "$(dirname "$0")" && pwd)
root=$(realpath "$client/../..")
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")

# Mastra and what it depends on need Node 22.18.
if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 100 + +b < 2218 ? 1 : 0)'; then
  node22=$target/node22
  [[ -x $node22/bin/node ]] || micromamba create -q -y -p "$node22" -c conda-forge 'nodejs>=22.18,<23'
  system_node=$(command -v node || true)
  PATH=$node22/bin:$PATH
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
quietly=(--ignore-scripts --no-audit --no-fund)

echo "-- build"
node "$client/scripts/pack-platform.js" "$work" &
packing=$!

# The frameworks take longer to install and to delete than all the rest, so they are kept.
dependencies=$target/typescript
if ! cmp -s "$client/package-lock.json" "$dependencies/installed"; then
  mkdir -p "$dependencies"
  rm -f "$dependencies/installed"
  cp "$client"/{package.json,package-lock.json,.npmrc} "$dependencies"
  npm --prefix "$dependencies" ci --prefer-offline "${quietly[@]}"
  cp "$client/package-lock.json" "$dependencies/installed"
fi

mkdir "$work/build" "$work/app"
cd "$work/build"
cp -r "$client"/{package.json,tsconfig.json,README.md,src} "$client"/LICENSE-* .
ln -s "$dependencies/node_modules" .
npm pack --pack-destination "$work" --loglevel warn
wait "$packing"

echo "-- install"
cd "$work/app"
echo '{ "private": true, "type": "module" }' >package.json
npm install --offline "${quietly[@]}" "$work"/*.tgz
cp -r "$client"/{tests,examples} .
for package in node_modules/cairnfs node_modules/cairnfs-*; do
  for licence in "$root"/LICENSE-*; do cmp "$licence" "$package/${licence##*/}"; done
done

# Only the platform package is left to give the program.
unset CAIRN_BIN
node=$(command -v node)
export PATH=/usr/bin:/bin
if command -v cairn; then
  echo "that cairn would hide a broken platform package: move it" >&2
  exit 1
fi

echo "-- with no framework installed"
"${system_node:-$node}" examples/quickstart.js

# From here, the frameworks of the build serve as the application's.
mv "$work/build/node_modules" "$work"
export NODE_ENV=production MASTRA_OFFLINE=true MASTRA_TELEMETRY_DISABLED=true # or they call home
echo "-- public surface"
"$node" tests/surface.js >surface.txt
[[ -z ${UPDATE_SNAPSHOTS:-} ]] || cp surface.txt "$client/tests"
diff -u "$client/tests/surface.txt" surface.txt

echo "-- tests"
# The timeout holds for a whole file, and only guards against hanging.
"$node" --test --test-concurrency 2 --test-timeout 1800000 --test-reporter spec tests/*.test.*js
for example in examples/*.*js; do
  echo "-- $example"
  "$node" "$example"
done
