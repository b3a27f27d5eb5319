"""A tracked folder beside jj and a shadow git repository, each as whole processes."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .bench import Bench, files_in
from .programs import Git, run
from .results import Row, Summary, interleave, require

JJ, SHADOW = "jj", "shadow git"
JJ_SETTINGS = ["user.name=bench", "user.email=bench@example.com", "snapshot.max-new-file-size=0"]
# Files newer than this are read again by every side, in case they changed within one clock tick.
SETTLING_SECONDS = 3


class Sides:
    """Three copies of one tree, each followed by another program."""

    def __init__(self, bench: Bench, tree: Path) -> None:
        self.bench, self.store = bench, bench.new_path()
        self.trees = {side: bench.copy(tree) for side in ("cairn", JJ, SHADOW)}
        # Without ignore rules all three save every file. Debian's rules for Linux ignore them all.
        for path in files_in(tree):
            if path.name == ".gitignore":
                for copy in self.trees.values():
                    (copy / path.relative_to(tree)).unlink()
        self.git = Git(bench.new_path(), self.trees[SHADOW])
        self.watcher = "off"
        sources = (
            path.relative_to(tree) for path in files_in(tree) if path.suffix in (".c", ".py")
        )
        self.sources = [path for path in sources if not (tree / path).is_symlink()]
        time.sleep(SETTLING_SECONDS)

    def cairn(self, *arguments: str) -> tuple[float, str]:
        command: list[str | Path] = [self.bench.cairn, "--store", self.store, *arguments]
        return run(*command, cwd=self.trees["cairn"], variables={"CAIRN_WATCHER": self.watcher})

    def jj(self, *arguments: str) -> tuple[float, str]:
        settings = (f"--config={setting}" for setting in JJ_SETTINGS)
        variables = {"JJ_CONFIG": os.devnull, "XDG_CONFIG_HOME": str(self.bench.scratch)}
        return run(self.bench.jj, *settings, *arguments, cwd=self.trees[JJ], variables=variables)

    def change(self, side: str, number: int) -> str:
        """Changes the same file on each side in each round, and returns its path."""
        path = self.sources[number * 7919 % len(self.sources)]
        with (self.trees[side] / path).open("a") as file:
            file.write(f"# {self.bench.unique()}\n")
        return str(path)

    def first_save(self) -> dict[str, list[float]]:
        saves: dict[str, Callable[[], float]] = {
            "cairn": lambda: self.cairn("track")[0],
            JJ: lambda: self.jj("git", "init", "--no-colocate")[0] + self.jj("util", "snapshot")[0],
            SHADOW: lambda: self.git.commit("."),
        }
        samples = {}
        for side, save in saves.items():
            samples[side] = [save()]
            os.sync()
        with self.bench.open(self.store) as cairn:
            namespace = json.loads(self.cairn("status", "--json")[1])["namespace"]
            held = cairn.ask("git_ids", namespace=namespace)
        require(held == self.git.ids(), "Cairn and git saved the same bytes")
        require(len(self.jj("file", "list")[1].splitlines()) == len(held), "jj saved every file")
        self.jj("new")
        return samples

    def save_with_cairn(self, number: int) -> list[float]:
        path = self.change("cairn", number)
        seconds = self.cairn("save")[0]
        changed = re.findall(r"^\+\+\+ b?/?(.*)$", self.cairn("show")[1], re.MULTILINE)
        require(changed == [path], f"Cairn saved {path}, not {changed}")
        return [seconds]

    def save_with_jj(self, number: int) -> list[float]:
        path = self.change(JJ, number)
        seconds = self.jj("util", "snapshot")[0]
        changed = self.jj("--ignore-working-copy", "diff", "--name-only")[1]
        require(changed.strip() == path, f"jj saved {path}, not {changed}")
        self.jj("new")
        return [seconds]

    def save_with_git(self, number: int) -> list[float]:
        path = self.change(SHADOW, number)
        seconds = self.git.commit(".")
        changed = self.git.run("show", "--name-only", "--format=")[1]
        require(changed.strip() == path, f"git saved {path}, not {changed}")
        return [seconds]

    def status(self, number: int) -> list[float]:
        path = self.change("cairn", number)
        seconds, output = self.cairn("status", "--json")
        changed = [change["path"].lstrip("/") for change in json.loads(output)["changes"]]
        require(changed == [path], f"status lists {path}, not {changed}")
        self.cairn("save")
        return [seconds]

    def undo(self, number: int) -> list[float]:
        file = self.trees["cairn"] / self.change("cairn", number)
        changed = file.read_bytes()
        self.cairn("save")
        seconds = self.cairn("undo")[0]
        require(file.read_bytes() == changed[: changed.rindex(b"# ")], f"undo put {file} back")
        return [seconds]

    def start_watcher(self) -> None:
        self.watcher = "on"
        for _ in range(100):
            self.cairn("save")
            if json.loads(self.cairn("status", "--json")[1])["watcher"]:
                break
            time.sleep(0.1)
        self.cairn("save")

    def watcher_memory(self) -> float:
        pattern = f"watch-folder -- {re.escape(str(self.store))}"
        status = Path("/proc", run("pgrep", "-f", pattern)[1].strip(), "status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def against_faster(work: str, samples: dict[str, list[float]], side: str, target: float) -> Row:
    peer = min(JJ, SHADOW, key=lambda name: Summary.of(samples[name]).median)
    return Row.of(work, {**samples, "cairn": samples[side]}, peer, target)


def track(bench: Bench, name: str, tree: Path) -> Iterator[Row]:
    sides = Sides(bench, tree)
    yield against_faster(f"First save, {name}", sides.first_save(), "cairn", 3)
    work = {
        "save": sides.save_with_cairn,
        "status": sides.status,
        "undo": sides.undo,
        JJ: sides.save_with_jj,
        SHADOW: sides.save_with_git,
    }
    samples = interleave(bench.rounds(7), work)
    yield against_faster(f"Save one change, no watcher, {name}", samples, "save", 1)
    yield against_faster(f"Status, no watcher, {name}", samples, "status", 1)
    sides.start_watcher()
    try:
        samples = interleave(bench.rounds(11), work)
        yield against_faster(f"Save one change, watcher, {name}", samples, "save", 10)
        yield against_faster(f"Status, watcher, {name}", samples, "status", 10)
        yield against_faster(f"Undo one file, watcher, {name}", samples, "undo", 5)
        memory = {"cairn": [sides.watcher_memory()], "limit": [150.0 * (1 << 20)]}
        yield Row.of(f"Peak memory of the watcher, {name}", memory, "limit", 1, "bytes")
    finally:
        sides.cairn("untrack")
