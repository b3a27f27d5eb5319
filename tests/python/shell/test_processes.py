"""Background processes, as a tool and over HTTP."""

import fcntl

import pytest

from support.server import ok, refused
from support.waiting import eventually

SERVER = """python3 -c '
import http.server as h
server = h.HTTPServer(("127.0.0.1", 8000), h.SimpleHTTPRequestHandler)
print("ready", flush=True)
server.serve_forever()'"""
FETCH = "exec 3<>/dev/tcp/127.0.0.1/8000 && printf 'GET /a HTTP/1.0\\r\\n\\r\\n' >&3 && tail -1 <&3"
# All that it starts shares the lock, so the lock is free only when all of them have ended.
HOLDS_A_LOCK = "exec 9>lock; flock 9; echo made > a; sleep 600 & echo ready; wait"


def is_locked(cairn):
    (path,) = cairn.store.glob("workdirs/*/*/files/lock")
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def start(ns, script, **options):
    return ok(ns.post("processes", {"script": script, **options}))["id"]


def read(ns, process, **query):
    return ok(ns.get(f"processes/{process}", **{"wait_ms": 60_000, **query}))


@pytest.mark.anyio
async def test_bash_reaches_a_dev_server_that_sees_edits_and_no_other_namespace_does(cairn, agent):
    async with agent() as tools:
        await tools("write", path="a", content="one\n")
        server, text = await tools.start(SERVER)
        assert text == f"ready\n[{server} running]"
        assert await tools.bash(FETCH) == "one\n[exit 0]"
        await tools("edit", path="a", old="one", new="two")
        assert await tools.bash(FETCH) == "two\n[exit 0]"
        other = cairn.attempt("--namespace", "other", "exec", "--", "bash", "-c", FETCH)
        assert b"refused" in other.stderr

        log = await tools("process", action="read", id=server, timeout=60)
        assert log.count("GET /a") == 2 and "ready" not in log
        assert (await tools("process", action="list")).startswith(f"{server} running: 'python3")
        assert await tools("process", action="kill", id=server) == f"[{server} killed]"
        assert "refused" in await tools.bash(FETCH)


@pytest.mark.anyio
async def test_input_output_and_changes_of_a_process(cairn, agent):
    script = "echo ready; while read name; do cp $name copy; cat $name; done; exit 4"
    async with agent() as tools:
        process, _ = await tools.start(script)
        await tools("write", path="a", content="new\n")
        text = await tools("process", action="write", id=process, input="a\n", timeout=60)
        assert text == f"new\n[{process} running; step 2]"
        await tools("process", action="write", id=process, close=True, timeout=0)
        assert await tools("process", action="wait", id=process) == f"[{process} exit 4]"
        assert "has ended" in await tools.refused("process", action="write", id=process, input="x")
        assert "no process" in await tools.refused("process", action="read", id="1")
        assert "'command'" in await tools.refused("process", action="start")
        assert "'input'" in await tools.refused("process", action="kill", id=process, input="x")
    step = cairn.json("log")[0]
    assert (step["paths"], step["command"], step["actor"]) == (["/copy"], script, "e2e")


@pytest.mark.anyio
async def test_the_policy_holds_for_a_process(cairn, agent, config):
    rules = 'guardrails.file_names = ["*.md"]\ncommands.deny = ["sleep"]'
    async with agent("--config", config(rules)) as tools:
        assert "deny-list" in await tools.refused("process", action="start", command="sleep 9")
        process, first = await tools.start("echo x > a.sh; echo ready; read")
        assert await tools.bash("echo x > a.md; ls") == "a.md\n[exit 0; step 1]\nA a.md"
        assert "discarded" in first + await tools("process", action="kill", id=process)
    assert cairn.run("ls") == b"/a.md\n"


def test_the_routes_keep_streams_apart_and_characters_whole(serve):
    server = serve("--enable", "exec")
    ns = server.namespace("one")
    process = start(ns, r"printf 'a\342\202'; read; printf '\254'; echo $X >&2", env={"X": "e"})
    first = read(ns, process)
    assert first["stdout"] == {"text": "a", "next": 1, "skipped": 0}
    assert first["process"]["running"]
    refused(server.namespace("two").get(f"processes/{process}"), 404)
    assert ok(server.namespace("two").get("processes")) == {"processes": []}

    ok(ns.post(f"processes/{process}/input", {"text": "\n"}))
    last = read(ns, process, stdout_from=1, until="exit")
    assert (last["stdout"]["text"], last["stderr"]["text"]) == ("\u20ac", "e\n")
    assert last["process"]["exit_code"] == 0
    assert ok(ns.post(f"processes/{process}/kill")) == last["process"]

    flood = read(ns, start(ns, "head -c 3M /dev/zero | tr '\\0' x"), until="exit")["stdout"]
    assert (len(flood["text"]), flood["skipped"], flood["next"]) == (1 << 20, 2 << 20, 3 << 20)
    assert read(ns, start(ns, "sleep 600", timeout_ms=50), until="exit")["process"]["timed_out"]
    refused(ns.post("processes", {"script": "true", "cwd": "missing"}), 404)
    assert len(ok(ns.get("processes"))["processes"]) == 3
    ns.write("a", b"")
    ok(server.request("DELETE", "/v1/namespaces/one"))
    assert ok(ns.get("processes")) == {"processes": []}


def test_a_namespace_runs_sixteen_at_once(serve):
    ns = serve("--enable", "exec").namespace("one")
    running = [start(ns, "read") for _ in range(16)]
    assert "16 background processes" in ns.post("processes", {"script": "read"}).text
    assert ok(ns.post(f"processes/{running[0]}/kill"))["killed"]
    start(ns, "read")


def test_edits_reach_a_process_unasked_and_another_program_records_its_changes(cairn, serve):
    ns = serve("--enable", "exec").namespace("default")
    script = "until [ -e go ]; do sleep .02; done; echo x > made; echo done; read"
    process = start(ns, script)
    cairn.run("write", "/go")
    assert read(ns, process)["stdout"]["text"] == "done\n"
    done = cairn.attempt("exec", "--", "touch", "own")
    assert (done.returncode, done.stderr) == (0, b"")
    steps = [(step["command"], step["paths"]) for step in cairn.json("log")[:2]]
    assert steps == [("touch own", ["/own"]), (script, ["/made"])]


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("table", ["", 'sandbox_kind = "landlock"', "no_sandbox = true"])
def test_processes_end_with_cairn_and_lose_no_change(cairn, serve, table, ending):
    server = serve(config=f'enable = ["exec"]\n[commands]\n{table}')
    ns = server.namespace("default")
    read(ns, start(ns, HOLDS_A_LOCK))
    assert is_locked(cairn)
    getattr(server, ending)()
    eventually(lambda: not is_locked(cairn))
    if ending == "kill":
        cairn.run("exec", "--", "true")
    assert cairn.run("cat", "/a") == b"made\n"
    assert cairn.json("log")[0]["command"] == HOLDS_A_LOCK


def test_deleting_the_namespace_ends_its_processes(cairn, serve):
    server = serve("--enable", "exec")
    ns = server.namespace("one")
    ns.write("a", b"")
    process = start(ns, "while :; do date > now; sleep .5; done")
    ok(server.request("DELETE", "/v1/namespaces/one"))
    eventually(lambda: ns.get(f"processes/{process}").status_code == 404)
    assert ok(server.get("/v1/namespaces"))["namespaces"] == []
