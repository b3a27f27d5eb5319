#!/usr/bin/env bash
# A RUSTC_WRAPPER that sets `cfg(fuzzing)` for Cairn's crates alone. RUSTFLAGS would set it for every
# dependency too, and so check them all a second time.
if [[ ${CARGO_PKG_NAME:-} == cairnfs* ]]; then
  exec "$@" --cfg fuzzing
fi
exec "$@"
