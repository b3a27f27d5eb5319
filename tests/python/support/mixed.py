"""The mixed trial: every operation at once, in several processes, with kills and stops.

All workers share one namespace. Each owns one directory in it and keeps a model of that directory.
Whatever the others do meanwhile, a command that succeeds must leave exactly what the model says.
One that is refused must change nothing, and one that is killed must make all its change or none.
"""

import json
import random
import re
import signal
import subprocess
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from support import TIMEOUT

WORKERS = 4
KILLED = -signal.SIGKILL
# Another worker's prune may take away the history that a command needs.
DISCARDED = "pruned|discarded|nothing to (undo|redo)|no record|not found"
# A read of history that holds no lease fails if that history is discarded under it.
READ_CUT_OFF = "discarded meanwhile|just been discarded"
# How often a command is repeated while its outcome stays in doubt.
ATTEMPTS = 20


def is_in_doubt(status, stderr):
    """If the store's owner is killed while history is being discarded, nobody can tell any more."""
    return status == 3 and "may or may not have been made" in stderr


class Interrupted(Exception):
    """A command was killed or rightly refused, so the rest of its operation makes no sense."""


class Worker:
    def __init__(self, cairn, number, seed):
        self.cairn, self.name = cairn, f"w{number}"
        self.rng, self.dir = random.Random(f"{seed}/{number}"), f"/w{number}"
        self.scratch = cairn.scratch / self.name
        self.files, self.purged, self.counts, self.made = {}, [], Counter(), 0

    def fresh(self):
        self.made += 1
        return f"{self.name}-{self.made}-{self.rng.getrandbits(96):024x}"

    def new_path(self):
        return f"{self.dir}/{self.fresh()}"

    def old_path(self):
        if not self.files:
            self.write(self.new_path())
        return self.rng.choice(sorted(self.files))

    def run(self, *args, stdin="", refusal=None):
        """Runs a command, and now and then kills or suspends it on the way."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.cairn.start(*args, process_group=0, text=True, **pipes)
        upset = self.rng.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP] + [None] * 13)
        with ThreadPoolExecutor(1) as pool:
            ended = pool.submit(process.communicate, stdin, TIMEOUT)
            if upset:
                time.sleep(self.rng.uniform(0, 0.06))
                process.send_signal(upset)
                time.sleep(0.1)
            # A process that handles Ctrl-Z stops a little later, so one SIGCONT may come too soon.
            while upset and not ended.done():
                process.send_signal(signal.SIGCONT)
                time.sleep(0.02)
            stdout, stderr = ended.result()
        if process.returncode == 0:
            return stdout
        if is_in_doubt(process.returncode, stderr):
            self.counts["in doubt"] += 1
            raise Interrupted(KILLED)
        is_refused = process.returncode in (1, 3) and refusal and re.search(refusal, stderr)
        assert process.returncode == KILLED or is_refused, (args, process.returncode, stderr)
        self.counts["refused" if is_refused else "killed"] += 1
        raise Interrupted(process.returncode)

    def settle(self, *args, statuses=(0,)):
        """Runs a command that is safe to repeat, until its outcome is known.

        It is never killed itself, but the process that owns the store for it may be.
        """
        for _ in range(ATTEMPTS):
            done = self.cairn.attempt(*args, stdin=self.fresh().encode())
            if not is_in_doubt(done.returncode, done.stderr.decode()):
                break
        assert done.returncode in statuses, (args, done.returncode, done.stderr.decode())

    def read(self, namespace="default"):
        """Each file holds one line, so one grep gives them all, from one state."""
        done = self.cairn.attempt("--ns", namespace, "grep", ".", "--glob", f"{self.name}/**")
        assert done.returncode in (0, 1) and not done.stderr, done.stderr.decode()
        return dict(line.split(":1:") for line in done.stdout.decode().splitlines())

    def change(self, after, *args, **options):
        """Runs a command that makes one step, which leaves the files `after`."""
        allowed = [after]
        try:
            return self.run(*args, **options)
        except Interrupted as interrupted:
            allowed = [self.files, after] if interrupted.args == (KILLED,) else [self.files]
            # A killed process's commit may still be on its way. It cannot land after this one.
            self.settle("write", f"/fence-{self.name}")
            raise
        finally:
            found = self.read()
            assert found in allowed, args
            self.files = found

    def write(self, path=None, *flags):
        path, text = path or self.rng.choice([self.new_path, self.old_path])(), self.fresh()
        self.change({**self.files, path: text}, "write", path, *flags, stdin=text)
        return text

    def without(self, *paths):
        return {path: text for path, text in self.files.items() if path not in paths}

    def append(self):
        path = self.old_path()
        self.change({**self.files, path: self.files[path] + "+"}, "append", path, stdin="+")

    def edit(self):
        path, text = self.old_path(), self.fresh()
        edit = ("edit", path, "--find", self.files[path], "--replace", text)
        self.change({**self.files, path: text}, *edit)

    def move_and_copy(self):
        old, moved, copy = self.old_path(), self.new_path(), self.new_path()
        self.change({**self.without(old), moved: self.files[old]}, "mv", old, moved)
        self.change({**self.files, copy: self.files[moved]}, "cp", moved, copy)

    def remove_and_undo(self):
        path = self.old_path()
        before = self.files
        self.change(self.without(path), "rm", path)
        self.change(before, "undo", path, refusal=DISCARDED)
        self.change(self.without(path), "redo", path, refusal=DISCARDED)

    def revert(self):
        before, turn = self.files, self.fresh()
        self.write(self.new_path(), "--turn", turn)
        self.change(before, "revert", "--of-turn", turn, refusal=f"{DISCARDED}|turn")

    def restore(self):
        self.old_path()
        before, name = self.files, self.fresh()
        self.change(before, "checkpoint", name, self.dir)
        self.write()
        self.change(before, "restore", name)
        self.change(before, "checkpoint", name, "--delete")

    def command(self):
        """A command that lasts, so that purges and other commands meet it."""
        new = dict.fromkeys([self.new_path() for _ in range(3)], self.fresh())
        script = "; sleep 0.05; ".join(f"printf {text} > .{path}" for path, text in new.items())
        try:
            self.run("exec", "--", "sh", "-c", f"mkdir -p .{self.dir}; {script}")
        except Interrupted:
            # The next command records what the killed one had done by then.
            self.settle("exec", "--", "true")
            new = dict(new.items() & self.read().items())
            raise
        finally:
            self.files = {**self.files, **new}
            assert self.read() == self.files

    def export_and_import(self):
        gone, new, text = self.old_path(), self.new_path(), self.fresh()
        out = self.scratch / self.fresh()
        self.run("export", out)
        found = {f"/{p.relative_to(out)}": p.read_text() for p in (out / self.name).iterdir()}
        assert found == self.files
        (out / gone[1:]).unlink()
        (out / new[1:]).write_text(text)
        after = {**self.without(gone), new: text}
        self.change(after, "import", out / self.name, self.dir, "--delete")

    def unpack(self):
        new = dict.fromkeys([self.new_path() for _ in range(2)], self.fresh())
        self.scratch.mkdir(exist_ok=True)
        with zipfile.ZipFile(self.scratch / "new.zip", "w") as archive:
            for path, text in new.items():
                archive.writestr(path[1:], text)
        self.change({**self.files, **new}, "import", self.scratch / "new.zip")

    def erase(self):
        """However it is cut off, asking again removes the namespace and keeps it away."""
        user, secret = self.fresh(), self.fresh()
        self.run("--ns", f"{user}/a", "write", "/a", stdin=secret)
        with suppress(Interrupted):
            self.run("erase", f"{user}/*", "--yes", refusal="^$")
        # It exits with 1 if another worker's collection is in the way.
        self.settle("erase", f"{user}/*", "--yes", statuses=(0, 1, 3))
        self.cairn.run("--ns", f"{user}/a", "stat", "/a", status=1)
        self.cairn.run("--ns", f"{user}/b", "write", "/a", status=1)
        self.purged.append(("/a", secret))

    def fork_and_merge(self):
        """Operations on a whole namespace happen in a fork, where they touch nobody else."""
        fork, path, text = self.fresh(), self.new_path(), self.fresh()
        self.change(self.files, "fork", fork, refusal=READ_CUT_OFF)
        for take_back in (["undo"], ["rewind", "second"]):
            turn = "second" if "rewind" in take_back else "first"
            self.run("--ns", fork, "--turn", turn, "write", path, stdin="taken back")
            self.run("--ns", fork, *take_back)
            assert self.read(fork) == self.files
        self.run("--ns", fork, "write", path, stdin=text)
        self.change({**self.files, path: text}, "merge", fork)
        self.change(self.files, "namespace", "delete", fork, "--yes")

    def delete_under_a_command(self):
        namespace = self.fresh()
        self.run("--ns", namespace, "write", "/kept", stdin="text")
        script = "for n in $(seq 200); do echo $n > $n; done"
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with self.cairn.start("--ns", namespace, "exec", "--", "sh", "-c", script, **quiet):
            time.sleep(self.rng.uniform(0, 0.1))
            self.run("namespace", "delete", namespace, "--yes")
        # Either the command came first and all is gone, or it came second and all of it is there.
        assert len(self.cairn.attempt("--ns", namespace, "ls").stdout.split()) in (0, 200)

    def purge(self):
        path = self.new_path()
        secret = self.write(path)
        self.change(self.without(path), "purge", path, "--yes")
        assert self.cairn.attempt("log", path).returncode == 1
        self.purged.append((path, secret))

    def describe(self):
        turn = self.fresh()
        self.write(None, "--turn", turn, "--message", "first")
        for record in json.loads(self.run("--json", "log", "--turn", turn, refusal=READ_CUT_OFF)):
            self.change(self.files, "describe", record["seq"], "--clear", refusal=DISCARDED)

    def prune(self):
        self.change(self.files, "prune", "--keep-last", self.rng.choice([0, 5, 20]))

    def collect(self):
        # On PostgreSQL, a killed collection stays open until its lease runs out.
        self.change(self.files, "gc", refusal="another collection is running")

    def verify(self):
        self.run("verify")

    def back_up(self):
        self.run("backup", self.scratch / "backup", refusal=READ_CUT_OFF)
        self.cairn.run("--store", self.scratch / "backup", "verify")

    OPERATIONS = (
        *(write, append, edit, move_and_copy, remove_and_undo, revert, restore, command, command),
        *(export_and_import, fork_and_merge, delete_under_a_command, purge, purge, describe),
        *(prune, collect, verify, back_up, unpack, erase),
    )

    def work(self, rounds):
        for _ in range(rounds):
            for operation in self.rng.sample(self.OPERATIONS, len(self.OPERATIONS)):
                with suppress(Interrupted):
                    operation(self)
                    self.counts[operation.__name__] += 1


def mix(cairn, seed, rounds, end_leases=lambda: None):
    """Runs the trial. Gives how often each thing happened, and the secrets that were purged.

    `end_leases` stands in for waiting until the leases of the killed processes have run out.
    """
    workers = [Worker(cairn, number, seed) for number in range(WORKERS)]
    cairn.run("write", "/first")
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(lambda worker: worker.work(rounds), workers))

    for namespace in cairn.run("namespace", "list").decode().split():
        if namespace != "default":
            cairn.run("namespace", "delete", namespace, "--yes")
    purged = dict(pair for worker in workers for pair in worker.purged)
    # A fork that held a file and was merged after the purge has left it in a merge base.
    for path in purged:
        assert cairn.attempt("purge", path, "--yes").returncode in (0, 1)
    end_leases()
    assert cairn.json("gc")["held"] == []
    cairn.run("verify")
    for worker in workers:
        assert worker.read() == worker.files
    counts = sum((worker.counts for worker in workers), Counter())
    assert len(counts.keys() - {"killed", "refused", "in doubt"}) > len(set(Worker.OPERATIONS)) / 2
    return counts, list(purged.values())
