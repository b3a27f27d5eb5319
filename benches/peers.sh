#!/usr/bin/env bash
# Cairn beside its peers, on the same input in the same run. --help lists the options.
# Needs Linux, Rust, Python 3.11, Node 20, git, ripgrep, and jj or micromamba; and apt, unless
# --large names a tree.
# With CAIRN_BIN and CAIRN_DRIVER both set, it measures those programs and builds nothing.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
target=$(cd "$root" && realpath -m "${CARGO_TARGET_DIR:-target}")
peers=$root/benches/peers
venv=$target/venv
node=$target/peers-node
requirements=$root/tests/python/requirements.txt

[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
if ! cmp -s "$requirements" "$venv/peers.txt"; then
  "$venv/bin/pip" install -q -r "$requirements" >&2
  cp "$requirements" "$venv/peers.txt"
fi
if ! cmp -s "$peers/package-lock.json" "$node/installed.json"; then
  mkdir -p "$node"
  cp "$peers"/package{,-lock}.json "$node"
  npm --prefix "$node" ci --ignore-scripts --no-audit --no-fund >&2
  cp "$peers/package-lock.json" "$node/installed.json"
fi

jj=$(command -v jj || echo "$target/peers-jj/bin/jj")
[[ -x $jj ]] ||
  micromamba create -y -q -p "$target/peers-jj" --override-channels -c conda-forge jujutsu >&2

if [[ -z ${CAIRN_BIN:-} || -z ${CAIRN_DRIVER:-} ]]; then
  CAIRN_BIN=$target/release/cairn
  CAIRN_DRIVER=$(
    cd "$root"
    cargo build --locked --release --bin cairn --bench driver \
      --message-format json-render-diagnostics | grep -oP '"executable":"\K[^"]*/driver-[^"]*'
  )
fi

PYTHONPATH=$root/benches exec "$venv/bin/python" -m peers \
  --cairn "$CAIRN_BIN" --driver "$CAIRN_DRIVER" --jj "$jj" --work "$target/peers" \
  --server "$node/node_modules/@modelcontextprotocol/server-filesystem" "$@"
