#!/usr/bin/env bash
# Builds the released program from this repository's history, and prints its path. The tests use it
# to show that it refuses an upgraded store, and cannot harm one.
set -euo pipefail
cd "$(dirname "$0")/.."
release=cdda07e
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
source=$target/released/source
program=$target/released/cairn

if [[ ! -x $program ]]; then
  mkdir -p "$source"
  git archive "$release" | tar -x -C "$source"
  cargo build --locked --bin cairn --manifest-path "$source/Cargo.toml" \
    --target-dir "$target/released/build" >&2
  install "$target/released/build/debug/cairn" "$program"
  rm -r "$target/released/build"
fi
echo "$program"
