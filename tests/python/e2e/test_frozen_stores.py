"""A directory store of each format still opens, with all its history."""

import shutil

import pytest

from support import format_1, format_2
from support.frozen import unpack


@pytest.fixture(params=[format_1, format_2], ids=["format 1", "format 2"])
def frozen(request, tmp_path):
    unpack(request.param.FIXTURES / "store.tar.xz", tmp_path)
    return request.param


def test_it_opens_with_its_index(cairn, frozen):
    def runs():
        return {run.name: run.stat().st_mtime_ns for run in cairn.store.glob("index/*.run")}

    before = runs()
    frozen.check_history(cairn)
    assert before and runs() == before, "the index was rebuilt, so it was not tested"
    frozen.check_work_goes_on(cairn)


def test_it_opens_without_its_index(cairn, frozen):
    shutil.rmtree(cairn.store / "index")
    (cairn.store / "index.state").unlink()
    frozen.check_history(cairn)
    frozen.check_work_goes_on(cairn)


def test_a_folder_is_still_tracked_and_can_be_written_again(cairn, tmp_path):
    unpack(format_2.FIXTURES / "store.tar.xz", tmp_path)
    (folder,) = cairn.json("track", "--list")
    assert (folder["path"], folder["namespace"]) == (format_2.FOLDER, "app")
    cairn.run("--ns", "app", "checkout", tmp_path / "app")
    cairn.run("--ns", "app", "rm", "/main.py")
    assert not (tmp_path / "app/main.py").exists()
    cairn.run("--ns", "app", "undo")
    assert (tmp_path / "app/main.py").read_bytes() == b"pass\n"
