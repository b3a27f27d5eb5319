"""Stored settings, usage and the events of a scope. `cluster/test_users.py` runs them too."""

from support.server import ok, refused
from support.users import configure, post, scope_events
from support.waiting import race


def usage(server, scope="user/42/*"):
    return ok(server.get("/v1/usage", scope=scope))


def test_a_total_spans_threads_and_binds_every_process(server, cairn):
    one, two = (server.namespace(f"user/42/{n}") for n in (1, 2))
    one.write("a", b"x" * 600)
    cairn.run("settings", "--scope", "user/42/*", "set", "quota.total_bytes", "1 kB")
    assert "'user/42/*'" in refused(two.file("PUT", "a", b"x" * 401), 413)
    cairn.run("--ns", "user/42/2", "write", "a", stdin=b"x" * 401, status=1)
    refused(one.post("fork", {"namespace": "user/42/fork"}), 413)
    refused(two.post("index", {"path": "a", "text": "x" * 401}), 413)
    two.write("a", b"x" * 400)
    server.namespace("user/420/1").write("a", b"x" * 2000)
    expected = {"namespaces": 2, "files": 2, "bytes": 1000, "quota_bytes": 1000}
    assert usage(server).items() >= expected.items()
    ok(configure(server, "user/42/*", {"quota.total_bytes": 10}))
    ok(one.post("rename", {"from": "a", "to": "b"}))
    ok(one.file("DELETE", "b"))
    ok(configure(server, "user/42/*", {"quota.total_bytes": None}))
    cairn.run("--ns", "user/42/2", "write", "b", stdin=b"x" * 5000)
    metrics = server.get("/metrics").text
    assert "cairn_namespaces 3\n" in metrics
    assert "cairn_file_bytes 7400\n" in metrics


def test_a_total_can_count_history(server):
    ns = server.namespace("user/42/1")
    ok(configure(server, "user/42/*", {"quota.total_bytes": 1000, "quota.count_history": True}))
    for letter in (b"a", b"b", b"c"):
        ns.write("f", letter * 300)
    full = ns.file("PUT", "f", b"d" * 300)
    refused(full, 413)
    assert full.json()["error"]["message"].endswith("and then prune the history")
    ok(ns.file("POST", "f", b"e" * 100))
    ok(ns.post("rename", {"from": "f", "to": "g"}))
    assert usage(server).items() >= {"history_bytes": 600, "counted_bytes": 1000}.items()
    ok(ns.file("DELETE", "g"))
    ok(ns.post("undo"))
    ok(ns.post("prune", {"keep_last": 0}))
    assert usage(server)["counted_bytes"] == 400
    ns.write("f", b"d" * 300)


def test_writers_of_one_server_never_pass_a_total(server):
    ok(configure(server, "user/42/*", {"quota.total_bytes": 500}))
    answers = race(12, lambda n: server.namespace(f"user/42/{n}").file("PUT", "a", b"x" * 100))
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [413] * 7


def test_the_narrowest_scope_decides_over_the_file(serve, cairn):
    server = serve(config='[quota]\nfile_bytes = "1B"')
    refused(server.namespace("user/1/a").file("PUT", "a", b"12"), 413)
    ok(configure(server, "user/*", {"quota.file_bytes": 2, "quota.files": "1"}))
    answer = ok(configure(server, "user/pro/*", {"quota.file_bytes": "none"}))
    assert answer["effective"] == {"quota.file_bytes": "none", "quota.files": 1}
    server.namespace("user/1/a").write("a", b"12")
    refused(server.namespace("user/1/a").file("PUT", "a", b"123"), 413)
    server.namespace("user/pro/a").write("a", b"123")
    assert cairn.run("--ns", "user/pro/a", "settings", "get", "quota.files") == b"1\n"
    cairn.run("settings", "get", "quota.files", status=1)
    for wrong in ({"quota.bytes": 1}, {"quota.files": -1}, {"quota.total_bytes": "lots"}):
        refused(configure(server, "user/*", {"ignore": "git", **wrong}), 400)
    replaced = ok(configure(server, "user/*", {"quota.files": 9}, method="PUT"))
    assert replaced["settings"] == {"quota.files": 9}


def test_an_admin_cannot_lift_its_own_limits(server):
    ok(configure(server, "org/*", {"quota.total_bytes": 5}))
    admin = server.mint("org/*", "--admin", "--rights", "read,write")
    refused(configure(server, "org/*", {"quota.total_bytes": 9}, admin), 403)
    refused(configure(server, "org/*", {}, admin, "PUT"), 403)
    refused(configure(server, "*", {"ignore": "git"}, admin), 403)
    refused(configure(server, "org/a/*", {"retention.keep_last": 0}, admin), 403)
    ok(configure(server, "org/a/*", {"quota.total_bytes": 9}, admin))
    refused(server.namespace("org/a/1", admin).file("PUT", "a", b"123456"), 413)


def test_retention_follows_the_scope(server):
    names = ["user/1/thread", "user/1/memory", "template"]
    for name in names:
        for content in (b"1", b"2", b"3"):
            server.namespace(name).write("a", content)
    ok(configure(server, "user/*", {"retention.keep_last": 0}))
    ok(configure(server, "user/1/memory", {"retention.keep_last": "none"}))
    assert ok(post(server, "gc", {"retention": True}))["dry_run"] is False
    assert [usage(server, name)["records"] for name in names] == [1, 3, 3]


def test_one_stream_follows_a_whole_scope(server, cairn):
    old = server.namespace("user/42/old")
    old.write("a", b"x")
    token = server.mint("user/42/*")
    with scope_events(server, token) as events:
        server.namespace("user/420/other").write("a", b"x")
        cairn.run("--ns", "user/42/new", "write", "a", stdin=b"x")
        assert next(events) == ("record", "user/42/new")
        old.write("b", b"x")
        assert next(events) == ("record", "user/42/old")
        ok(old.post("purge", {"path": "a"}))
        assert next(events) == ("reset", "user/42/old")
        cairn.run("namespace", "delete", "user/42/old", "--yes")
        assert next(events) == ("deleted", "user/42/old")
        old.write("c", b"x")
        assert next(events) == ("record", "user/42/old")
        server.revoke(token)
        assert list(events) == [("error", None)]
