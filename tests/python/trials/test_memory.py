"""Large and numerous requests, in a process whose memory is capped."""

import json
import resource
import subprocess

from support import TIMEOUT
from support.server import ok

MIB = 1 << 20


def capped(cairn, mebibytes, *args):
    """Starts a command in which an allocation past the cap fails, which aborts it."""
    process = cairn.start(*args, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
    return process


def lines(*messages):
    return "".join(json.dumps({"jsonrpc": "2.0", **one}) + "\n" for one in messages).encode()


def tool_call(number, tool, **arguments):
    return {"id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


CLIENT = {"name": "trial", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
GREETING = lines(
    {"id": 0, "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}
)


def test_three_hundred_pipelined_reads(cairn):
    cairn.run("write", "/f", stdin=b"x" * MIB)
    numbers = range(1, 301)
    reads = (tool_call(n, "readWorkspaceFile", path="/f", maxInlineBytes=MIB) for n in numbers)
    with capped(cairn, 320, "mcp") as process:
        process.stdin.write(GREETING + lines(*reads))
        process.stdin.close()
        # Each line is parsed and dropped, so that the test itself stays small.
        results = (json.loads(line) for line in process.stdout)
        sizes = {r["id"]: len(r["result"]["content"][0]["text"]) for r in results if r["id"]}
        assert process.wait(TIMEOUT) == 0
    assert sizes == dict.fromkeys(numbers, MIB)


def test_a_request_that_waits_for_its_turn_can_be_cancelled(cairn):
    cairn.run("write", "/f", stdin=b"x" * 100_000)
    reads = [tool_call(n, "readWorkspaceFile", path="/f") for n in range(1, 101)]
    write = tool_call(101, "writeWorkspaceFile", path="/cancelled", content="")
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 101}}
    # These are too long for a pipe, so the cancellation has been read once they are written.
    padding = b"\n".join([b" " * MIB] * 2) + b"\n"
    with cairn.start("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(GREETING + lines(*reads, write, cancel) + padding)
        process.stdin.close()
        assert sorted(json.loads(line)["id"] for line in process.stdout) == list(range(101))
    assert len(cairn.json("log")) == 1


def test_a_diff_of_a_very_large_file_of_short_lines(cairn, server):
    half = b"a\n" * (125 * MIB // 2)
    for middle in (b"old\n", b"new\n"):
        cairn.run("--ns", "big", "write", "/f", stdin=half + middle + half)
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1200 * MIB,) * 2)
    ns = server.namespace("big")
    [edited] = ok(ns.get("diff", context=0))["files"]
    [hunk] = edited["hunks"]
    assert hunk["from_start"] == len(half) // 2 + 1
    assert [line["text"] for line in hunk["lines"]] == ["old", "new"]
    [created] = ok(ns.get("diff", to=1))["files"]
    assert created["too_large"]


def test_the_diff_tool_with_many_changed_binary_files(cairn, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for version in (1, 2):
        for number in range(40):
            with (source / str(number)).open("wb") as file:
                file.write(bytes([version, number]))
                file.truncate(5 * MIB)
        cairn.run("import", source)
    with capped(cairn, 320, "mcp", "--enable", "diff") as process:
        request = GREETING + lines(tool_call(1, "diffWorkspaceFile", path="/"))
        output, _ = process.communicate(request, TIMEOUT)
    assert process.returncode == 0
    result = json.loads(output.splitlines()[1])["result"]
    assert result["structuredContent"]["unified"].count("binary") == 40
