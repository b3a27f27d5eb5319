"""The first command in a fork, beside a new git worktree of the same files."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .bench import Bench, files_in
from .programs import Git, run
from .results import Row, interleave, require

WORKTREE = "git worktree add"
BLOCK = 4096


def used(disk: Path) -> int:
    """Blocks that files share count once, which no sum over the files would show."""
    run("sync", "--file-system", disk)
    found = os.statvfs(disk)
    return (found.f_blocks - found.f_bfree) * found.f_frsize


def compare(bench: Bench, tree: Path, disk: Path, can_clone: bool) -> Iterator[Row]:
    store, git = disk / bench.unique(), Git(disk / bench.unique(), tree)
    git.commit(".")
    bench.cli(store, "import", "--no-ignore", tree)
    bench.cli(store, "exec", "--", "true")
    count = len(files_in(tree))
    sizes: dict[str, list[float]] = {"cairn": [], WORKTREE: []}

    def in_fork() -> float:
        name = bench.unique()
        seconds = bench.cli(store, "fork", name)[0]
        more, listing = bench.cli(store, "--ns", name, "exec", "--", "find", "!", "-type", "d")
        require(len(listing.splitlines()) == count, "the command sees every file")
        return seconds + more

    def in_worktree() -> float:
        place = disk / bench.unique()
        seconds = git.run("worktree", "add", "--detach", str(place))[0]
        require(len(files_in(place)) == count, "the worktree has every file")
        return seconds

    def weighed(side: str, work: Callable[[], float]) -> list[float]:
        before, seconds = used(disk), work()
        sizes[side].append(max(used(disk) - before, BLOCK))
        return [seconds]

    sides = {
        "cairn": lambda _: weighed("cairn", in_fork),
        WORKTREE: lambda _: weighed(WORKTREE, in_worktree),
    }
    samples = interleave(1 if bench.quick else 5, sides)
    kind = run("df", "--output=fstype", disk)[1].split()[-1] + (" with clones" if can_clone else "")
    yield Row.of(f"Fork and first command, {kind}", samples, WORKTREE)
    target = 10 if can_clone else None
    yield Row.of(f"Disk for a fork's first command, {kind}", sizes, WORKTREE, target, "bytes")


def rows(bench: Bench) -> Iterator[Row]:
    if bench.quick:
        yield from compare(bench, bench.stdlib / "json", bench.scratch, can_clone=False)
        return
    yield from compare(bench, bench.stdlib, bench.scratch, can_clone=False)
    if os.geteuid() != 0 or not shutil.which("mkfs.xfs"):
        print("(forks on a disk that clones files need root and mkfs.xfs)", file=sys.stderr)
        return
    image, disk = bench.new_path(), bench.new_path()
    disk.mkdir()
    run("truncate", "--size=4G", image)
    run("mkfs.xfs", "-q", image)
    run("mount", "-o", "loop", image, disk)
    try:
        yield from compare(bench, bench.stdlib, disk, can_clone=True)
    finally:
        run("umount", disk)
        image.unlink()
