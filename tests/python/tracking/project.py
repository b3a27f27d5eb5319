"""A real folder, and the programs that work in it."""

import json
import os
import signal
import stat
import subprocess

from blake3 import blake3

from support import TIMEOUT

# The system calls with which Cairn changes a folder, its state or the store.
KILL_POINTS = ("renameat", "unlinkat", "unlink", "mkdirat", "fdatasync", "pwrite64", "fchmod")


def digest(content):
    return blake3(content).hexdigest()


class Project:
    """The folder `root`, with a store and a home directory of its own."""

    def __init__(self, binary, scratch, root=None, watcher="off", store=None):
        self.binary, self.scratch, self.root = binary, scratch, root or scratch / "project"
        self.store = store or scratch / "store"
        (scratch / "home").mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch / "home"),
            "CAIRN_STORE": str(self.store),
            "CAIRN_WATCHER": watcher,
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def at(self, root):
        """Another directory, with the same store."""
        return Project(self.binary, self.scratch, root, self.env["CAIRN_WATCHER"], self.store)

    def create(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(content)
        return self

    def read(self, name):
        return (self.root / name).read_text()

    def spawn(self, *command, stdin=b""):
        options = {"cwd": self.root, "env": self.env, "input": stdin, "timeout": TIMEOUT}
        return subprocess.run([*map(str, command)], capture_output=True, check=False, **options)

    def attempt(self, *args, stdin=b""):
        done = self.spawn(self.binary, *args, stdin=stdin)
        assert b"panicked" not in done.stderr, done.stderr.decode()
        return done

    def run(self, *args, stdin=b""):
        done = self.attempt(*args, stdin=stdin)
        assert done.returncode == 0, (args, done.stderr.decode())
        return done.stdout.decode()

    def json(self, *args, stdin=b""):
        return json.loads(self.run("--json", *args, stdin=stdin))

    def refusal(self, *args, stdin=b""):
        done = self.attempt(*args, stdin=stdin)
        assert done.returncode != 0, (args, done.stdout.decode())
        return done.stderr.decode()

    def killed(self, call, number, *args, stdin=b""):
        """Kills a command as a thread of it makes `call` for that time. False if none did."""
        # A watcher that the command starts is left alone.
        tracer = ["strace", "-f", "-b", "execve", "-qq", "-o", os.devnull, "-e", f"trace=?{call}"]
        inject = f"inject=?{call}:signal=KILL:when={number}"
        done = self.spawn(*tracer, "-e", inject, self.binary, *args, stdin=stdin)
        assert b"panicked" not in done.stderr and b"strace:" not in done.stderr, done.stderr
        return done.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)

    def sh(self, script):
        done = self.spawn("sh", "-ec", script)
        assert done.returncode == 0, done.stderr.decode()

    def git(self, *args):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
        return self.spawn("git", *identity, *args).returncode == 0

    def unsaved(self):
        return {change["path"]: change["change"] for change in self.json("status")["changes"]}

    def steps(self):
        """Oldest first."""
        return self.json("log")[::-1]

    def real(self):
        """What each real path holds: its kind, its mode and its hash."""
        found = {}
        for path in self.root.rglob("*"):
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                held = ("symlink", None, digest(os.fsencode(path.readlink())))
            elif stat.S_ISDIR(mode):
                held = ("directory", stat.S_IMODE(mode), None)
            else:
                held = ("file", stat.S_IMODE(mode), digest(path.read_bytes()))
            found[f"/{path.relative_to(self.root)}"] = held
        return found

    def saved(self, *options):
        """The same of the namespace."""

        def held(info):
            usual = 0o755 if info["executable"] or info["kind"] == "directory" else 0o644
            mode = None if info["kind"] == "symlink" else info.get("mode", usual)
            return (info["kind"], mode, info["hash"])

        return {info["path"]: held(info) for info in self.json("ls", "-R", "--ignored", *options)}

    def close(self):
        """Ends the watchers."""
        outside = self.at(self.scratch)
        for folder in outside.json("track", "--list"):
            outside.run("--ns", folder["namespace"], "untrack")
