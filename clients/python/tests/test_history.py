"""Previews, conditions and the less common ways to read and discard history."""

import pytest

from cairnfs import errors


def test_a_dry_run_changes_nothing_and_can_be_confirmed(workspace):
    workspace.write("/a", "1\n")
    preview = workspace.dry_run()
    step = workspace.dry_run(diff=True).write("/a", "2\n")
    assert [line.text for line in step.diff.files[0].hunks[0].lines] == ["1", "2"]
    assert preview.purge("/a").paths == ["/a"]
    assert preview.delete_namespace().files == 1
    assert preview.create_fork(f"{workspace.namespace}/fork").source_exists
    for cannot_preview in (lambda: preview.exec("rm a"), lambda: preview.spawn("rm a")):
        with pytest.raises(errors.InvalidInputError):
            cannot_preview()
    assert (workspace.read("/a"), workspace.head().head) == (b"1\n", 1)

    shown = preview.undo().change_id
    workspace.write("/b", "")
    for stale in (lambda: workspace.undo(if_change=shown), workspace.if_head(1).undo):
        with pytest.raises(errors.ConflictError):
            stale()
    workspace.if_head(2).undo(if_change=preview.undo().change_id)
    assert not workspace.exists("/b")


def test_a_rewind_keeps_uploads_and_reaches_other_namespaces(store, workspace):
    memory = store.workspace(f"{workspace.namespace}/memory")
    workspace.begin_turn("t").write("/draft", "")
    memory.with_turn("t").write("/fact", "")
    workspace.write("/upload", "")
    [other] = workspace.rewind("t", also=[memory.namespace], keep_uploads=True).also
    assert (other.namespace, memory.exists("/fact")) == (memory.namespace, False)
    assert [file.path for file in workspace.list()] == ["/upload"]


def test_one_hunk_is_reverted(workspace):
    workspace.write("/a", "a\n" + "-\n" * 20 + "b\n")
    edits = [{"find": "a", "replace": "A"}, {"find": "b", "replace": "B"}]
    seq = workspace.edit_many("/a", edits).record.seq
    [file] = workspace.diff(records=[seq])
    names = ("from_start", "from_lines", "to_start", "to_lines")
    hunk = {"path": "/a", **{name: getattr(file.hunks[0], name) for name in names}}
    workspace.revert(records=[seq], hunk=hunk)
    assert workspace.read_text("/a").split("-\n" * 20) == ["a\n", "B\n"]


def test_pages_start_and_end_where_they_are_told(workspace):
    with workspace.transaction() as transaction:
        for name in "abcd":
            transaction.write(name, "1\n2\n3\n")
    page = {"after": "/a", "limit": 2}
    assert [file.path for file in workspace.list(**page)] == ["/b", "/c"]
    assert [file.change.path for file in workspace.diff(**page)] == ["/b", "/c"]
    shown = workspace.show(**page)
    assert ([file.change.path for file in shown.files], shown.truncated) == (["/b", "/c"], True)
    assert [line.text for line in workspace.blame("/a", offset=1, limit=1)] == ["2"]
    [record] = workspace.log(max_changes=1)
    assert (len(record.changes), record.changes_omitted) == (1, 3)
    [cut] = workspace.diff(path="/a", max_lines=2)
    [rest] = workspace.diff(path="/a", first_row=cut.next_row)
    assert [line.text for line in rest.hunks[0].lines] == ["3"]
    assert (workspace.changes().total, workspace.changes().lines.added) == (4, 12)


def test_discarding_history(workspace):
    workspace.with_message("private").write("/secret", "1")
    workspace.write("/a", "1")
    workspace.write("/a", "2")
    assert workspace.describe(1, message="").message is None
    workspace.delete("/secret")
    assert [(file.path, file.gone) for file in workspace.names("secr").files] == [("/secret", True)]
    workspace.purge("/secret")
    assert workspace.names("secr").files == []
    assert workspace.prune(keep_last=1).discarded > 0
    assert workspace.read("/a") == b"2"
