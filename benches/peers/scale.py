"""Large stores against small ones of the same shape, and reopening one after a power cut."""

import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from .bench import Bench
from .programs import Driver, Item
from .results import Row, interleave, require

MEMORY_LIMIT = 256 << 20
SMALL = 500
BATCH = 10
# Changes in as many directories, which a fork must save first. Up to 127 can be waiting.
UNSAVED = 64
TMPFS = Path("/dev/shm")


@dataclass(frozen=True)
class Shape:
    namespaces: int
    files: int
    records: int

    def item(self, number: int) -> Item:
        """One of the store's files, as `fill` in `benches/driver.rs` leaves it."""
        namespace, file = divmod(number, self.files)
        last_write = max(self.records - self.files, 0) + file
        text = f"write {last_write} in n{namespace}\n"
        return Item(namespace=f"n{namespace}", path=f"/{file // 100}/{file}.txt", text=text)

    def sample(self, count: int) -> list[Item]:
        numbers = random.Random(1).sample(range(self.namespaces * self.files), count)
        return [self.item(number) for number in numbers]


def shapes(kind: str, quick: bool) -> tuple[int, Shape, Shape]:
    """The count of that kind of thing in the large store; the large shape; the small one."""
    if kind == "namespaces":
        count = 1000 if quick else 100_000
        return count, Shape(count, 1, 1), Shape(SMALL, 1, 1)
    count = 5000 if quick else 1_000_000
    if kind == "files":
        return count, Shape(1, count, count // 1000), Shape(1, SMALL, 1)
    return count, Shape(1, SMALL, count), Shape(1, SMALL, SMALL)


def build(bench: Bench, shape: Shape, store: Path) -> float:
    """Returns the builder's peak memory. It works on tmpfs, to spare a sync for each record."""
    roomy = TMPFS.is_dir() and shutil.disk_usage(TMPFS).free > 8 << 30
    with tempfile.TemporaryDirectory(dir=TMPFS if roomy else bench.scratch) as name:
        with bench.open(Path(name, "store")) as cairn:
            cairn.ask("fill", **asdict(shape))
            peak = float(cairn.ask("peak_bytes"))
            require(cairn.ask("count_namespaces") == shape.namespaces, "every namespace is made")
            usage = cairn.ask("usage", namespace="n0")
            require(usage == {"files": shape.files, "records": shape.records}, f"{usage}: {shape}")
        shutil.move(Path(name, "store"), store)
    os.sync()
    return peak


def kept(bench: Bench, shape: Shape) -> tuple[Path, float]:
    """A store of that shape, built unless an earlier run left one, and its builder's memory."""
    home = bench.work / "stores" / f"{shape.namespaces}-{shape.files}-{shape.records}"
    store, peak = home / "store", home / "peak.json"
    if not peak.exists() or ((bench.fresh or bench.quick) and home not in bench.built):
        bench.built.add(home)
        print(f"building {shape}", file=sys.stderr)
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        peak.write_text(json.dumps(build(bench, shape, store)))
    return store, json.loads(peak.read_text())


def memory(work: str, peak: float) -> Row:
    return Row.of(work, {"cairn": [peak], "limit": [MEMORY_LIMIT]}, "limit", 1, "bytes")


def scale(bench: Bench, kind: str) -> Iterator[Row]:
    count, large, small = shapes(kind, bench.quick)
    name, rounds = f"{count:,} {kind}", bench.rounds(21)
    large_store, builder_peak = kept(bench, large)
    small_store = bench.new_path()
    build(bench, small, small_store)
    stores = {"cairn": large_store, "small store": small_store}
    items = {"cairn": large.sample(rounds * BATCH), "small store": small.sample(rounds * BATCH)}

    def beside(item: Item) -> Item:
        """A file that does not exist yet, in the same directory."""
        return {**item, "path": f"{item['path']}.{bench.unique()}", "text": bench.piece()}

    def forks_after_writes(cairn: Driver, batch: list[Item], files: list[Item]) -> list[float]:
        """In a fork of its own, which leaves the kept store's files as they are."""
        own = bench.unique()
        cairn.each("fork", [{**batch[0], "text": own}])
        cairn.each("write", ({**beside(item), "namespace": own} for item in files[:UNSAVED]))
        return cairn.each("fork", [{**batch[0], "namespace": own, "text": bench.unique()}])

    def in_library(cairn: Driver, step: str, batch: list[Item], files: list[Item]) -> list[float]:
        if step == "fork":
            return cairn.each(step, ({**item, "text": bench.unique()} for item in batch))
        if step == "fork after scattered writes":
            return forks_after_writes(cairn, batch, files)
        if step not in ("write", "undo"):
            return cairn.each("read", batch)
        # Undoing each write leaves the kept store with the files that it had.
        times = []
        for item in map(beside, batch):
            taken = {each: cairn.each(each, [item]) for each in ("write", "read", "undo")}
            times += taken[step]
        return times

    def in_cli(side: str, command: str, number: int) -> list[float]:
        item = items[side][number] if command == "cat" else beside(items[side][number])

        def call(*arguments: str, stdin: str = "") -> tuple[float, str]:
            return bench.cli(stores[side], "--ns", item["namespace"], *arguments, stdin=stdin)

        if command == "cat":
            seconds, text = call("cat", item["path"])
        else:
            seconds = call("write", item["path"], stdin=item["text"])[0]
            text = call("cat", item["path"])[1]
            call("undo")
        require(text == item["text"], f"the CLI reads {item['path']}")
        return [seconds]

    with bench.open(large_store) as in_large, bench.open(small_store) as in_small:
        drivers = {"cairn": in_large, "small store": in_small}

        def compare_library(step: str) -> Row:
            def turn(side: str, number: int) -> list[float]:
                batch = items[side][number * BATCH :][:BATCH]
                return in_library(drivers[side], step, batch, items[side])

            samples = interleave(rounds, {side: partial(turn, side) for side in stores})
            return Row.of(f"{name}: {step}", samples, "small store", 1 / 2)

        yield from map(compare_library, ["first read", "cached read", "write", "undo", "fork"])
        if kind == "files":
            yield compare_library("fork after scattered writes")
        peak = in_large.ask("peak_bytes")
    for command in ("cat", "write"):
        samples = interleave(rounds, {side: partial(in_cli, side, command) for side in stores})
        yield Row.of(f"{name}: CLI {command}", samples, "small store", 1 / 5)
    yield memory(f"{name}: peak memory in use", peak)
    yield memory(f"{name}: peak memory while building", builder_peak)


def rebuild(bench: Bench) -> Iterator[Row]:
    count, shape, _ = shapes("records", bench.quick)
    store = bench.copy(kept(bench, shape)[0])
    with bench.open(store) as cairn:
        usage = cairn.ask("usage", namespace="n0")
    times, peaks = [], []
    for _round in range(bench.rounds(3)):
        # The worst that a power cut leaves: a torn marker, and nothing of the index.
        os.truncate(store / "index.state", 1)
        shutil.rmtree(store / "index")
        with bench.open(store) as cairn:
            times.append(cairn.seconds_to_open * 1_000_000 / usage["records"])
            require(cairn.ask("usage", namespace="n0") == usage, "every record is back")
            cairn.each("read", shape.sample(SMALL))
            peaks.append(cairn.ask("peak_bytes"))
    yield Row.of("Reopen after a power cut, for each million records", {"cairn": times})
    yield memory(f"{count:,} records: peak memory while reopening", max(peaks))
