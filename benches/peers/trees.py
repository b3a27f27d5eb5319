"""Import, grep and ranked search, on a whole tree."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .bench import Bench, files_in
from .programs import Git, McpServer, run
from .results import Row, interleave, require
from .served import GIT

RARE_WORD = "Fibonacci"
# It requires no n-gram, and its matches are few enough that printing them takes no time.
BROAD_PATTERN = "[A-Za-z]{50}"

Found = tuple[float, list[tuple[str, int]]]
"""The seconds that a search took, and the path and number of each line."""


def on_disk(directory: Path) -> float:
    return sum(path.lstat().st_blocks * 512 for path in directory.rglob("*"))


def import_tree(bench: Bench, name: str, tree: Path, rounds: int) -> Iterator[Row]:
    repositories = [Git(bench.new_path(), tree) for _ in range(rounds)]

    def settled(seconds: float) -> list[float]:
        os.sync()
        return [seconds]

    sides = {
        "cairn": lambda _: settled(bench.import_tree(tree)),
        GIT: lambda n: settled(repositories[n].commit(".")),
    }
    samples = interleave(rounds, sides)
    git, store = repositories[-1], bench.imported[tree]
    sizes = {"cairn": [on_disk(store)], "git": [on_disk(git.repository)]}
    bench.git_sizes[tree] = sizes["git"]
    with bench.open(store) as cairn:
        held = cairn.ask("git_ids", namespace="default")
    paths = {f"/{path.relative_to(tree)}" for path in files_in(tree)}
    require(held.keys() == paths, f"Cairn holds every file of the {name}")
    require(held == git.ids(), f"Cairn and git hold the same bytes of the {name}")
    yield Row.of(f"Import, {name}", samples, GIT, 4)
    yield Row.of(f"Size after import, {name}", sizes, "git", 1, "bytes")


def lines_in(output: str) -> list[tuple[str, int]]:
    found = re.findall(r"^\.?(/.*?):(\d+):", output, re.MULTILINE)
    return sorted((path, int(line)) for path, line in found)


def ripgrep(tree: Path, pattern: str) -> Found:
    options = "--no-config", "--no-ignore", "--hidden", "--glob=!.git", "--line-number"
    seconds, output = run("rg", *options, pattern, ".", cwd=tree)
    return seconds, lines_in(output)


def grep_served(server: McpServer, pattern: str) -> Found:
    total, lines, page = 0.0, [], {"cursor": None}
    while "cursor" in page:
        seconds, result = server.call(
            "grepWorkspace", query=pattern, regex=True, maxResults=1000, **page
        )
        total += seconds
        lines += [(match["path"], match["line"]) for match in result["matches"]]
        page = {"cursor": result["cursor"]} if result.get("cursor") else {}
    # The tool lists each occurrence, and ripgrep each line.
    return total, sorted(set(lines))


def grep(bench: Bench, name: str, tree: Path, is_large: bool) -> Iterator[Row]:
    def compare(rounds: int, pattern: str, search: Callable[[], Found]) -> dict[str, list[float]]:
        expected = ripgrep(tree, pattern)[1]
        require(bool(expected), f"the {name} has a match for {pattern}")

        def checked(found: Found) -> list[float]:
            differing = sorted(set(found[1]) ^ set(expected))
            require(found[1] == expected, f"both find the same lines for {pattern}: {differing}")
            return [found[0]]

        sides = {
            "cairn": lambda _: checked(search()),
            "ripgrep": lambda _: checked(ripgrep(tree, pattern)),
        }
        return interleave(bench.rounds(rounds), sides)

    stores: list[Path] = []

    def first() -> Found:
        stores.append(bench.store_with(tree))
        with bench.serve(stores[-1]) as server:
            return grep_served(server, RARE_WORD)

    def cold() -> Found:
        seconds, output = bench.cli(stores[-1], "grep", RARE_WORD)
        return seconds, lines_in(output)

    samples = compare(2 if is_large else 5, RARE_WORD, first)
    yield Row.of(f"First grep after import, {name}", samples, "ripgrep", 1 / 1.5)
    rounds = 7 if is_large else 21
    with bench.serve(stores[-1]) as server:
        samples = compare(rounds, RARE_WORD, lambda: grep_served(server, RARE_WORD))
        yield Row.of(f"grep a rare word, server, {name}", samples, "ripgrep", 10)
        if not is_large:
            samples = compare(rounds, BROAD_PATTERN, lambda: grep_served(server, BROAD_PATTERN))
            yield Row.of(f"grep that no index narrows, server, {name}", samples, "ripgrep", 1)
    samples = compare(rounds, RARE_WORD, cold)
    yield Row.of(f"grep a rare word, CLI, {name}", samples, "ripgrep", 5 if is_large else 2)

    sizes, git = {"cairn": [on_disk(stores[-1])]}, bench.git_sizes.get(tree, [])
    yield Row.of(
        f"Size after grep, {name}", {**sizes, "git": git}, "git" if git else None, unit="bytes"
    )


def search(bench: Bench, name: str, tree: Path) -> Iterator[Row]:
    """Ranked search beside one ripgrep scan for the same word, which ranks nothing."""
    store, pattern = bench.store_with(tree), f"(?i){RARE_WORD}"
    holders = {path for path, _ in ripgrep(tree, pattern)[1]}

    def checked(seconds: float, hits: list[dict[str, str]]) -> list[float]:
        paths = {hit["path"] for hit in hits}
        require(bool(paths) and paths <= holders, f"ripgrep finds the word in every hit: {paths}")
        return [seconds]

    def cold() -> list[float]:
        seconds, output = bench.cli(store, "--json", "search", RARE_WORD)
        return checked(seconds, json.loads(output)["hits"])

    def compare(rounds: int, ours: Callable[[], list[float]]) -> dict[str, list[float]]:
        sides = {"cairn": lambda _: ours(), "ripgrep": lambda _: [ripgrep(tree, pattern)[0]]}
        return interleave(rounds, sides)

    yield Row.of(f"First ranked search after import, {name}", compare(1, cold), "ripgrep")
    with bench.serve(store, "--profile", "voltagent") as server:

        def served() -> list[float]:
            seconds, result = server.call("workspace_search", query=RARE_WORD)
            return checked(seconds, result["results"])

        samples = compare(bench.rounds(11), served)
        yield Row.of(f"Ranked search, server, {name}", samples, "ripgrep", 1)
    yield Row.of(f"Ranked search, CLI, {name}", compare(bench.rounds(11), cold), "ripgrep", 1)
