"""A tracked project with a home of its own. No test may see the real one."""

import os
from pathlib import Path

import pytest

from support.cairn import Cairn

LINES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"


class Project(Cairn):
    """The test's working directory is its root."""

    def __init__(self, binary, scratch):
        self.root, self.home = scratch / "project", scratch / "home"
        super().__init__(binary, scratch, env={"HOME": str(self.home), "PATH": os.environ["PATH"]})
        self.home.mkdir()
        self.write("notes.txt", LINES)
        self.write("docs/a.md", "a\n")
        self.write(".gitignore", ".env\n*.log\n")
        self.write(".env", "KEY=1\n")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text() if (self.root / name).exists() else None

    def edit(self, old, new):
        assert old in self.read("notes.txt")
        self.write("notes.txt", self.read("notes.txt").replace(old, new))

    def text(self, *args):
        return self.run(*args).decode()

    def refusal(self, *args):
        done = self.attempt(*args)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr.decode()

    def author(self, name):
        """Who changed a file last: the actor, or all who share the step."""
        step = self.json("log", name)[0]
        return {by["actor"] for by in step.get("shared_by") or []} or step["actor"]


@pytest.fixture
def project(binary, tmp_path, monkeypatch):
    project = Project(binary, Path(tmp_path).resolve())
    monkeypatch.chdir(project.root)
    project.run("track")
    return project
