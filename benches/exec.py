#!/usr/bin/env python3
"""Times a repeated `cairn exec -- true` against `git status`, and fails above twice its time.

Both work on the same 10,000 files. Their runs alternate, so that other load falls on both alike.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 10_000
FILES_PER_DIRECTORY = 20
RUNS = 21
LIMIT = 2.0

# The user's settings, such as a file system monitor, would change what Git does.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


def run(*command: str | Path) -> float:
    """Runs a command that must succeed, and returns the milliseconds that it took."""
    start = time.perf_counter()
    subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=ENVIRONMENT, check=True
    )
    return (time.perf_counter() - start) * 1000


def create_tree(root: Path) -> None:
    for number in range(FILES):
        package, module = divmod(number // FILES_PER_DIRECTORY, FILES_PER_DIRECTORY)
        path = root / f"package{package}" / f"module{module}" / f"file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"a line of file {number}\n" * 50)


def report(name: str, times: list[float]) -> float:
    """Prints the median and the spread, and returns the median."""
    low, median, high = statistics.quantiles(times, n=4)
    spread = f"quartiles {low:.1f} to {high:.1f}, range {min(times):.1f} to {max(times):.1f}"
    print(f"{name:<20}median {median:6.1f} ms ({spread})")
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of cairn")
    binary = parser.parse_args().binary.resolve()

    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        cairn = (binary, "--store", Path(scratch) / "store")
        git = ("git", "-C", tree)
        create_tree(tree)
        # Git reads a file again for as long as it is no older than the index.
        time.sleep(1.1)
        run(*git, "init", "-q", "-b", "main")
        run(*git, "add", ".")
        settings = ["user.name=bench", "user.email=bench@example.com", "maintenance.auto=false"]
        run(*git, *(word for one in settings for word in ("-c", one)), "commit", "-qm", "Add files")
        run(*cairn, "import", tree)

        command, status = (*cairn, "exec", "--", "true"), (*git, "status")
        print(f"{FILES} files, {RUNS} runs each; the first exec took {run(*command):.0f} ms")
        run(*status)
        pairs = [(run(*command), run(*status)) for _ in range(RUNS)]

    ours = report("cairn exec -- true", [pair[0] for pair in pairs])
    ratio = ours / report("git status", [pair[1] for pair in pairs])
    print(f"ratio {ratio:.2f}")
    if ratio > LIMIT:
        sys.exit(f"cairn exec took more than {LIMIT:g} times as long as git status")


if __name__ == "__main__":
    main()
