"""Records as server-sent events."""

import pytest

from support.server import bearer, parse_events, path_of, refused


def test_events_start_from_now_and_include_other_processes(server, ns, cairn):
    ns.write("before", b"x")
    with ns.events() as events:
        server.namespace("other").write("elsewhere", b"x")
        record = ns.write("a", b"x")["record"]
        assert next(events)["data"] == record
        cairn.run("--ns", ns.name, "write", "b", stdin=b"x")
        assert path_of(next(events)) == "/b"


def test_events_are_filtered_by_path(ns):
    with ns.events(path="docs") as events:
        ns.write("docs2/a", b"x")
        ns.write("docs/a", b"x")
        assert path_of(next(events)) == "/docs/a"


def test_events_resume_after_a_crash_and_miss_nothing(serve, server, ns):
    with ns.events() as events:
        ns.write("a", b"x")
        cursor = next(events)["id"]
    ns.write("b", b"x")
    server.kill()
    ns = serve().namespace(ns.name)
    ns.write("c", b"x")
    for resume in ({"headers": {"Last-Event-ID": cursor}}, {"cursor": cursor}):
        with ns.events(**resume) as events:
            assert [path_of(next(events)) for _ in range(2)] == ["/b", "/c"]
    refused(ns.get("events", cursor="nonsense"), 400, "invalid_input")


def test_revoking_a_token_ends_its_stream(server, ns):
    token = server.mint(ns.name)
    with server.namespace(ns.name, token).events() as events:
        server.revoke(token)
        ns.write("unseen", b"x")
        assert [event["event"] for event in events] == ["error"]


def test_an_idle_stream_ends_when_its_token_expires(server, ns):
    # On a loaded machine, a short life can end before the stream opens.
    for life in ("2s", "8s", "32s", "128s"):
        headers = bearer(server.mint(ns.name, "--expires", life))
        with server.http.stream("GET", f"{ns.root}/events", headers=headers) as response:
            if response.status_code != 401:
                events = list(parse_events(response.iter_lines()))
                break
    else:
        pytest.fail("no token opened the stream")
    assert [event["event"] for event in events] == ["ready", "error"]
    assert events[1]["data"]["error"]["kind"] == "unauthenticated"
