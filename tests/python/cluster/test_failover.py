"""The database goes back in time under running servers, and hands out the same numbers again."""

import subprocess

import pytest

from support.server import ok, refused
from support.services import output, sql
from support.waiting import eventually


def check_both_go_on(cairn, a, b, new_writes, lost):
    """Server A has seen the write `lost`, which the database no longer has."""
    expected = {"kept": b"kept"}
    for number in range(new_writes):
        expected[f"new{number}"] = b"acknowledged"
        b.write(f"new{number}", b"acknowledged")
    ok(a.post("checkpoint", {"name": "after"}))
    assert a.files() == b.files() == expected
    assert ok(a.get("log")) == ok(b.get("log"))
    a.write("again", lost)
    assert cairn.run("cat", "again") == lost, "content that only A's cache held is stored anew"
    assert cairn.json("verify")["damage"] == []


@pytest.mark.parametrize("new_writes", [0, 1, 2])
def test_a_failover_loses_only_what_the_standby_lacked(
    cairn, cluster, serve, primary, instances, noise, new_writes
):
    standby, lost = instances.standby_of(primary), noise(100_000)
    both = f"{standby.address},{primary.address}"
    cairn.command = cluster(
        url=primary.url, address=both, target_session_attrs="read-write"
    ).command
    a, b = (serve().namespace("default") for _ in range(2))
    a.write("kept", b"kept")
    assert b.read("kept") == b"kept"
    written = primary.sql("SELECT pg_current_wal_lsn()")
    eventually(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
    standby.stop()
    a.write("lost", lost)
    primary.stop("immediate")
    standby.start().control("promote")
    check_both_go_on(cairn, a, b, new_writes, lost)


@pytest.mark.parametrize("dumped_format", [1, 2])
def test_a_restore_under_running_servers(cairn, released, serve, noise, dumped_format):
    writer, lost = released(schema=cairn.schema) if dumped_format == 1 else cairn, noise(100_000)
    writer.run("write", "kept", stdin=b"kept")
    token = writer.run("token", "create", "--scope", "default").decode().strip()
    dump = output("pg_dump", "--schema", cairn.schema, cairn.database)
    a, b = (serve("--no-link").namespace("default", token) for _ in range(2))
    a.write("lost", lost)
    sql(f"DROP SCHEMA {cairn.schema} CASCADE")
    refused(a.file("PUT", "meanwhile", b"x"), 503)
    restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "--single-transaction", cairn.database]
    subprocess.run(restore, input=dump.encode(), stdout=subprocess.DEVNULL, check=True)
    check_both_go_on(cairn, a, b, 1, lost)


def test_target_session_attrs_chooses_the_server(cluster, primary, instances, noise):
    cairn, content = cluster(url=primary.url), noise(2 << 20)
    cairn.run("write", "before", stdin=content)
    standby = instances.standby_of(primary)
    standby.sql("SELECT pg_wal_replay_pause()")
    eventually(lambda: standby.sql("SELECT pg_get_wal_replay_pause_state()") == "paused")
    cairn.run("write", "after")

    def reached(role, *hosts):
        address = ",".join(host.address for host in hosts)
        return cairn.reached(url=primary.url, address=address, target_session_attrs=role)

    for role in ("primary", "read-write"):
        reached(role, standby, primary).run("cat", "after")
    for role in ("standby", "prefer-standby", "read-only"):
        reached(role, primary, standby).run("cat", "after", status=1)
    assert reached("standby", standby).run("cat", "before") == content
    reached("prefer-standby", primary).run("cat", "after")
    assert b"target_session_attrs" in reached("primary", standby).attempt("ls").stderr
