"""The stores to read: a frozen one of each format, and one that the binary has just made."""

from types import SimpleNamespace

import pytest

from support import format_1, format_2
from support.cairn import Cairn
from support.frozen import observe, unpack

from .reader.store import Store
from .workload import fill


def opened(directory, token, shown):
    """`shown` is the binary's account of the store."""
    return SimpleNamespace(directory=directory, store=Store(directory), token=token, shown=shown)


def unpacked(fixtures, scratch):
    unpack(fixtures.FIXTURES / "store.tar.xz", scratch)
    return opened(scratch / "store", fixtures.expected()["token"], fixtures.expected()["store"])


@pytest.fixture(scope="session")
def frozen_1(tmp_path_factory):
    return unpacked(format_1, tmp_path_factory.mktemp("frozen"))


@pytest.fixture(scope="session")
def frozen_2(tmp_path_factory):
    return unpacked(format_2, tmp_path_factory.mktemp("frozen"))


@pytest.fixture(params=["frozen_1", "frozen_2"])
def frozen(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def fresh(binary, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("fresh")
    writer = Cairn(binary, scratch)
    token = fill(writer, scratch)
    return opened(scratch / "store", token, observe(writer, ["--ignored"]))


@pytest.fixture(params=["frozen_1", "frozen_2", "fresh"])
def sample(request):
    return request.getfixturevalue(request.param)
