"""Options, fixtures and the report that all the tests share."""

import os
import random
import shutil
import sysconfig
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.cairn import Cairn  # noqa: E402
from support.server import Server  # noqa: E402

FIGURES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=50, help="rounds of kill -9")
    parser.addoption("--cuts", type=int, default=5, help="power cuts")
    parser.addoption("--edits", type=int, default=50, help="edits by each of 8 processes")
    parser.addoption("--rounds", type=int, default=2, help="of all operations, by each worker")
    parser.addoption("--seed", type=int, default=random.randrange(1 << 32), help="of the workload")
    parser.addoption("--no-skip", action="store_true", help="fail a trial that lacks root")


def pytest_configure(config):
    config.stash[FIGURES] = []


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section(f"figures, seed {config.option.seed}")
    for line in config.stash[FIGURES]:
        terminalreporter.line(line)


@pytest.fixture
def report(pytestconfig):
    return pytestconfig.stash[FIGURES].append


@pytest.fixture
def rng(pytestconfig):
    return random.Random(pytestconfig.option.seed)


@pytest.fixture
def root(pytestconfig):
    if os.geteuid() != 0:
        (pytest.fail if pytestconfig.option.no_skip else pytest.skip)("mounting needs root")


@pytest.fixture
def anyio_backend():
    return "asyncio"


def program(variable, example):
    if not os.environ.get(variable):
        pytest.fail(f"set {variable} to {example}")
    return str(Path(os.environ[variable]).resolve())


@pytest.fixture(scope="session")
def binary():
    return program("CAIRN_BIN", "the cairn binary, such as target/release/cairn")


@pytest.fixture(scope="session")
def released_binary():
    return program("CAIRN_RELEASED_BIN", "the path that .ci/released.sh prints")


@pytest.fixture
def cairn(binary, tmp_path):
    return Cairn(binary, tmp_path)


@pytest.fixture(scope="session")
def stdlib(tmp_path_factory):
    """A copy of Python's standard library, without installed packages or bytecode."""
    copy = tmp_path_factory.mktemp("source") / "stdlib"
    ignore = shutil.ignore_patterns("site-packages", "dist-packages", "__pycache__")
    shutil.copytree(sysconfig.get_path("stdlib"), copy, symlinks=True, ignore=ignore)
    return copy


@pytest.fixture
def serve(cairn, tmp_path):
    """Starts servers on the test's store. None of them may panic."""
    servers = []

    def start(*args, config=None, **options):
        if config:
            file = tmp_path / f"config{len(servers)}.toml"
            file.write_text(config)
            args = (*args, "--config", file)
        servers.append(Server(cairn, tmp_path / f"server{len(servers)}.log", args, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
    for server in servers:
        assert "panicked" not in server.log.read_text()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def ns(server):
    return server.namespace("user/42/chat")
