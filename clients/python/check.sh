#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout, and checks it there. Needs Python 3.11 or
# later and bubblewrap. CAIRN_WHEEL may name a wheel that is already built.
# UPDATE_SNAPSHOTS=1 renews tests/surface.txt.
set -euo pipefail
wheel=${CAIRN_WHEEL:+$(realpath "$CAIRN_WHEEL")}
[[ -z ${CARGO_TARGET_DIR:-} ]] || CARGO_TARGET_DIR=$(realpath -m "$CARGO_TARGET_DIR")
cd "$(dirname "$0")"
source=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bin=$work/venv/bin

python3 -m venv "$work/venv"
"$bin/pip" install -q uv==0.13.15
# uv does not read pip's settings.
index=$("$bin/pip" config get global.index-url 2>/dev/null || true)
index=${UV_DEFAULT_INDEX:-${PIP_INDEX_URL:-$index}}
install() { "$bin/uv" pip install -q -p "$bin/python" ${index:+--default-index "$index"} "$@"; }
install -r requirements.txt

"$bin/ruff" check .
"$bin/ruff" format --check .
if [[ -z $wheel ]]; then
  "$bin/maturin" build --release --locked --out "$work/dist"
  wheel=$(echo "$work"/dist/*.whl)
fi
install -c requirements.txt "cairnfs[deepagents,langchain] @ file://$wheel"
for licence in ../../LICENSE-*; do
  cmp "$licence" "$work"/venv/lib/*/site-packages/cairnfs-*.dist-info/licenses/"${licence##*/}"
done

cp -r tests examples pyproject.toml "$work"
cd "$work"
unset CAIRN_BIN PYTHONPATH PYTHONDONTWRITEBYTECODE
export LANGSMITH_TRACING=false LANGSMITH_TRACING_V2=false LANGCHAIN_TRACING_V2=false
"$bin/python" tests/surface.py >surface.txt
[[ -z ${UPDATE_SNAPSHOTS:-} ]] || cp surface.txt "$source/tests"
diff -u "$source/tests/surface.txt" surface.txt
"$bin/mypy" --strict "$source/src/cairnfs" examples &
types=$!
status=0
"$bin/pytest" -q || status=$?
wait "$types"
((status == 0))
for example in deep_agent langchain_agent; do
  [[ $("$bin/python" "examples/$example.py") == "Ship on Friday." ]]
done
