"""Health, metrics, logs, sockets and shutdown."""

import json
import re
import signal

import pytest

from support.server import answer, ok, refused
from support.waiting import eventually


def test_health_needs_no_token(server):
    assert server.get("/healthz", None).status_code == 200


def test_metrics_count_by_route(server, ns):
    for number in range(3):
        ns.write(f"private{number}", b"x")
    refused(server.get("/metrics", server.mint("user/*")), 403)
    text = server.get("/metrics", server.mint("*", "--read-only")).text
    samples = [line for line in text.splitlines() if line and not line.startswith("#")]
    assert all(re.fullmatch(r"\w+(\{.*\})? [-+.\deE]+", line) for line in samples), text
    uploads = [line for line in samples if 'route="write"' in line]
    assert any("_total{" in line and line.endswith(" 3") for line in uploads), text
    assert any("seconds" in line for line in uploads)
    assert "private" not in text and "chat" not in text


def test_each_request_is_one_json_line_without_secrets(server):
    token = server.mint("one")
    ns = server.namespace("one", token)
    token_id = ok(server.get("/v1/token", token))["id"]
    ns.write("private-name", b"private-content")
    refused(ns.file("GET", "private-missing"), 404)
    ok(ns.get("grep", pattern="private-pattern"))
    refused(ns.post("edit", {"private-field": 1}), 400)
    refused(server.get("/private-route", token), 404)
    server.stop()
    text = server.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    requests = [line for line in lines if line.get("namespace") == "one"]
    assert [line["status"] for line in requests] == [200, 404, 200, 400]
    assert all(token_id in line.values() and line["route"] for line in requests)
    assert not [secret for secret in ("private", token, server.token) if secret in text]


def test_quiet_logs_no_requests(serve):
    server = serve("--quiet")
    server.namespace("one").write("a", b"x")
    server.stop()
    assert server.log.read_text() == ""


def test_it_says_that_it_has_no_actor_of_its_own(serve):
    server = serve("--quiet", "--actor", "robot")
    server.stop()
    assert "ignores --actor" in server.log.read_text()


def stopped_listening(server):
    try:
        server.connect().close()
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, "stdin"])
def test_shutdown_ends_streams_and_finishes_an_upload(serve, cairn, how):
    server = serve("--exit-with-stdin")
    ns = server.namespace("one")
    with ns.events() as events, ns.begin_upload("a", 10) as upload, server.connect():
        upload.sendall(b"01234")
        if how == "stdin":
            server.process.stdin.close()
        else:
            server.process.send_signal(how)
        assert "record" not in [event["event"] for event in events]
        eventually(lambda: stopped_listening(server))
        upload.sendall(b"56789")
        ok(answer(upload))
        server.assert_ends()
    assert cairn.run("--ns", "one", "cat", "a") == b"0123456789"


def test_stdin_is_otherwise_ignored(server, ns):
    server.process.stdin.close()
    ns.write("a", b"x")
    assert not stopped_listening(server)


def test_a_unix_socket_needs_a_token_and_survives_a_crash(serve, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "s"  # A socket's path must be short.
    server = serve(unix=path)
    server.namespace("one").write("a", b"x")
    refused(server.get("/v1/token", None), 401)
    server.kill()
    assert serve(unix=path).namespace("one").read("a") == b"x"
