"""Fixtures of the trials."""

import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def scratch():
    """For sources, copies and exports: in memory, so that only the store waits for the disk."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="cairn-trial-") as path:
        yield Path(path)
