"""Folders that move, vanish, fill their disk or change while they are saved."""

import os
import shutil
import threading
from itertools import pairwise

import pytest

from support.mounts import mounted

from .project import Project


@pytest.mark.parametrize("watcher", ["off", "on"])
def test_a_moved_folder_is_found_where_it_is(project):
    namespace, moved = project.json("status")["namespace"], project.at(project.scratch / "moved")
    project.root.rename(moved.root)
    moved.sh("rm a.txt")
    assert moved.at(moved.root / "src").json("save")["paths"] == ["/a.txt"]
    moved.run("undo")
    assert moved.read("a.txt").startswith("one")
    assert not project.root.exists()
    assert project.create({"new": "project"}).json("track")["namespace"] != namespace


@pytest.mark.parametrize("accident", ["missing", "empty", "replaced"])
def test_a_lost_folder_is_reported_and_not_saved_as_deleted(project, accident):
    before, outside = project.real(), project.at(project.scratch)
    chosen = ("--ns", project.json("status")["namespace"])
    if accident == "empty":
        project.sh("find . -mindepth 1 -delete")
    else:
        project.root.rename(project.scratch / "old")
    if accident == "replaced":
        project.root.mkdir()
    for command in (["status"], ["save"], ["mkdir", "/new"]):
        assert accident in outside.refusal(*chosen, *command)
    assert len(outside.json(*chosen, "log")) == 1
    outside.run(*chosen, "checkout", project.root)
    assert project.real() == before
    assert len(project.steps()) == 1


def test_an_empty_or_replaced_folder_can_be_accepted(project):
    shutil.move(project.root, project.scratch / "old")
    project.create({"only": "file"})
    project.run("track")
    assert list(project.saved()) == ["/only"]
    project.sh("rm only")
    assert "--force" in project.refusal("track")
    project.run("track", "--force")
    assert project.saved() == {}


def test_a_store_inside_the_folder_is_left_out(untracked):
    inside = Project(untracked.binary, untracked.scratch, store=untracked.root / ".cairn")
    assert inside.json("track")["skipped"] == [{"path": "/.cairn", "reason": "store"}]
    assert inside.json("save")["seq"] is None
    assert "Cairn store" in inside.refusal("write", ".cairn/packs/new")


def test_what_cannot_be_saved_is_named_and_left_alone(project):
    os.mkfifo(project.root / "pipe")
    (project.root / os.fsdecode(b"caf\xe9")).write_text("x")
    with (project.root / "huge").open("wb") as huge:
        huge.truncate(17 << 30)
    project.sh("echo x > small")
    assert project.json("save")["paths"] == ["/small"]
    reasons = {left["path"]: left["reason"] for left in project.json("status")["unprotected"]}
    assert reasons == {"/pipe": "special", "/caf\ufffd": "not_unicode", "/huge": "too_large"}
    project.run("undo")
    assert (project.root / "huge").stat().st_size == 17 << 30


def test_a_file_that_is_being_written_is_never_saved_torn(project):
    path, size, stop = project.root / "busy", 3 << 20, threading.Event()
    path.write_bytes(b"0" * size)

    def rewrite():
        # Each state of the file is some of one digit, and then the rest of the digit before.
        with path.open("r+b", buffering=0) as file:
            for digit in b"123456789" * 10**6:
                file.seek(0)
                for _ in range(size >> 12):
                    file.write(bytes([digit]) * 4096)
                if stop.is_set():
                    return

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        steps = [project.json("save")["seq"] for _ in range(3)]
    finally:
        stop.set()
        writer.join()
    for seq in filter(None, steps):
        blocks = project.run("cat", "busy", "--at", seq)[::4096]
        assert sum(a != b for a, b in pairwise(blocks)) <= 1
    assert project.saved() == project.real()


def test_a_lost_state_is_built_again_from_the_folder(project):
    project.create({f"many/{number}": str(number) for number in range(300)}).run("save")
    (state,) = project.store.glob("folders/*/state")
    old = state.read_bytes()
    for number, damage in enumerate([b"", old]):
        project.sh(f"echo {number} first > a.txt")
        project.run("save")
        state.write_bytes(damage)
        project.sh(f"echo {number} second > a.txt")
        before = project.real()
        assert project.json("save")["paths"] == ["/a.txt"]
        assert project.real() == before


def test_a_store_that_went_back_in_time_takes_no_work_with_it(project):
    backup = project.scratch / "backup"
    project.run("backup", backup)
    project.sh("echo later > later; echo later > a.txt")
    project.run("save")
    shutil.move(project.store / "folders", backup)
    shutil.rmtree(project.store)
    backup.rename(project.store)
    before = project.real()
    assert project.saved() == project.real() == before


@pytest.mark.usefixtures("root")
def test_a_full_disk_loses_nothing_and_the_job_is_finished_later(binary, tmp_path):
    with mounted(tmp_path / "small", "-t", "tmpfs", "-o", "size=1m", "tmpfs") as disk:
        project = Project(binary, tmp_path, disk / "project").create(
            {"a": "old" * 200_000, "b": "b"}
        )
        project.run("track")
        project.sh("echo new > a; echo new > b")
        project.run("save")
        (disk / "filler").write_bytes(b"x" * 800_000)
        assert "step 3 is saved" in project.refusal("undo")
        assert (project.read("a"), project.read("b")) == ("new\n", "b")
        assert project.json("status")["unwritten"] == ["/a"]
        project.run("write", "c", stdin=b"others go on")
        (disk / "filler").unlink()
        assert len(project.steps()) == 4
        assert sorted(project.real()) == ["/a", "/b", "/c"]
        assert project.read("a") == "old" * 200_000
