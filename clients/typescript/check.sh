#!/usr/bin/env bash
# Builds and packs the client and $CAIRN_BIN, installs both outside the checkout, and runs every
# test and example there. The repository's `.ci/run` lints this directory.
# UPDATE_SNAPSHOTS=1 renews src/generated and tests/surface.txt.
set -euo pipefail
CAIRN_BIN=$(realpath -e "${CAIRN_BIN:?set it to a built cairn program}")
client=$(cd "$(dirname "$0")" && pwd)
root=$(realpath "$client/../..")
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
release=cdda07e

# Mastra and the generator need Node 22.19.
if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 100 + +b < 2219 ? 1 : 0)'; then
  node22=$target/node22
  [[ -x $node22/bin/node ]] || micromamba create -q -y -p "$node22" -c conda-forge 'nodejs>=22.19,<23'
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
cp -r "$client"/{package.json,tsconfig.json,README.md,src,scripts} "$client"/LICENSE-* .
ln -s "$dependencies/node_modules" .
node scripts/generate/index.js
[[ -z ${UPDATE_SNAPSHOTS:-} ]] || cp src/generated/* "$client/src/generated"
if ! diff -ru "$client/src/generated" src/generated; then
  echo "src/generated is stale: run this again with UPDATE_SNAPSHOTS=1" >&2
  exit 1
fi
node scripts/pack-client.js "$work"
wait "$packing"

echo "-- install"
cd "$work/app"
echo '{ "private": true, "type": "module" }' >package.json
# No version of a framework may stand in the way.
mapfile -t peers < <(node -p 'Object.keys(require(process.argv[1]).peerDependencies).join("\n")' "$client/package.json")
for peer in "${peers[@]}"; do
  mkdir -p "peers/$peer"
  echo "{ \"name\": \"$peer\", \"version\": \"99.0.0-beta\" }" >"peers/$peer/package.json"
done
npm install --offline "${quietly[@]}" "${peers[@]/#/./peers/}" "$work"/*.tgz
rm -r "${peers[@]/#/node_modules/}"
# The client must ask for the very package that was made for this platform.
[[ $(node -p 'const name = `cairnfs-${process.platform}-${process.arch}`;
  const manifest = (name) => require(`./node_modules/${name}/package.json`);
  manifest("cairnfs").optionalDependencies[name] === manifest(name).version') == true ]]
cp -r "$client"/{tests,examples} .
for package in node_modules/cairnfs node_modules/cairnfs-*; do
  for licence in "$root"/LICENSE-*; do cmp "$licence" "$package/${licence##*/}"; done
done

mkdir "$work/released"
git -C "$root" archive "$release:clients/typescript" | tar -x -C "$work/released"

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
# Signatures may gain options, but the released types and fields stay as they were.
grep '^cairnfs [^(]*$' "$work/released/tests/surface.txt" | sort >released.txt
sort surface.txt | comm -23 released.txt - | diff /dev/null -

# The timeout holds for a whole file, and only guards against hanging.
run_tests() { "$node" --test --test-concurrency 2 --test-timeout 1800000 --test-reporter spec "$@"; }

echo "-- tests"
run_tests tests/*.test.[jt]s
for example in examples/*.*js; do
  echo "-- $example"
  "$node" "$example"
done

echo "-- the declarations, and the AI SDK's adapter, with version 7 of that"
ln -s "$work/node_modules/ai-7" node_modules/ai
"$node" "$work/node_modules/.bin/tsc" --project tests/types
run_tests tests/ai.test.js

echo "-- the released client's own tests"
cd "$work/released"
mkdir -p node_modules/cairnfs
mv package.json node_modules/cairnfs
cp -r "$work/app/package.json" .
ln -s "$work"/app/node_modules/cairnfs-* node_modules
shopt -s globstar
"$work/node_modules/.bin/esbuild" src/**/*.ts --outdir=node_modules/cairnfs/dist --log-level=warning
# These two take most of the time, and send no request that the others do not.
run_tests --test-skip-pattern '^(an agent in other processes|retries end)$' tests/*.test.js
