"""Behind PgBouncer in transaction mode, where clients take turns on a few sessions."""

import pytest

from support.server import ok, path_of
from support.services import pooled, sql
from support.waiting import race

SESSION_STATE = """SELECT pg_backend_pid(),
    (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings),
    (SELECT count(*) FROM pg_prepared_statements),
    (SELECT count(*) FROM pg_listening_channels()),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""


@pytest.fixture
def cairn(cluster):
    return cluster(url=pooled())


@pytest.fixture
def shared_session():
    yield pooled("one_session")
    sql("DISCARD ALL", pooled("one_session"))


def test_two_stores_on_one_session_stay_apart(cairn, cluster, serve, shared_session):
    stores, served = {}, {}
    for name in ("prod", "staging"):
        stores[name] = cluster(url=shared_session)
        cairn.command = stores[name].command
        served[name] = serve().namespace("default")
    for _ in range(2):
        for name, ns in served.items():
            ns.write(name, name)
    for name, ns in served.items():
        assert ns.files() == {name: name.encode()}
        assert stores[name].reached().run("ls").split()[-1].endswith(name.encode())


def test_the_application_keeps_its_session(cairn, cluster, serve, shared_session, noise):
    cairn.command = cluster(url=shared_session).command
    sql("SET search_path = shop; SET synchronous_commit = off", shared_session)
    before = sql(SESSION_STATE, shared_session)
    ns = serve().namespace("default")
    # So many calls that it would prepare them, if the session were its own.
    for number in range(80):
        ns.write("busy", str(number))
    with ns.events() as events:
        cairn.run("write", "large", stdin=noise(100_000))
        assert path_of(next(events)) == "/large"
        cairn.run("purge", "large", "--yes")
        cairn.run("gc")
        assert sql(SESSION_STATE, shared_session) == before


def test_a_stricter_isolation_level_loses_no_update(cairn, cluster, serve, shared_session):
    cairn.command = cluster(url=shared_session).command
    sql("SET default_transaction_isolation = serializable", shared_session)
    servers = [serve().namespace("default") for _ in range(2)]
    race(8, lambda n: ok(servers[n % 2].file("POST", "a", str(n))))
    assert sorted(servers[0].read("a")) == list(b"01234567")
    cairn.run("gc")
    assert sql("SHOW transaction_isolation", shared_session) == "serializable"


def test_servers_race_and_watch_each_other(cairn, serve, noise):
    servers, large = [serve().namespace("default") for _ in range(2)], noise(100_000)
    with servers[0].events() as events:
        servers[1].write("large", large)
        assert path_of(next(events)) == "/large"
    race(16, lambda n: ok(servers[n % 2].file("POST", "a", f"{n:x}")))
    cairn.run("gc")
    assert sorted(cairn.run("cat", "a")) == list(b"0123456789abcdef")
    assert servers[0].read("large") == large
    cairn.run("verify")
