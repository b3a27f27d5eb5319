#!/usr/bin/env bash
# Every trial of docs/design/reliability.md, at full count.
# Arguments go to pytest, such as --seed 7.
# Needs Linux, Python 3.11, a C compiler, e2fsprogs, and root or sudo to mount loop devices.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
venv=$target/venv
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install -q -r tests/python/requirements.txt
cargo build --locked --release --bin cairn

.ci/test.sh --lib ten_thousand_crash_points -- --ignored --nocapture 2>&1 |
  tee "$target/sweep.log"
# A filter that matches no test succeeds.
grep -q 'test result: ok. 1 passed' "$target/sweep.log"

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" env CAIRN_BIN="$target/release/cairn" PYTHONDONTWRITEBYTECODE=1 \
  "$venv/bin/pytest" -q -p no:cacheprovider tests/python/trials \
  --no-skip --kills 500 --cuts 30 --edits 500 "$@"
