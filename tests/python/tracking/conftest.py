"""A small project, before and after it is tracked."""

import os

import pytest

from .project import Project

FILES = {
    "a.txt": "one\n-\ntwo\n-\nthree\n",
    "src/main.py": "print('main')\n",
    "src/lib/util.py": "print('util')\n",
    ".gitignore": ".env\n*.log\nnode_modules\n",
    ".env": "KEY=secret\n",
}


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def watcher():
    return "off"


@pytest.fixture
def untracked(binary, tmp_path, watcher):
    project = Project(binary, tmp_path, watcher=watcher).create(FILES)
    (project.root / ".env").chmod(0o600)
    yield project
    project.close()


@pytest.fixture
def project(untracked):
    untracked.run("track")
    return untracked
