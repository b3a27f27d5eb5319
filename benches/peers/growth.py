"""Small changes to large files and namespaces, and the memory of very large steps."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .bench import Bench
from .programs import Item
from .results import Row, interleave, require
from .scale import memory

APPENDED = 200
BATCH = 20


def item(path: str, text: str = "") -> Item:
    return Item(namespace="default", path=path, text=text)


def long_text(bench: Bench, size: int) -> str:
    """Real text, of which no chunk repeats."""
    pieces: list[str] = []
    while size > 0:
        pieces.append(bench.piece()[:size])
        size -= len(pieces[-1])
    return "".join(pieces)


def disk(store: Path) -> int:
    """The size of a closed store, without the space that it only reserves."""
    files = (path for path in store.rglob("*") if path.is_file() and path.name != "reserve")
    return sum(path.stat().st_size for path in files)


def disk_row(work: str, used: float, limit: int) -> Row:
    return Row.of(work, {"cairn": [used], "limit": [limit]}, "limit", 1, "bytes")


def append(bench: Bench) -> Iterator[Row]:
    megabytes = 2 if bench.quick else 60
    work, rounds = f"Append {APPENDED} bytes to a {megabytes} MB file", bench.rounds(50)
    texts = {"cairn": long_text(bench, megabytes * 10**6), "small file": bench.piece()}
    stores = {side: bench.new_path() for side in texts}
    for side, store in stores.items():
        bench.cli(store, "write", "/log", stdin=texts[side])
    before = disk(stores["cairn"])
    lines = [[bench.piece()[:APPENDED] for _ in range(BATCH)] for _ in range(rounds)]
    with bench.open(stores["cairn"]) as large, bench.open(stores["small file"]) as small:
        drivers = {"cairn": large, "small file": small}

        def turn(side: str, number: int) -> list[float]:
            return drivers[side].each("append", (item("/log", line) for line in lines[number]))

        samples = interleave(rounds, {side: partial(turn, side) for side in stores})
    used = (disk(stores["cairn"]) - before) / (rounds * BATCH)
    appended = "".join(line for batch in lines for line in batch)
    for side, store in stores.items():
        require(
            bench.cli(store, "cat", "/log")[1] == texts[side] + appended, "every append is kept"
        )
    yield Row.of(work, samples, "small file", 1 / 3)
    yield disk_row(f"{work}: disk", used, 2 << 10)


def edit(bench: Bench) -> Iterator[Row]:
    # Enough edits for the rare costly ones to count: a cut that moves, and a save of the index.
    megabytes, edits = (2, 2) if bench.quick else (20, 200)
    text, store = long_text(bench, megabytes * 10**6), bench.new_path()
    bench.cli(store, "write", "/large", stdin=text)
    before = disk(store)
    for number in range(edits):
        start = text.index("# piece ", len(text) * number // edits)
        line = text[start : text.index("\n", start) + 1]
        bench.cli(store, "edit", "/large", "--find", line, "--replace", f"# edit {number}\n")
        text = text.replace(line, f"# edit {number}\n")
    used = (disk(store) - before) / edits
    require(bench.cli(store, "cat", "/large")[1] == text, "every edit is kept")
    yield disk_row(f"A small edit in a {megabytes} MB file: disk", used, 4 << 10)


def imported(bench: Bench, count: int) -> tuple[Path, float]:
    """A store that has imported `count` files to `/tree` in one step, and that step's memory."""
    tree, store = bench.new_path(), bench.new_path()
    for number in range(count):
        if number % 100 == 0:
            (tree / str(number // 100)).mkdir(parents=True)
        (tree / str(number // 100) / f"{number}.txt").write_text(f"file {number}\n")
    with bench.open(store) as cairn:
        cairn.each("import", [item("/tree", str(tree))])
        peak = cairn.ask("peak_bytes")
        usage = cairn.ask("usage", namespace="default")
    require(usage == {"files": count, "records": 1}, "one step imports every file")
    shutil.rmtree(tree)
    os.sync()
    return store, peak


def directory(bench: Bench) -> Iterator[Row]:
    count, rounds = 1000 if bench.quick else 100_000, bench.rounds(5)
    stores = {"cairn": imported(bench, count)[0], "small store": imported(bench, 500)[0]}

    def purge(side: str, number: int) -> list[float]:
        with bench.open(stores[side]) as cairn:
            return cairn.each("purge", [item(f"/tree/0/{number}.txt")])

    renamed = bench.copy(stores["cairn"])
    samples = interleave(rounds, {side: partial(purge, side) for side in stores})
    yield Row.of(f"Purge one file among {count:,}", samples, "small store", 1 / 2)
    for step, work in (("rename", "Rename"), ("undo", "Undo the rename of")):
        with bench.open(renamed) as cairn:
            cairn.each(step, [item("/moved", "/tree")])
            yield memory(f"{work} {count:,} files: peak memory", cairn.ask("peak_bytes"))


def rows(bench: Bench) -> Iterator[Row]:
    yield from append(bench)
    yield from edit(bench)
    yield from directory(bench)
    count = 1000 if bench.quick else 1_000_000
    yield memory(f"Import {count:,} files in one step: peak memory", imported(bench, count)[1])
