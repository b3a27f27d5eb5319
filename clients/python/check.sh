#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout, and checks it there. Needs Python 3.11 or
# later and bubblewrap. CAIRN_WHEEL may name a wheel that is already built.
# UPDATE_SNAPSHOTS=1 renews tests/surface.txt and the generated modules.
set -euo pipefail
wheel=${CAIRN_WHEEL:+$(realpath "$CAIRN_WHEEL")}
[[ -z ${CARGO_TARGET_DIR:-} ]] || CARGO_TARGET_DIR=$(realpath -m "$CARGO_TARGET_DIR")
cd "$(dirname "$0")"
source=$PWD
release=cdda07e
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
extras=anthropic,deepagents,langchain,openai-agents,pydantic-ai
install -c requirements.txt "cairnfs[$extras] @ file://$wheel"
for licence in ../../LICENSE-*; do
  cmp "$licence" "$work"/venv/lib/*/site-packages/cairnfs-*.dist-info/licenses/"${licence##*/}"
done

installed=$(echo "$work"/venv/lib/*/site-packages/cairnfs)
mkdir "$work/generated" "$work/released"
"$bin/python" scripts/generate.py "$bin/cairn" "$work/generated"
for module in "$work"/generated/*.py; do
  if [[ -n ${UPDATE_SNAPSHOTS:-} ]]; then
    cp "$module" src/cairnfs
    # uv links installed files to its cache, which must not change with them.
    cp --remove-destination "$module" "$installed"
  fi
  diff -u "src/cairnfs/${module##*/}" "$module" || {
    echo "${module##*/} is stale; run scripts/generate.py PROGRAM src/cairnfs" >&2
    exit 1
  }
done

git -C ../.. archive "$release:clients/python" | tar -x -C "$work/released"
cp -r tests examples pyproject.toml ../../examples/assistant "$work"
cd "$work"
unset CAIRN_BIN PYTHONPATH PYTHONDONTWRITEBYTECODE
export LANGSMITH_TRACING=false LANGSMITH_TRACING_V2=false LANGCHAIN_TRACING_V2=false
# The frameworks bring plugins that no test uses, and that take seconds to load.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=pytest_asyncio.plugin,anyio.pytest_plugin
"$bin/python" tests/surface.py >surface.txt
[[ -z ${UPDATE_SNAPSHOTS:-} ]] || cp surface.txt "$source/tests"
diff -u "$source/tests/surface.txt" surface.txt

check_types_and_the_release() {
  "$bin/mypy" --strict "$source/src/cairnfs" "$source/scripts" examples assistant
  echo "The released client, with this server:"
  cd released
  # The tests of deepagents' own backend reach no server, and the present suite has them too.
  CAIRN_BIN=$bin/cairn PYTHONPATH=$PWD/src "$bin/pytest" -q -k 'not deepagents_own_backend'
}
check_types_and_the_release >background.log 2>&1 &
background=$!
status=0
"$bin/pytest" -q || status=$?
wait "$background" || status=$?
cat background.log
((status == 0))
for example in deep_agent langchain_agent; do
  [[ $("$bin/python" "examples/$example.py") == "Ship on Friday." ]]
done
PATH=$bin:$PATH "$bin/python" assistant/demo.py
