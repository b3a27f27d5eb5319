"""A real project beside a store, with a home of its own, so that no user's git settings count."""

import os

import pytest

from support.project import Project


@pytest.fixture
def project(binary, tmp_path):
    old = os.umask(0o022)
    yield Project(binary, tmp_path)
    os.umask(old)
