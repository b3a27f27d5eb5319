"""A directory store of format 1 still opens, with all its history."""

import shutil
import subprocess

import pytest

from support.format_1 import FIXTURES, check_history, check_work_goes_on


@pytest.fixture
def store(tmp_path):
    # Python's tarfile would round the times by which the index is recognised.
    subprocess.check_call(["tar", "-xf", FIXTURES / "store.tar.xz", "-C", tmp_path])
    return tmp_path / "store"


def test_it_opens_with_its_index(cairn, store):
    def runs():
        return {run.name: run.stat().st_mtime_ns for run in store.glob("index/*.run")}

    frozen = runs()
    check_history(cairn)
    assert frozen and runs() == frozen, "the index was rebuilt, so it was not tested"
    check_work_goes_on(cairn)


def test_it_opens_without_its_index(cairn, store):
    shutil.rmtree(store / "index")
    (store / "index.state").unlink()
    check_history(cairn)
    check_work_goes_on(cairn)
