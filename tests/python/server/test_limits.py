"""Requests that are too large, too many or too slow."""

import select
from contextlib import ExitStack, suppress

import pytest

from support import TIMEOUT
from support.server import answer, ok, refused
from support.waiting import eventually, race

MIB = 1 << 20


@pytest.mark.parametrize(
    ("method", "route", "size"),
    [
        ("POST", "batch", 64 * MIB + 1),
        ("POST", "tools/writeWorkspaceFile", 64 * MIB + 1),
        ("POST", "mcp", 64 * MIB + 1),
        ("PUT", "files/a", 16 * 1024 * MIB + 1),
    ],
)
def test_a_body_that_is_too_large_is_refused_before_it_is_sent(ns, method, route, size):
    headers = ("Content-Type: application/json", f"Content-Length: {size}")
    with ns.begin(method, route, *headers) as connection:
        refused(answer(connection), 413, "limit_exceeded")


def test_a_json_body_of_unknown_length_is_cut_off(ns):
    with ns.begin("POST", "batch", "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n" % (65 * MIB) + b" " * (64 * MIB + 1))
        refused(answer(connection), 413, "limit_exceeded")


def test_the_quota_holds_on_every_route_and_namespace(serve):
    server = serve(config="[quota]\nfile_bytes = 10\nfiles = 1")
    for ns in map(server.namespace, ("one", "two")):
        ns.write("a", b"x" * 10)
        for response in (
            ns.file("PUT", "a", b"y" * 11),
            ns.file("PUT", "a", iter([b"y" * 11])),
            ns.file("POST", "a", b"y"),
            ns.post("copy", {"from": "a", "to": "b"}),
            ns.post("tools/writeWorkspaceFile", {"path": "a", "content": "y" * 11}),
        ):
            refused(response, 413, "limit_exceeded")
        with ns.begin("PUT", "files/a", f"Content-Length: {MIB}") as connection:
            refused(answer(connection), 413, "limit_exceeded")
        assert ns.files() == {"a": b"x" * 10}


def assert_busy(response, status):
    refused(response, status, "busy")
    assert int(response.headers["Retry-After"]) > 0


def test_a_busy_namespace_leaves_room_for_others(serve):
    server = serve("--max-requests", 3, "--max-namespace-requests", 2)
    busy, other, third = map(server.namespace, ("busy", "other", "third"))
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(busy.begin_upload("a", 10))
        assert_busy(busy.file("PUT", "b", b"x"), 429)
        ok(busy.get("list"))
        other.write("a", b"x")

        held.enter_context(other.begin_upload("a", 10))
        assert_busy(third.file("PUT", "a", b"x"), 503)
        ok(third.get("list"))
        assert server.get("/healthz", None).status_code == 200
    eventually(lambda: busy.file("PUT", "b", b"x").is_success)


def test_event_streams_have_their_own_limit(serve):
    server = serve("--max-namespace-requests", 1)
    ns = server.namespace("one")
    with ns.events() as events, server.namespace("two").events():
        assert_busy(ns.get("events"), 429)
        ns.write("a", b"x")
        assert next(events)["data"]["seq"] == 1

    def admitted():
        with ns.begin("GET", "events") as connection:
            return connection.recv(1024).startswith(b"HTTP/1.1 200")

    eventually(admitted)


def test_a_burst_below_the_limit_queues(ns):
    race(40, lambda number: ok(ns.post("mkdir", {"path": str(number)})))
    assert ns.head() == 40


@pytest.fixture
def impatient(serve, ns):
    """`ns` on a second server. Ordinary requests go to the first, where a stall fails nothing."""
    return serve("--client-timeout", 1).namespace(ns.name)


@pytest.mark.parametrize(("method", "route"), [("PUT", "files/a"), ("POST", "batch")])
def test_a_silent_body_times_out(impatient, ns, method, route):
    with impatient.begin(method, route, "Content-Length: 10") as connection:
        connection.sendall(b"{")
        refused(answer(connection), 408, "timeout")
    assert ns.files() == {}


def test_a_trickling_upload_times_out(impatient):
    with impatient.begin_upload("a", MIB) as connection:
        for _ in range(TIMEOUT * 2):
            connection.sendall(b"x")
            if select.select([connection], [], [], 0.4)[0]:
                break
        else:
            pytest.fail("the upload was never refused")
        refused(answer(connection), 408, "timeout")


def test_a_silent_connection_is_closed(impatient, server):
    with (
        server.connect() as older,
        impatient.server.connect() as silent,
        impatient.server.connect() as partial,
    ):
        partial.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        for connection in (silent, partial):
            assert connection.recv(1024)[:12] in (b"", b"HTTP/1.1 408")
        # A timeout that ignored the flag would have closed this one first.
        older.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert answer(older).status_code == 200


def test_a_client_that_does_not_read_is_dropped(impatient, ns):
    size = 32 * MIB  # More than the sockets' buffers hold.
    ns.write("big", bytes(size))

    def received_after(seconds):
        with impatient.begin("GET", "files/big") as connection:
            assert connection.recv(12) == b"HTTP/1.1 200"
            # Unread, so only an error or a hang-up is seen. A plain close hides behind the data.
            watcher = select.poll()
            watcher.register(connection, select.POLLHUP)
            watcher.poll(seconds * 1000)
            received = 0
            with suppress(ConnectionResetError):
                while chunk := connection.recv(MIB):
                    received += len(chunk)
            return received

    # On a loaded machine, the server may take a while to fill the buffers.
    assert any(received_after(seconds) < size for seconds in (4, 16, 64))


def test_a_quiet_event_stream_is_not_a_slow_client(impatient, ns):
    with impatient.events() as events, impatient.server.connect() as silent:
        silent.recv(1024)  # Returns once the timeout has passed.
        with impatient.server.connect() as again:
            again.recv(1024)
        ns.write("a", b"x")
        assert next(events)["data"]["seq"] == 1


def test_a_small_request_cannot_grow_without_bound(ns):
    double = [
        operation
        for number in range(30)
        for operation in (
            {"op": "copy", "from": "/a", "to": "/b"},
            {"op": "rename", "from": "/b", "to": f"/a/{number}"},
        )
    ]
    ns.write("a/f", ("a" * 1000 + "\n") * 1000)
    refused(ns.post("batch", {"operations": double}), 413)
    refused(ns.post("tools/readWorkspaceFile", {"path": "/a", "z": [{"a": 0}] * 150_000}), 413)
    found = ns.get("grep", pattern="^a", context=100)
    assert ok(found)["truncated"] and len(found.content) < 64 << 20


def test_a_batch_cannot_move_a_directory_without_end(ns):
    writes = [{"op": "write", "path": f"/a/{number}", "text": "x"} for number in range(2000)]
    ok(ns.post("batch", {"operations": writes}))
    to_and_fro = [
        {"op": "rename", "from": "/a", "to": "/b"},
        {"op": "rename", "from": "/b", "to": "/a"},
    ]
    # Few paths are touched, but each of them thousands of times.
    operations = [{"op": "mkdir", "path": "/made"}, *to_and_fro * 2000]
    message = refused(ns.post("batch", {"operations": operations}), 413, "limit_exceeded")
    assert "changes to paths" in message
    assert ns.head() == 1
    assert [entry["path"] for entry in ok(ns.get("list"))["entries"]] == ["/a"]
