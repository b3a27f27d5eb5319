"""Random steps that are interrupted at a random moment, and a model of what must survive."""

import itertools
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, PIPE

from support import TIMEOUT
from support.cairn import Cairn
from support.mcp_process import Ended, McpProcess

# What a round aims to interrupt. `save` is an import's saving of the index.
AIMS = ("open", "calls", "close", "import", "save", "large")


class LostWrite(AssertionError):
    """An acknowledged step is not in the log."""


class Workload:
    """Works on one store. `interrupt(process)` is called on another thread, and must kill it."""

    def __init__(self, cairn, scratch, rng, interrupt):
        self.cairn, self.scratch, self.rng, self.interrupt = cairn, scratch, rng, interrupt
        self.counts = Counter()
        self.names = (f"step{n}" for n in itertools.count())
        # How long each aim takes, learnt as the rounds go, so that any machine is covered.
        self.spans = dict.fromkeys(AIMS, 0.02)
        self.use_store(cairn.store)

    def use_store(self, store):
        """Starts again with a store that does not exist yet."""
        self.cairn = Cairn(self.cairn.binary, self.scratch, store, self.cairn.env)
        self.files, self.turns, self.pending = {}, [], None

    def round(self, aim):
        """Runs one process and interrupts it. False if it had ended by then."""
        self.aim, self.ended = aim, threading.Event()
        self.delay = self.rng.uniform(0, self.spans[aim])
        with ThreadPoolExecutor(1) as self.timer:
            self.fuse = None
            try:
                status = self._serve() if aim in ("open", "calls", "close") else self._command()
            finally:
                self.ended.set()
        assert status in (0, -signal.SIGKILL), f"exit status {status}"
        self.fuse.result()
        if aim != "calls":
            overshot = status == 0 or (aim == "open" and self.answered)
            self.spans[aim] *= 0.7 if overshot else 1.1
        return status != 0

    def check(self):
        """Compares a copy with the model, so that recovery is left to the next round."""
        copy = Cairn(self.cairn.binary, self.scratch, self.scratch / "copy")
        shutil.rmtree(copy.store, ignore_errors=True)
        if self.cairn.store.exists():
            shutil.copytree(self.cairn.store, copy.store, ignore=_sockets)
        turns = copy.turns()
        if lost := set(self.turns) - set(turns):
            raise LostWrite(f"{len(lost)} of {len(self.turns)} acknowledged steps are lost")
        if self.pending:
            landed = turns[-1:] == [self.pending[0]]
            self._settle("in flight and kept" if landed else "in flight and dropped", landed)
        assert turns == self.turns
        files = copy.files(self.scratch)
        wrong = [p for p in files.keys() | self.files.keys() if files.get(p) != self.files.get(p)]
        assert not wrong, f"these differ from the log's last step: {sorted(wrong)[:10]}"

    def _settle(self, outcome, landed=True):
        if landed:
            turn, self.files = self.pending
            self.turns.append(turn)
        self.pending = None
        self.counts[outcome] += 1

    def _light_fuse(self, process, wait_first=lambda: None):
        def burn():
            wait_first()
            time.sleep(self.delay)
            self.interrupt(process)

        self.fuse = self.timer.submit(burn)

    def _serve(self):
        self.answered = False
        with McpProcess(self.cairn) as server:
            try:
                if self.aim == "open":
                    self._light_fuse(server.process)
                server.greet()
                self._call(server)
                self.answered = True
                if self.aim == "close":
                    # The longer run leaves more than the marker can carry.
                    for _ in range(self.rng.choice((3, 150))):
                        self._call(server)
                    self._light_fuse(server.process)
                    return server.close()
                if self.aim == "calls":
                    self._light_fuse(server.process)
                while not self.fuse.done():
                    self._call(server)
                self.fuse.result()
            except Ended:
                pass
            return server.close()

    def _call(self, server):
        turn, path, after = next(self.names), f"/note{self.rng.randrange(8)}", dict(self.files)
        tree = self._tree()
        if self.rng.random() < 0.05 and f"{tree}/0" in after:
            to = f"/tree-{turn}"
            tool, arguments = "renameWorkspaceFile", {"from": tree, "to": to}
            after = {p.replace(f"{tree}/", f"{to}/"): content for p, content in after.items()}
        elif self.rng.random() < 0.6 and path in after:
            tool, arguments = "editWorkspaceFile", {"path": path, "find": "$"}
            arguments["replace"] = f"{turn}\n$"
            after[path] = after[path].replace(b"$", arguments["replace"].encode())
        else:
            text = self.rng.randbytes(self.rng.choice((10, 1000, 20_000))).hex() + "\n$"
            tool, arguments = "writeWorkspaceFile", {"path": path, "content": text}
            after[path] = text.encode()
        self.pending = (turn, after)
        server.call(tool, arguments, turn)
        self._settle("acknowledged")

    def _tree(self):
        """The imported directory, which renames move about."""
        return next((p.rpartition("/")[0] for p in self.files if p.startswith("/tree")), "/tree")

    def _command(self):
        turn, source = next(self.names), self.scratch / "source"
        shutil.rmtree(source, ignore_errors=True)
        source.mkdir()
        if self.aim == "large":
            content = self.rng.randbytes(self.rng.randrange(2 << 20, 5 << 20))
            (source / "stdin").write_bytes(content)
            args, after = ("write", "/large"), {**self.files, "/large": content}
        else:
            tree = self._tree()
            args = ("import", source, tree, "--delete")
            after = {p: c for p, c in self.files.items() if not p.startswith(f"{tree}/")}
            # The larger import makes the index move into sled before the commit.
            for n in range(4500 if self.rng.random() < 0.03 else self.rng.randrange(260, 300)):
                after[f"{tree}/{n}"] = f"{turn} {n}\n".encode()
                (source / str(n)).write_bytes(after[f"{tree}/{n}"])
        self.pending = (turn, after)
        before = self._marker_time()

        def await_save():
            while self.aim == "save" and self._marker_time() == before:
                if self.ended.wait(0.0002):
                    return

        with (source / ("stdin" if self.aim == "large" else "0")).open("rb") as stdin:
            process = self.cairn.start(
                "--turn", turn, *args, stdin=stdin, stdout=DEVNULL, stderr=PIPE
            )
        try:
            self._light_fuse(process, await_save)
            errors = process.communicate(timeout=TIMEOUT)[1]
        finally:
            process.kill()
        assert process.returncode <= 0, errors.decode()
        if process.returncode == 0:
            self._settle("acknowledged")
        return process.returncode

    def _marker_time(self):
        marker = self.cairn.store / "index.state"
        return marker.stat().st_mtime_ns if marker.exists() else None


def _sockets(directory, names):
    return [name for name in names if Path(directory, name).is_socket()]


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
