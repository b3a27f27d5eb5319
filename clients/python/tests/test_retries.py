import json

import pytest

import cairnfs
from cairnfs import errors
from proxy import DROP, answer


@pytest.mark.parametrize("fault", [DROP, answer(408), answer(429), answer(502), answer(503)])
def test_a_change_whose_answer_is_lost_is_made_once(remote, proxy, fault):
    proxy.faults += [fault, fault]
    assert remote.append("/a", "x").replayed
    assert not remote.append("/a", "x").replayed
    assert remote.read("/a") == b"xx"


def test_edits_transactions_and_tools_are_made_once(remote, proxy):
    remote.write("/a", "x")
    proxy.faults.append(DROP)
    assert remote.edit("/a", "x", "xy").replacements == 1
    proxy.faults.append(DROP)
    with remote.transaction() as transaction:
        transaction.append("/a", "z")
    proxy.faults.append(DROP)
    arguments = {"path": "/a", "find": "z", "replace": "z!"}
    assert remote.call_tool("editWorkspaceFile", arguments).replayed
    assert remote.read("/a") == b"xyz!"


def test_retries_end(remote, proxy):
    proxy.faults += [DROP] * 10
    with pytest.raises(errors.UnavailableError):
        remote.usage()
    assert len(proxy.faults) == 3


def test_a_stream_is_not_sent_again(remote, proxy):
    proxy.faults.append(DROP)
    with pytest.raises(errors.UnavailableError):
        remote.write("/a", iter([b"whole"]))
    assert remote.read("/a") == b"whole"


def test_deleting_a_namespace_is_not_sent_again(remote, proxy):
    remote.write("/a", "x")
    proxy.faults.append(DROP)
    with pytest.raises(errors.UnavailableError):
        remote.delete_namespace()
    assert remote.usage().head == 0


def test_a_result_may_have_fields_from_a_later_server(remote, proxy):
    usage = {"head": 1, "files": 2, "bytes": 3, "records": 4, "more": [{}]}
    proxy.faults.append(answer(200, json.dumps(usage)))
    assert remote.usage().records == 4


def test_a_command_gives_its_conflicts_and_refusal(remote, proxy):
    refused = {"kind": "limit_exceeded", "message": "why", "paths": ["/a"]}
    ended = {"conflicts": {"/a": "/b"}, "refused": refused}
    proxy.faults.append(answer(200, json.dumps(ended)))
    result = remote.exec("true")
    assert (result.conflicts, result.refused) == ({"/a": "/b"}, cairnfs.models.Failure(**refused))


def test_an_answer_from_something_else_is_unavailable(remote, proxy):
    for status in (200, 404):
        proxy.faults.append(answer(status, "<h1>Hello</h1>"))
        with pytest.raises(errors.UnavailableError, match="Cairn"):
            remote.usage()


def test_an_unknown_kind_is_kept_and_not_retried(remote, proxy):
    error = {"kind": "novel", "message": "why", "paths": ["/a"], "more": 1}
    proxy.faults.append(answer(400, json.dumps({"error": error})))
    with pytest.raises(cairnfs.CairnError, match="why") as raised:
        remote.usage()
    assert (raised.value.kind, raised.value.paths) == ("novel", ("/a",))


def test_watch_resumes(remote, proxy):
    with remote.watch() as records:
        proxy.cut()
        remote.mkdir("/a")
        assert next(records).seq == 1
        proxy.cut()
        remote.mkdir("/b")
        remote.mkdir("/c")
        assert next(records).seq == 2
    with remote.watch(cursor=records.cursor) as later:
        assert next(later).seq == 3


async def test_async_retries_and_resumes(server, proxy):
    async with cairnfs.open_async(proxy.url, token=server["token"]) as store:
        workspace = store.workspace("async")
        proxy.faults += [DROP, answer(503)]
        assert (await workspace.append("/a", "x")).replayed
        async with workspace.watch() as records:
            proxy.cut()
            await workspace.append("/a", "y")
            assert (await anext(records)).seq == 2
        assert await workspace.read("/a") == b"xy"


def test_tokens(server, monkeypatch):
    monkeypatch.delenv("CAIRN_TOKEN", raising=False)
    with pytest.raises(errors.UnauthenticatedError, match="CAIRN_TOKEN"):
        cairnfs.open(server["url"])
    with (
        cairnfs.open(server["url"], token="wrong") as store,
        pytest.raises(errors.UnauthenticatedError),
    ):
        store.workspace().usage()
    monkeypatch.setenv("CAIRN_TOKEN", server["token"])
    with cairnfs.open(server["url"]) as store:
        assert store.workspace().usage().files == 0


def test_an_error_says_whether_the_change_may_have_been_made(remote, proxy):
    def in_doubt(call, *faults):
        proxy.faults[:] = faults
        with pytest.raises(errors.CairnError) as raised:
            call()
        return raised.value.in_doubt

    assert in_doubt(lambda: remote.write("/a", iter([b"x"])), DROP)
    assert in_doubt(lambda: remote.write("/a", "y"), *[answer(502)] * 7)
    assert not in_doubt(lambda: remote.edit("/a", "z", ""), DROP)
    assert not in_doubt(remote.usage, *[DROP] * 7)


def test_an_error_has_its_facts_as_data(remote):
    remote.write("/a", "x\nx\n")
    with pytest.raises(errors.AmbiguousMatchError) as raised:
        remote.edit("/a", "x", "y")
    assert raised.value.detail == {"occurrences": {"count": 2, "lines": [1, 2], "truncated": False}}
    assert str(raised.value).endswith(f"; {raised.value.hint}")
