"""Two servers that share nothing but the database and the bucket."""

import pytest

from support.approvals import CONFIG, ask, decide, question, waiting
from support.server import answer, ok, path_of, refused
from support.services import sql
from support.waiting import race


@pytest.fixture
def server(serve):
    return serve(config=CONFIG)


@pytest.fixture
def far(serve, ns):
    """The same namespace, on another server."""
    return serve().namespace(ns.name)


def test_each_server_reads_what_the_other_wrote(ns, far, noise):
    for writer, reader in [(ns, far), (far, ns)] * 2:
        content = noise(100_000)
        writer.write("a", content)
        assert reader.read("a") == content


def test_a_server_writes_on_after_the_other_made_the_namespace_anew(cairn, ns, far):
    ns.write("old", b"shared content")
    cairn.run("namespace", "delete", ns.name, "--yes")
    cairn.run("gc")
    far.write("new", b"x")
    ns.write("newer", b"shared content")
    assert far.files() == {"new": b"x", "newer": b"shared content"}
    cairn.run("verify")


def test_one_of_many_conditional_writes_wins(ns, far):
    def create(number):
        return (ns, far)[number % 2].file("PUT", "a", str(number), {"If-None-Match": "*"})

    statuses = [response.status_code for response in race(8, create)]
    assert sorted(statuses) == [200] + [412] * 7
    assert ns.read("a") == str(statuses.index(200)).encode()


def test_a_request_that_is_repeated_on_both_is_applied_once(ns, far):
    def append(number):
        return ok((ns, far)[number % 2].file("POST", "a", b"once", {"Idempotency-Key": "k"}))

    assert sorted(step["replayed"] for step in race(8, append)) == [False] + [True] * 7
    assert ns.read("a") == b"once"


def test_events_cross_servers_and_outlive_their_connection(ns, far):
    with far.events() as events:
        record = ns.write("a", b"x")["record"]
        assert next(events)["data"] == record
        others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
        sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        for name in "bc":
            ns.write(name, b"x")
        assert [path_of(next(events)) for _ in range(2)] == ["/b", "/c"]


def test_a_revoked_token_ends_on_every_server(cairn, server, ns, far):
    token = server.mint(ns.name)
    holders = [each.server.namespace(ns.name, token) for each in (ns, far)]
    for holder in holders:
        holder.write("a", b"x")
    assert len(cairn.json("token", "list")) == 1
    with holders[1].events() as events:
        server.revoke(token)
        for holder in holders:
            refused(holder.file("GET", "a"), 401)
        ns.write("unseen", b"x")
        assert [event["event"] for event in events] == ["error"]


@pytest.mark.parametrize("approve", [True, False])
def test_an_approval_is_decided_on_another_server(server, ns, far, approve):
    with ask(server.namespace(ns.name, server.mint(ns.name, "--agent"))) as call:
        approval = question(far)
        assert far.files() == {}
        ok(decide(far, approval, approve))
        assert answer(call).status_code == (200 if approve else 403)
    assert far.files() == ({"a.md": b"proposed\n"} if approve else {})
    assert waiting(ns) == []
