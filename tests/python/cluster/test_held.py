"""A collection names the processes that keep discarded content."""

import socket
import subprocess

import pytest

SIZE = 300_000


@pytest.mark.parametrize("kind", ["directory", "cairn"])
@pytest.mark.parametrize("holder", ["reader", "command"])
def test_a_collection_says_who_holds_pruned_content(request, kind, holder, noise):
    cairn = request.getfixturevalue(kind)
    cairn.run("write", "secret", stdin=noise(SIZE))
    args = {
        "reader": ["cat", "secret"],
        "command": ["exec", "--no-sandbox", "--", "sh", "-c", "echo started; cat"],
    }[holder]
    with cairn.start(*args, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        cairn.run("rm", "secret")
        cairn.run("prune", "--keep-last", "0")
        [held] = cairn.json("gc")["held"]
        host = socket.gethostname() if kind == "cairn" else None
        assert (held["process"], held["host"], held["namespace"]) == (process.pid, host, "default")
        assert held["bytes"] >= SIZE
        process.communicate()
    collected = cairn.json("gc")
    assert collected["held"] == []
    assert collected["bytes_removed"] >= SIZE
