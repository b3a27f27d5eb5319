"""A PostgreSQL store of format 1 opens with all its history, and its first write upgrades it."""

from contextlib import closing

import pytest

from support.format_1 import FIXTURES, check_history, check_work_goes_on
from support.server import Server, refused
from support.services import database, output, sql
from support.waiting import race


def format_of(cairn):
    return int(sql(f"SELECT format FROM {cairn.schema}.store"))


@pytest.fixture
def old(released):
    old = released()
    old.run("write", "a", stdin=b"old\n")
    return old


@pytest.fixture
def cairn(cluster, old):
    return cluster(schema=old.schema)


def test_the_dump_opens_unchanged_and_takes_writes(cluster):
    dump = FIXTURES / "postgres.sql"
    output("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, database().geturl())
    cairn = cluster(schema="format_1", objects=False)
    before = cairn.dump()
    check_history(cairn)
    cairn.run("gc", "--dry-run")
    assert cairn.dump() == before
    check_work_goes_on(cairn)
    assert format_of(cairn) == 2


def test_racing_first_writes_all_land(cairn):
    race(6, lambda n: cairn.run("append", "a", stdin=f"{n}\n".encode()))
    assert sorted(cairn.run("cat", "a").split()) == b"0 1 2 3 4 5 old".split()
    cairn.run("verify")


def test_an_upgraded_store_has_all_that_a_new_one_has(cairn, cluster):
    def definitions(store):
        store.run("write", "b")
        dump = output("pg_dump", "--schema-only", "--schema", store.schema, store.database)
        parts = dump.replace(store.schema, "s").split("\n--\n-- Name: ")
        return {part.partition("-- PostgreSQL database dump complete")[0] for part in parts[1:]}

    assert definitions(cluster()) - definitions(cairn) == set()


def test_a_failed_upgrade_leaves_format_1(cairn, old):
    sql(f"CREATE FUNCTION {cairn.schema}.objects_digest() RETURNS int RETURN 1")
    before = cairn.dump()
    cairn.run("write", "b", status=3)
    assert cairn.dump() == before
    old.run("write", "b")


def test_the_release_refuses_an_upgraded_store_untouched(cairn, old):
    cairn.run("write", "b")
    before = cairn.dump()
    for command in (["cat", "a"], ["write", "c"], ["gc"], ["repair"]):
        done = old.attempt(*command)
        assert (done.returncode, b"upgrade Cairn" in done.stderr) == (3, True), done
    assert cairn.dump() == before


def test_a_running_release_cannot_harm_an_upgraded_store(cairn, old, tmp_path, noise):
    with closing(Server(old, tmp_path / "old.log", [])) as server:
        touched, untouched = server.namespace("default"), server.namespace("other")
        touched.write("b", b"old")
        untouched.write("b", b"old")
        large = noise(100_000)
        cairn.run("write", "large", stdin=large)
        for ns in (touched, untouched, server.namespace("new")):
            assert "upgrade Cairn" in refused(ns.file("PUT", "c", b"late"), 503)
    assert cairn.files(tmp_path) == {"/a": b"old\n", "/b": b"old", "/large": large}
    assert len(cairn.json("--ns", "other", "log")) == 1
    # It is the call with which the release begins a collection.
    collect = f"PERFORM {cairn.schema}.collect(1, '1 s', true, null); RAISE 'it ran'"
    sql(f"DO $$ BEGIN {collect}; EXCEPTION WHEN OTHERS THEN ASSERT sqlerrm ~ 'upgrade'; END $$")
    cairn.run("verify")


def test_a_reading_server_follows_an_upgrade_by_another(cairn, old, serve):
    token = old.run("token", "create", "--scope", "default").decode().strip()
    ns = serve("--no-link").namespace("default", token)
    assert ns.read("a") == b"old\n"
    assert format_of(cairn) == 1
    cairn.run("append", "a", stdin=b"new\n")
    assert ns.read("a") == b"old\nnew\n"
    ns.write("b", b"x")
