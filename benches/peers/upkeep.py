"""Collection beside a writer, the memory of jobs over a whole store, and a server's memory."""

import asyncio
import json
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import load

from .bench import Bench
from .programs import ENVIRONMENT, Driver, Item, run
from .results import Row, require

NAMESPACES = 16
JOB_MEMORY_LIMIT = 512 << 20
SERVER_MEMORY_LIMIT = 384 << 20
BATCH = 20


@dataclass(frozen=True)
class Store:
    """A directory, or a URL."""

    cairn: Path
    driver: Path
    place: Path | str

    def start(self, *arguments: str | Path) -> "subprocess.Popen[bytes]":
        command = [self.cairn, "--store", self.place, "--json", *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT)

    def fill(self, files: int) -> None:
        """The namespaces are filled side by side, so each pack holds parts of them all."""
        each = files // NAMESPACES
        with Driver(self.driver, self.place) as store:
            store.ask("fill", namespaces=NAMESPACES, files=each, records=max(each // 250, 1))

    def delete_half(self) -> None:
        for number in range(0, NAMESPACES, 2):
            run(self.cairn, "--store", self.place, "namespace", "delete", f"n{number}", "--yes")

    def peak_bytes(self, *arguments: str | Path) -> float:
        with self.start(*arguments) as job:
            assert job.stdout
            job.stdout.read()
            _, status, usage = os.wait4(job.pid, 0)
            job.returncode = os.waitstatus_to_exitcode(status)
        require(job.returncode == 0, f"{arguments} succeeds")
        return usage.ru_maxrss << 10


def p99(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=100, method="inclusive")[98]


def jobs(
    store: Store, kind: str, files: int, piece: Callable[[], str], copy: Path
) -> Iterator[Row]:
    store.fill(files)
    for job in (["verify"], ["backup", str(copy)], ["gc"]):
        samples = {"cairn": [store.peak_bytes(*job)], "limit": [float(JOB_MEMORY_LIMIT)]}
        work = f"{job[0]} of {files:,} files, {kind}: peak memory"
        yield Row.of(work, samples, "limit", 1, "bytes")

    store.delete_half()
    with Driver(store.driver, store.place) as writer:
        written: list[Item] = []

        def write() -> list[float]:
            numbers = range(len(written), len(written) + BATCH)
            written.extend(Item(namespace="writer", path=f"/{n}", text=piece()) for n in numbers)
            return writer.each("write", written[-BATCH:])

        alone = [seconds for _ in range(min(files // 200, 200)) for seconds in write()]
        with store.start("gc") as collector:
            beside = write()
            while collector.poll() is None:
                beside += write()
            printed = collector.communicate()[0]
        require(collector.returncode == 0, "gc succeeds")
        require(json.loads(printed)["blobs_removed"] >= files // 2, "gc removes the deleted half")
        writer.each("read", written)
    run(store.cairn, "--store", store.place, "verify")
    samples = {"cairn": [p99(beside)], "without gc": [p99(alone)]}
    yield Row.of(
        f"A write's p99 during gc of {files:,} files, {kind}", samples, "without gc", 1 / 3
    )


def collect(bench: Bench) -> Iterator[Row]:
    store = Store(bench.cairn, bench.driver, bench.new_path())
    files = 1600 if bench.quick else 200_000
    yield from jobs(store, "directory", files, bench.piece, bench.new_path())


def server(bench: Bench) -> Iterator[Row]:
    clients, namespaces, requests = (8, 10, 400) if bench.quick else (200, 1000, 1_000_000)
    cairn = [str(bench.cairn), "--store", str(bench.new_path())]
    sizes = asyncio.run(load.steady(cairn, clients, namespaces, requests))
    half = len(sizes) // 2
    samples: dict[str, list[float]] = {
        "cairn": [max(sizes)],
        "limit": [SERVER_MEMORY_LIMIT],
        "its first half": [max(sizes[:half])],
    }
    work = f"A server's memory over {requests:,} requests"
    yield Row.of(work, samples, "limit", 1, "bytes")
    yield Row.of(work, samples, "its first half", 1 / 1.1, "bytes")
