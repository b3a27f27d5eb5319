"""A real folder in which git and Cairn run, with a home and a store of its own."""

import json
import os
import subprocess

from support import TIMEOUT

IDENTITY = "[user]\nname = Test\nemail = test@example.com\n"
SETTINGS = '[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n'


class Project:
    def __init__(self, binary, scratch):
        self.binary, self.scratch = binary, scratch
        self.home, self.root = scratch / "home", scratch / "project"
        self.home.mkdir()
        self.root.mkdir()
        (self.home / ".gitconfig").write_text(IDENTITY + SETTINGS)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "CAIRN_STORE": str(scratch / "store"),
        }

    def __truediv__(self, path):
        return self.root / path

    def write(self, files):
        for path, text in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_text(text)

    def start(self, *command, at=".", stdin="", status=0, **options):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self / at,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def git(self, *args, **options):
        return self.start("git", *args, **options).stdout

    def commit(self, at="."):
        """Commits all that git does not ignore, in a new repository if there is none."""
        self.git("init", "-q", at=at)
        self.git("add", "-A", at=at)
        self.git("commit", "-q", "--allow-empty", "-m", "work", at=at)

    def cairn(self, *args, **options):
        return self.start(self.binary, *args, **options)

    def json(self, *args, **options):
        return json.loads(self.cairn("--json", *args, **options).stdout)

    def listed(self, *args, **options):
        """The relative paths of the files that `ls -R` gives."""
        entries = self.json("ls", "-R", *args, **options)
        return {entry["path"][1:] for entry in entries if entry["kind"] != "directory"}

    def mode(self, path):
        return (self / path).stat().st_mode & 0o7777
