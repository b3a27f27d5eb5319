"""Two stores to read: the frozen one, and one that the binary named by CAIRN_BIN has just made."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from e2e.conftest import Cairn, cairn  # noqa: F401
from e2e.format_1 import FIXTURES, expected, observe
from reader.store import Store
from workload import fill


def opened(directory, token, shown):
    """`shown` is the binary's account of the store."""
    return SimpleNamespace(directory=directory, store=Store(directory), token=token, shown=shown)


@pytest.fixture(scope="session")
def frozen(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("frozen")
    # Python's tarfile would round the times that the index's fingerprint covers.
    subprocess.check_call(["tar", "-xf", FIXTURES / "store.tar.xz", "-C", scratch])
    return opened(scratch / "store", expected()["token"], expected()["store"])


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("fresh")
    writer = Cairn(str(Path(os.environ["CAIRN_BIN"]).resolve()), scratch)
    token = fill(writer, scratch)
    return opened(scratch / "store", token, observe(writer))


@pytest.fixture(params=["frozen", "fresh"])
def sample(request):
    return request.getfixturevalue(request.param)
