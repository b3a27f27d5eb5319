import asyncio
import io
from datetime import datetime, timezone

import pytest

import cairnfs
from cairnfs import errors
from cairnfs._transport.parse import parse


def paths(entries):
    return [entry.path for entry in entries]


def test_files(workspace):
    step = workspace.write("/a/b.txt", "one\n", executable=True, metadata={"k": [1]})
    assert workspace.stat("/a/b.txt") == step.file
    assert (step.file.executable, step.file.metadata) == (True, {"k": [1]})
    workspace.append("/a/b.txt", b"two one one\n")
    assert workspace.edit("/a/b.txt", "one", "1", occurrence=2).replacements == 1
    assert workspace.edit("/a/b.txt", "one", "I", all=True).replacements == 2
    workspace.copy("/a/b.txt", "/c.txt")
    workspace.rename("/c.txt", "/d.txt")
    workspace.mkdir("/e")
    workspace.write("/f", "")
    assert workspace.touch("/f").record.op == "touch"
    assert workspace.read("/d.txt") == b"I\ntwo 1 I\n"
    assert workspace.read_lines("/d.txt", offset=1, limit=1).text == "two 1 I\n"
    assert paths(workspace.list()) == ["/a", "/d.txt", "/e", "/f"]
    assert paths(workspace.glob("*.txt", path="/a")) == ["/a/b.txt"]
    [match] = workspace.grep("TW.", ignore_case=True, glob="d.*", context=1).matches
    assert (match.path, match.line, match.before) == ("/d.txt", 2, ["I"])
    assert paths(workspace.grep("two", offset=1).matches) == ["/d.txt"]
    assert workspace.stat("/a/b.txt").edition == 4
    assert paths(workspace.search("two", path="/a").hits) == ["/a/b.txt"]
    workspace.delete("/a", recursive=True)
    assert [workspace.exists(path) for path in ("/a", "/f", "/f/x")] == [False, True, False]
    assert workspace.with_actor("ann").delete_namespace().files == 2
    assert workspace.usage().head == 0


def test_options_of_finding(workspace):
    workspace.append("/d/a", "ab ab\nab\n", mime_type="text/x-a", metadata={"k": 1})
    [file] = workspace.glob("a")
    assert (file.mime_type, file.metadata) == ("text/x-a", {"k": 1})
    assert paths(workspace.glob("a", anchored=True)) == []
    [match] = workspace.grep("b", files_only=True, max_line_chars=2).matches
    assert (match.columns, match.clipped) == ([2, 5], True)


def test_links_and_a_transaction_that_looks_through_them(workspace):
    workspace.write("/d/a", "1")
    workspace.exec("ln -s d/a link")
    assert (workspace.read_link("/link"), workspace.real_path("/link")) == ("d/a", "/d/a")
    with workspace.transaction() as transaction:
        assert [transaction.exists("/d"), transaction.exists("/d/x")] == [True, False]
        transaction.write("/copy", transaction.read("/link"), if_version=0)
    assert workspace.read("/copy") == b"1"


@pytest.mark.parametrize("name", ["a b+c", "50%2F", "q?x=1#y&z", "世界\u2028", "...", "a;b"])
def test_any_name_arrives_whole(workspace, name):
    with workspace.watch() as records:
        workspace.write(f"/x/../{name}", name)
        assert paths(next(records).changes) == [f"/{name}"]
    assert workspace.read(name).decode() == workspace.read_text(name) == name


def test_errors_are_typed_and_change_nothing(store, workspace):
    workspace.write("/a", "x x")
    workspace.write("/binary", bytes(range(256)))
    for error, call in [
        (errors.NotFoundError, lambda: workspace.read("/missing")),
        (errors.InvalidInputError, lambda: workspace.write("../../other/files/a", "")),
        (errors.InvalidInputError, lambda: workspace.write("/a", "\ud800")),
        (errors.InvalidInputError, lambda: workspace.read("\ud800")),
        (errors.InvalidInputError, lambda: store.workspace("").usage()),
        (errors.LimitExceededError, lambda: workspace.read("a" * 70_000)),
        (errors.IsADirectoryError, lambda: workspace.read("")),
        (errors.NotADirectoryError, lambda: workspace.write("/a/b", "")),
        (errors.AlreadyExistsError, lambda: workspace.copy("/binary", "/a")),
        (errors.NoMatchError, lambda: workspace.edit("/a", "y", "z")),
        (errors.AmbiguousMatchError, lambda: workspace.edit("/a", "x", "z")),
        (errors.ConflictError, lambda: workspace.write("/a", "", if_version=2)),
        (errors.NotTextError, lambda: workspace.read_text("/binary")),
        (errors.PermissionDeniedError, lambda: workspace.at(1).write("/a", "")),
        (errors.PermissionDeniedError, workspace.at(1).delete_namespace),
        (errors.UnsupportedError, workspace.at(1).usage),
        (errors.InvalidInputError, lambda: workspace.read_link("/a")),
        (errors.NothingToUndoError, workspace.redo),
    ]:
        with pytest.raises(error):
            call()
    assert workspace.usage().head == 2


@pytest.mark.parametrize(("fraction", "micros"), [("", 0), (".02", 20000), (".123456789", 123456)])
def test_times(fraction, micros):
    expected = datetime(2030, 1, 2, 3, 4, 5, micros, timezone.utc)
    assert parse(datetime, f"2030-01-02T03:04:05{fraction}Z") == expected


def test_streams(workspace):
    data = bytes(range(256)) * 8192
    workspace.write("/a", io.BytesIO(data))
    workspace.append("/a", iter([b"x", b"y"]))
    with workspace.read_stream("/a") as chunks:
        pieces = list(chunks)
    assert len(pieces) > 1
    assert b"".join(pieces) == data + b"xy"


def test_a_stream_that_fails_writes_nothing(workspace):
    def source():
        yield b"half"
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        workspace.write("/a", source())
    assert not workspace.exists("/a")


def test_lists_follow_their_cursors(workspace):
    names = [f"/{number:04}" for number in range(1100)]
    with workspace.transaction() as transaction:
        for name in names:
            transaction.write(name, "x")
    assert paths(workspace.list()) == paths(workspace.glob("*")) == names
    assert [file.change.path for file in workspace.diff(from_=0, to=1)] == names
    for _ in range(110):
        workspace.append("/0000", "x")
    assert [record.seq for record in workspace.log()] == list(range(111, 0, -1))
    records = list(workspace.log(before=110, limit=105))
    assert [record.seq for record in records] == list(range(109, 4, -1))
    past = datetime(2000, 1, 1)
    assert [len(list(workspace.log(**{end: past}))) for end in ("since", "until")] == [111, 0]


def test_history(store, workspace):
    workspace.write("/a", "1\n")
    workspace.checkpoint("start")
    turn = workspace.with_actor("ann").begin_turn("t1")
    record = turn.write("/a", "2\n").record
    assert (record.actor, record.turn) == ("ann", "t1")
    assert next(workspace.history("/a")) == record
    assert workspace.at("start").read("/a") == b"1\n"
    assert workspace.at(1).read_text("/a") == "1\n"
    old = workspace.at("start").fork(f"old/{workspace.namespace}")
    old.append("/a", "more")
    assert old.read("/a") == b"1\nmore"
    [diff] = workspace.diff(from_="start")
    assert [(line.kind, line.text) for line in diff.hunks[0].lines] == [
        ("remove", "1"),
        ("add", "2"),
    ]
    for call, expected in [
        (workspace.undo, "1\n"),
        (workspace.redo, "2\n"),
        (lambda: workspace.rewind("t1"), "1\n"),
        (lambda: workspace.restore(record.seq), "2\n"),
        (lambda: workspace.revert(records=[workspace.write("/a", "3\n").record.seq]), "2\n"),
        (lambda: workspace.with_actor("eve").write("/a", "4\n"), "4\n"),
        (lambda: workspace.revert(of_actor="eve"), "2\n"),
        (lambda: workspace.with_turn("t2").write("/a", "5\n"), "5\n"),
        (lambda: workspace.revert(of_turn="t2"), "2\n"),
    ]:
        call()
        assert workspace.read_text("/a") == expected
    assert [checkpoint.name for checkpoint in workspace.checkpoints()] == ["start"]
    workspace.delete_checkpoint("start")
    assert workspace.checkpoints() == []

    with pytest.raises(errors.NotFoundError):
        store.workspace("typo").fork_existing("copy")
    fork = workspace.fork_existing(f"{workspace.namespace}/fork")
    fork.write("/b", "forked")
    assert not workspace.exists("/b")
    workspace.merge(fork.namespace)
    assert workspace.read("/b") == b"forked"

    fork.write("/b", "theirs")
    fork.write("/left-out", "")
    ours = workspace.with_actor("ann").write("/b", "ours").record
    [conflict] = workspace.merge(fork.namespace, paths=["/b"], on_conflict="theirs").conflicts
    assert (conflict.kind, conflict.steps[0].seq) == ("both_changed", ours.seq)
    assert (workspace.read("/b"), workspace.exists("/left-out")) == (b"theirs", False)
    workspace.with_actor("bo").rename("/b", "/c")
    workspace.restore(ours.seq, path="/c", follow=True)
    workspace.undo(of_actor="bo")
    assert workspace.read("/b") == b"ours"
    assert list(store.namespaces(prefix=workspace.namespace)) == [
        workspace.namespace,
        fork.namespace,
    ]


def test_a_transaction_is_one_step(workspace):
    workspace.write("/count", "1")
    with workspace.transaction() as transaction:
        transaction.write("/count", b"\xff")
        transaction.write("/old", transaction.read_text("/count"))
        transaction.append("/old", "2")
        transaction.edit("/old", "2", "3")
        transaction.copy("/old", "/copy")
        transaction.rename("/copy", "/moved")
        transaction.delete("/old")
        transaction.mkdir("/d")
        transaction.touch("/moved")
    assert transaction.step.record.seq == 2
    assert paths(workspace.list()) == ["/count", "/d", "/moved"]
    assert (workspace.read("/count"), workspace.read("/moved")) == (b"\xff", b"13")
    with pytest.raises(errors.InvalidInputError):
        transaction.touch("/late")


def test_a_transaction_fails_whole(workspace):
    workspace.write("/a", "1")
    with pytest.raises(errors.ConflictError), workspace.transaction() as transaction:
        transaction.write("/b", transaction.read("/a"))
        workspace.write("/a", "2")
    with pytest.raises(errors.ConflictError), workspace.transaction() as transaction:
        with pytest.raises(errors.NotFoundError):
            transaction.read("/absent")
        transaction.write("/b", "")
        workspace.write("/absent", "")
    with pytest.raises(ZeroDivisionError), workspace.transaction() as transaction:
        transaction.write("/b", "")
        raise ZeroDivisionError
    assert not workspace.exists("/b")


def test_commands(workspace):
    result = workspace.exec("cat > a; echo $X; exit 3", stdin="in", env={"X": "x"})
    assert (result.exit_code, result.stdout, result.record.op) == (3, "x\n", "exec")
    assert workspace.exec(["cat", "/workspace/a"]).stdout == "in"
    assert workspace.exec("sleep 30", timeout_ms=100).timed_out


def test_a_command_says_which_output_was_cut(workspace):
    result = workspace.exec("yes | head -c 6000000 >&2")
    assert (result.stdout_truncated, result.stderr_truncated) == (False, True)
    assert (result.conflicts, result.refused) == ({}, None)


def test_the_command_tool_is_opt_in(workspace):
    [tool] = {t.name for t in workspace.tools(enable=["exec"])} - {
        t.name for t in workspace.tools()
    }
    with pytest.raises(errors.InvalidInputError, match="no tool"):
        workspace.call_tool(tool, {"command": "touch a"})
    assert not workspace.exists("/a")
    workspace.call_tool(tool, {"command": "touch a"}, enable=["exec"])
    assert workspace.exists("/a")


async def test_async(tmp_path):
    async def source():
        yield b"a"
        yield b"b"

    async with cairnfs.open_async(tmp_path) as store:
        workspace = await store.workspace("one").begin_turn("t")
        async with workspace.watch() as records:
            await workspace.write("/a", source())
            assert (await anext(records)).turn == "t"
        await workspace.append("/a", io.BytesIO(b"c"))
        async with workspace.transaction() as transaction:
            transaction.write("/b", await transaction.read("/a"))
        async with workspace.read_stream("/b") as chunks:
            assert b"".join([chunk async for chunk in chunks]) == b"abc"
        assert await workspace.at(2).read_text("/a") == "ab"
        assert not await workspace.exists("/c")
        fork = await workspace.fork("two")
        assert [file.path async for file in fork.list()] == ["/a", "/b"]
        assert [name async for name in store.namespaces()] == ["one", "two"]
        # More than the server takes at once.
        await asyncio.gather(*(workspace.append("/many", "x") for _ in range(200)))
        assert (await workspace.stat("/many")).size == 200
    with pytest.raises(errors.UnavailableError, match="closed"):
        await workspace.read("/a")


def test_a_step_says_why_it_was_made(workspace):
    turn = workspace.begin_turn("1", message="Add a plan & a ?")
    turn.with_message("first draft").write("/plan.md", "x")
    turn.with_message("by a tool").call_tool("writeWorkspaceFile", {"path": "/b", "content": ""})
    messages = [record.message for record in workspace.log(turn="1")]
    assert messages == ["by a tool", "first draft", "Add a plan & a ?"]


def test_reading_history(workspace):
    workspace.write("/a", "1\n")
    ann = workspace.with_actor("ann").with_turn("t1")
    ann.append("/a", "2\n" * 10_000)
    with ann.transaction() as many:
        for number in range(101):
            many.write(f"/d/{number}", "x\n")
    workspace.write("/mistake", "")
    workspace.undo()

    shown = workspace.show(of_turn="last")
    assert ([step.seq for step in shown.steps], len(shown.files)) == ([2, 3], 102)
    assert workspace.show(4).steps[0].taken_back_by.seq == 5
    [file] = workspace.diff(actor="ann", path=["/a", "/d/7"], exclude=["d"])
    assert (file.change.path, file.added) == ("/a", 10_000)
    assert [line.actor for line in workspace.blame("/a")] == [None] + ["ann"] * 10_000
    assert len(workspace.at(1).blame("/a")) == 1
    [turn] = workspace.turns()
    assert (turn.turn, turn.steps, turn.files) == ("t1", [2, 3], 102)
    assert b"Subject: [PATCH] Turn t1\n" in workspace.mbox(turn="t1")


def test_a_fork_names_its_source(store, workspace):
    workspace.write("/a", "")
    fork = workspace.fork(f"{workspace.namespace}/fork")
    fork.write("/b", "")
    assert [file.change.path for file in fork.diff(against=workspace.namespace)] == ["/b"]
    [info] = store.describe_namespaces(prefix=fork.namespace)
    assert (info.source, info.merged, info.files) == (workspace.namespace, False, 2)


def test_disk_usage(store, workspace):
    workspace.write("/a", workspace.namespace)
    usage = store.disk_usage(prefix=workspace.namespace)
    [space] = usage.namespaces
    assert (space.name, space.files, usage.unused) == (workspace.namespace, usage.files, None)
    assert usage.total == usage.files + usage.history > usage.files > 0
