"""Two stores to read: the frozen one, and one that the binary has just made."""

import subprocess
from types import SimpleNamespace

import pytest

from support.cairn import Cairn
from support.format_1 import FIXTURES, expected, observe

from .reader.store import Store
from .workload import fill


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
def fresh(binary, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("fresh")
    writer = Cairn(binary, scratch)
    token = fill(writer, scratch)
    return opened(scratch / "store", token, observe(writer, ["--ignored"]))


@pytest.fixture(params=["frozen", "fresh"])
def sample(request):
    return request.getfixturevalue(request.param)
