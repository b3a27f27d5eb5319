"""What every measurement needs: the programs, the inputs and room to work."""

import itertools
import os
import secrets
import shutil
import sysconfig
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .programs import Driver, McpServer, run

PIECE = 4096
LINUX = "linux-source-6.1"


def files_in(tree: Path) -> list[Path]:
    """Files and symlinks, without git's own."""
    found = []
    for parent, directories, names in os.walk(tree):
        links = [name for name in directories if Path(parent, name).is_symlink()]
        directories[:] = [name for name in directories if name != ".git"]
        found += [Path(parent, name) for name in names + links if name != ".git"]
    return sorted(found)


@dataclass
class Bench:
    cairn: Path
    driver: Path
    server: Path
    jj: Path
    work: Path
    """Kept between runs."""
    scratch: Path
    quick: bool
    given_stdlib: Path | None
    given_large: Path | None
    import_rounds: int
    fresh: bool
    built: set[Path] = field(default_factory=set)
    """The kept stores that this run has built."""
    imported: dict[Path, Path] = field(default_factory=dict)
    """For each tree, a store that has imported it and done nothing else."""
    git_sizes: dict[Path, list[float]] = field(default_factory=dict)
    inputs: dict[str, dict[str, int]] = field(default_factory=dict)
    serials: "itertools.count[int]" = field(default_factory=itertools.count)
    run_id: str = field(default_factory=lambda: secrets.token_hex(4))

    def rounds(self, full: int) -> int:
        return min(full, 2) if self.quick else full

    def unique(self) -> str:
        """A name that no run has used, even in a kept store."""
        return f"{self.run_id}-{next(self.serials)}"

    def new_path(self) -> Path:
        return self.scratch / self.unique()

    def copy(self, tree: Path) -> Path:
        copy = shutil.copytree(tree, self.new_path(), symlinks=True)
        os.sync()
        return copy

    def open(self, store: Path) -> Driver:
        return Driver(self.driver, store)

    def serve(self, store: Path, *options: str) -> McpServer:
        return McpServer(self.cairn, "--store", store, "mcp", *options)

    def cli(self, store: Path, *arguments: str | Path, stdin: str = "") -> tuple[float, str]:
        return run(self.cairn, "--store", store, *arguments, stdin=stdin)

    def import_tree(self, tree: Path) -> float:
        self.imported[tree] = self.new_path()
        return self.cli(self.imported[tree], "import", "--no-ignore", tree)[0]

    def store_with(self, tree: Path) -> Path:
        """A store of the caller's own, as it is just after importing `tree`."""
        if tree not in self.imported:
            self.import_tree(tree)
        return self.copy(self.imported[tree])

    def piece(self) -> str:
        """4 KiB of real text. Its first line is unique, so no store can have it already."""
        start = next(self.serials) * PIECE % (len(self.text) - PIECE)
        return f"# piece {self.unique()}\n{self.text[start : start + PIECE]}"[:PIECE]

    @cached_property
    def text(self) -> str:
        sources = (path.read_bytes() for path in files_in(self.stdlib) if path.suffix == ".py")
        return b"".join(text for text in sources if text.isascii() and b"\r" not in text).decode()

    @cached_property
    def stdlib(self) -> Path:
        tree = self.given_stdlib
        if not tree:
            spare = shutil.ignore_patterns("__pycache__", "*-packages", "config-*")
            source = sysconfig.get_path("stdlib")
            tree = shutil.copytree(source, self.new_path(), symlinks=True, ignore=spare)
        return self.take_in("stdlib", tree)

    @cached_property
    def large(self) -> Path:
        tree = self.given_large or self.work / LINUX
        if not self.given_large and not tree.exists():
            with tempfile.TemporaryDirectory(dir=self.scratch) as name:
                here = Path(name)
                run("apt-get", "download", LINUX, cwd=here)
                run("dpkg-deb", "--extract", next(here.glob("*.deb")), here / "package")
                run("tar", "-xf", here / f"package/usr/src/{LINUX}.tar.xz", cwd=here)
                (here / LINUX).rename(tree)
        return self.take_in("large tree", tree)

    def take_in(self, name: str, tree: Path) -> Path:
        """Reads the whole tree, so that whichever side goes first does not pay for the disk."""
        files = files_in(tree)
        size = sum(len(path.read_bytes()) for path in files if not path.is_symlink())
        self.inputs[name] = {"files": len(files), "bytes": size}
        os.sync()
        return tree
