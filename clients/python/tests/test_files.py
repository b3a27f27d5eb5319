"""Artifacts, documents, archives, folders, processes, and transactions that see themselves."""

import io
import zipfile
from pathlib import Path

import pytest

import cairnfs
from cairnfs import errors


def paths(entries):
    return [entry.path for entry in entries]


def test_artifacts_and_ranges(workspace):
    first = workspace.write("/report.md", "first", artifact_kind="report").file
    workspace.finalize("/report.md")
    workspace.write("/report.md", "second")
    [file] = workspace.artifacts(kind="report")
    assert file.artifact.pinned.hash == first.hash == workspace.stat(file.path, edition=1).hash
    assert workspace.read(file.path, final=True) == b"first"
    assert workspace.read(file.path, offset=1, length=3) == b"eco"
    assert workspace.read(file.path, offset=4) == b"nd"
    with pytest.raises(errors.InvalidInputError):
        workspace.read(file.path, length=0)
    assert workspace.stat(file.path).content_type == "text/markdown"
    assert len({workspace.stat(file.path), file}) == 1


def test_texts_and_tables(workspace):
    workspace.write("/t.csv", "a,b\n1,2\n3,4\n")
    workspace.write("/n.md", "# Title\n")
    workspace.write("/m.py", "import os\n")
    workspace.index("/facts/1", "herons wade", metadata={"k": 1})
    table = workspace.read_table("/t.csv", offset=1)
    assert (table.columns, table.rows) == (["a", "b"], [["3", "4"]])
    page = workspace.read_document("/t.csv", limit=4)
    assert (page.text, page.next_offset) == ("a,b\n", 4)
    assert [node.text for node in workspace.markdown("/n.md").nodes] == [None, "Title", None]
    assert workspace.highlight("/m.py").lines[0][0] == [6, "keyword"]
    [hit] = workspace.search("herons", content_bytes=6).hits
    assert (hit.path, hit.content, hit.metadata) == ("/facts/1", "herons", {"k": 1})


async def test_archives(workspace):
    workspace.write("/d/a", "1")
    with workspace.download_archive("/d") as chunks:
        archive = b"".join(chunks)
    assert zipfile.ZipFile(io.BytesIO(archive)).read("a") == b"1"
    async with cairnfs.open_async("memory://") as store:
        other = store.workspace()
        await other.write("/in/old", "")
        unpacked = await other.upload_archive(io.BytesIO(archive), path="/in", delete=True)
        assert (unpacked.written, unpacked.deleted, unpacked.record.seq) == (1, 1, 2)
        async with other.download_archive(format="tar.gz") as chunks:
            workspace.upload_archive(b"".join([chunk async for chunk in chunks]))
    assert workspace.read("/in/a") == b"1"


def test_import_and_export(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_text("1")
    assert workspace.dry_run().import_folder("in").written == 1
    assert not workspace.exists("/a")
    workspace.with_actor("ann").import_folder("in")
    assert next(workspace.log()).actor == "ann"
    workspace.write("/a", "2")
    workspace.dry_run().export_folder("out")
    assert not (tmp_path / "out/a").exists()
    workspace.at(1).export_folder("out")
    assert (tmp_path / "out/a").read_text() == "1"


def test_a_tracked_folder(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "a").write_text("1")
    with cairnfs.open(tmp_path / "store") as store:
        workspace = store.workspace()
        assert len(workspace.track(folder).records) == 1
        (folder / "a").write_text("two")
        workspace.save()
        assert (workspace.read("/a"), workspace.status().changes) == (b"two", [])
        workspace.restore(1)
        assert (folder / "a").read_text() == "1"
        assert workspace.untrack().namespace == "default"
        workspace.write("/a", "3")
        assert (folder / "a").read_text() == "1"


def test_processes(workspace):
    process = workspace.spawn("tee a")
    workspace.write_process(process.id, "in\n", close=True)
    output = workspace.read_process(process.id, wait_ms=60_000, until="exit")
    assert (output.stdout.text, output.process.exit_code) == ("in\n", 0)
    assert workspace.read_process(process.id, stdout_from=output.stdout.next).stdout.text == ""
    assert workspace.read("/a") == b"in\n"
    assert workspace.kill_process(workspace.spawn(["sleep", "600"]).id).killed
    assert [process.running for process in workspace.processes()] == [False, False]


def test_a_transaction_can_see_its_own_writes(workspace):
    workspace.write("/a", "old\n")
    with workspace.transaction(read_own_writes=True) as transaction:
        transaction.edit("/a", "old", "new")
        transaction.rename("/a", "/d/b")
        transaction.write("/bytes", b"\xff")
        assert (transaction.exists("/a"), transaction.read_text("/d/b")) == (False, "new\n")
        assert (transaction.read("/bytes"), transaction.stat("/d/b").size) == (b"\xff", 4)
        assert paths(transaction.list("/d")) == paths(transaction.glob("*", path="/d")) == ["/d/b"]
        assert paths(transaction.grep("new", path="/d").matches) == ["/d/b"]
        with pytest.raises(errors.NotFoundError):
            transaction.read("/a")
        assert workspace.read("/a") == b"old\n"
        workspace.write("/unrelated", "")
    assert (transaction.step.record.seq, workspace.read("/d/b")) == (3, b"new\n")


@pytest.mark.parametrize("path", ["/a", "/absent"])
def test_it_fails_if_what_it_saw_has_changed(workspace, path):
    workspace.write("/a", "1")
    with pytest.raises(errors.ConflictError), workspace.transaction(read_own_writes=True) as many:
        many.write("/b", str(many.exists(path)))
        workspace.write(path, "2")
    assert not workspace.exists("/b")


@pytest.mark.parametrize("method", ["write", "append"])
def test_content_of_the_wrong_type_changes_nothing(workspace, method):
    workspace.write("/a", "kept")
    for content in (None, {}, {"a": 1}, 42, Path("a"), io.StringIO("text"), [b"bytes", "text"]):
        with pytest.raises(errors.InvalidInputError, match="bytes"):
            getattr(workspace, method)("/a", content)
    assert (workspace.read("/a"), workspace.head().head) == (b"kept", 1)


def test_arguments_of_the_wrong_type_are_explained(store, workspace, server):
    for call, advice in [
        (lambda: workspace.upload_archive("a.zip"), "'rb'"),
        (lambda: workspace.upload_archive(Path("a.zip")), "'rb'"),
        (lambda: workspace.write(Path("a"), ""), "must be a str"),
        (lambda: store.workspace(42).read("/a"), "must be a str"),
        (lambda: cairnfs.open(server["url"], token=server), "must be a str"),
    ]:
        with pytest.raises(errors.InvalidInputError, match=advice):
            call()
