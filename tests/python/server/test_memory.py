"""A user's memory beside each thread, and what a configuration file leaves open."""

import subprocess

import pytest

from support import REPOSITORY
from support.server import ok, refused

MEMORY = "user/42/memory"
CONFIG = """
mounts = [
  { path = "/", access = "readwrite" },
  { path = "/memory", access = "readwrite", source = "user/{user}/memory", for = "PATTERN" },
]
"""


@pytest.fixture
def server(serve):
    return serve(config=CONFIG.replace("PATTERN", "user/{user}/thread/*"))


def write(ns, path, turn=None):
    query = {"turn": turn} if turn else {}
    return ns.post("tools/writeWorkspaceFile", {"path": path, "content": "x"}, **query)


def test_each_user_has_one_memory(server):
    for name in ("user/42/thread/1", "user/42/thread/2", "user/7/thread/1", "template"):
        agent = server.namespace(name, server.mint(name, "--agent"))
        ok(write(agent, f"/memory/{name[-1]}"))
    assert set(server.namespace(MEMORY).files()) == {"1", "2"}
    assert set(server.namespace("user/7/memory").files()) == {"1"}
    assert set(server.namespace("template").files()) == {"memory/e"}


def test_a_token_cannot_choose_whose_memory_it_gets(serve):
    server = serve(config=CONFIG.replace("PATTERN", "team/{team}/{user}"))
    refused(write(server.namespace("team/a/42", server.mint("team/a/*")), "/memory/a"), 403)
    ok(write(server.namespace("team/a/42", server.mint("team/a/42")), "/memory/a"))


def test_check_refuses_a_placeholder_that_nothing_fills(cairn, tmp_path):
    file = tmp_path / "config.toml"
    mount = 'mounts = [{ path = "/m", access = "read", %s }]'
    for status, text in (
        (0, mount % 'source = "user/{user}/memory"'),
        (2, mount % 'source = "memory/{user}"'),
        (2, mount % 'source = "user/{user/memory"'),
        (2, mount % 'source = "user/{user}/memory", for = "user/{name}/*"'),
        (2, mount % 'source = "shared", for = "user/{user}/*"'),
        (2, '[[workspace]]\nnamespace = "user/{user}/memory"'),
    ):
        file.write_text(text)
        cairn.run("check", "--config", file, status=status)
    file.write_text(mount % 'source = "user/{user}/memory"')
    cairn.run("--ns", "elsewhere", "mcp", "--config", file, status=2)


def test_a_rewind_in_both_keeps_other_threads_and_uploads(server):
    one, two = (server.namespace(f"user/42/thread/{n}") for n in (1, 2))
    memory = server.namespace(MEMORY)
    for turn in ("t1", "t2"):
        ok(write(one, f"/{turn}", turn))
        ok(write(one, f"/memory/{turn}", turn))
    ok(write(two, "/memory/other", "t2"))
    one.write("upload", b"x")
    ok(write(one, "/memory/t3", "t3"))
    request = {"turn": "t2", "also": [MEMORY], "keep_uploads": True}
    assert ok(one.post("rewind", request, dry_run=True))["also"][0]["record"]
    for expected in (True, False):
        done = ok(one.post("rewind", request))
        assert bool(done["record"]) is bool(done["also"][0]["record"]) is expected
        assert set(one.files()) == {"t1", "upload"}
        assert set(memory.files()) == {"t1", "other"}
    ok(memory.post("undo"))
    assert ok(one.post("rewind", request))["record"] is None
    ok(one.post("rewind", {"turn": "t1", "also": [MEMORY]}))
    assert (one.files(), set(memory.files())) == ({}, {"other"})
    refused(one.post("rewind", {"turn": "typo", "also": [MEMORY]}), 404)
    refused(server.namespace(one.name, server.mint(one.name)).post("rewind", request), 403)


def test_a_turn_may_have_written_in_only_one(server, cairn):
    thread, memory = server.namespace("user/42/thread/1"), server.namespace(MEMORY)
    ok(write(thread, "/memory/a", "t1"))
    for _ in range(2):
        cairn.run("--ns", thread.name, "rewind", "t1", "--also", MEMORY)
    assert memory.files() == {}
    ok(write(thread, "/b", "t2"))
    ok(thread.post("rewind", {"turn": "t2", "also": [MEMORY, "user/42/absent"]}))
    assert thread.files() == {}


def test_a_conflict_in_one_changes_neither(server):
    thread, memory = server.namespace("user/42/thread/1"), server.namespace(MEMORY)
    ok(write(thread, "/a", "t1"))
    ok(write(thread, "/memory/a", "t1"))
    memory.write("a", b"changed since")
    refused(thread.post("rewind", {"turn": "t1", "also": [MEMORY]}), 409)
    assert set(thread.files()) == {"a"}
    ok(thread.post("rewind", {"turn": "t1", "also": [MEMORY], "on_conflict": "ours"}))
    assert (thread.files(), memory.files()) == ({}, {"a": b"changed since"})


def tools(server, **query):
    return {tool["name"] for tool in ok(server.namespace("one").get("tools", **query))["tools"]}


def test_a_file_leaves_open_what_it_does_not_mention(serve):
    plain, configured = serve(), serve(config="[quota]\nfiles = 9")
    for query in ({"profile": "astro"}, {"prefix": "my"}, {"enable": "delete"}):
        assert tools(configured, **query) == tools(plain, **query) != tools(plain)
    refused(configured.namespace("one").get("tools", enable="exec"), 403)
    both = serve(config='[[workspace]]\nprofile = "dawn"\n[[workspace]]\nnamespace = "b"')
    assert tools(both) == tools(plain) | tools(plain, profile="dawn")


def test_no_request_slips_past_a_rule_that_names_tools(serve):
    server = serve(config='require_approval = ["write*"]')
    for query in ({"profile": "voltagent"}, {"enable": "append"}):
        refused(server.namespace("one").get("tools", **query), 400)


def test_systemd_accepts_the_units(binary, tmp_path):
    units = []
    for unit in (REPOSITORY / "examples/systemd").iterdir():
        units.append(tmp_path / unit.name)
        units[-1].write_text(unit.read_text().replace("/usr/local/bin/cairn", binary))
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, check=False)
    assert len(units) == 3
    assert done.returncode == 0
    assert b"cairn" not in done.stderr
