"""Options, fixtures and the report of the trials."""

import os
import random
import tempfile
from pathlib import Path

import pytest

FIGURES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=50, help="rounds of kill -9")
    parser.addoption("--cuts", type=int, default=5, help="power cuts")
    parser.addoption("--edits", type=int, default=50, help="edits by each of 8 processes")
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
def binary():
    path = os.environ.get("CAIRN_BIN")
    if not path:
        pytest.fail("set CAIRN_BIN to the cairn binary, such as target/release/cairn")
    return str(Path(path).resolve())


@pytest.fixture
def scratch():
    """For sources, copies and exports: in memory, so that only the store waits for the disk."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="cairn-trial-") as path:
        yield Path(path)


@pytest.fixture
def root(pytestconfig):
    if os.geteuid() != 0:
        (pytest.fail if pytestconfig.option.no_skip else pytest.skip)("mounting needs root")
