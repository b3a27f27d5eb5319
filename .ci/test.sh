#!/usr/bin/env bash
# `cargo test` with these arguments, on the dependencies of the release build. That saves building
# them a second time. Cairn's own code is compiled as for a plain `cargo test`, with its assertions.
set -euo pipefail
own=profile.release.package.cairnfs
exec cargo test --locked --release --config "$own.opt-level=0" --config "$own.codegen-units=256" \
  --config "$own.debug-assertions=true" --config "$own.overflow-checks=true" "$@"
