"""Writes and reads through the library."""

import asyncio
import time
from collections.abc import Iterator

from agentfs_sdk import AgentFS, AgentFSOptions  # type: ignore[import-untyped]

from .bench import Bench
from .programs import Item
from .results import Row, interleave, require

BATCH = 20
TASKS = 64
SQLITE_FULL_SYNC = 2


def pieces(bench: Bench, count: int, namespace: str = "default") -> list[Item]:
    return [
        Item(namespace=namespace, path=f"/notes/{bench.unique()}.py", text=bench.piece())
        for _ in range(count)
    ]


def write(bench: Bench) -> Iterator[Row]:
    rounds = bench.rounds(15)
    new = [pieces(bench, BATCH) for _ in range(rounds)]
    changed: list[list[Item]] = [[{**item, "text": bench.piece()} for item in b] for b in new]
    with asyncio.Runner() as loop, bench.open(bench.new_path()) as cairn:
        agent = loop.run(AgentFS.open(AgentFSOptions(path=str(bench.new_path()))))

        async def sync_mode() -> int:
            cursor = await agent.get_database().execute("PRAGMA synchronous")
            return int((await cursor.fetchall())[0][0])

        async def agent_write(item: Item) -> float:
            start = time.perf_counter()
            await agent.fs.write_file(item["path"], item["text"])
            return time.perf_counter() - start

        def compare(work: str, batches: list[list[Item]]) -> Iterator[Row]:
            log = bench.new_path()
            sides = {
                "cairn": lambda n: cairn.each("write", batches[n]),
                "append and fdatasync": lambda n: cairn.ask(
                    "floor", file=str(log), items=batches[n]
                ),
                "AgentFS": lambda n: [loop.run(agent_write(item)) for item in batches[n]],
            }
            samples = interleave(rounds, sides)
            items = [item for batch in batches for item in batch]
            texts = [item["text"] for item in items]
            cairn.each("read", items)
            require(log.read_text() == "".join(texts), "the floor holds every piece")
            held = [loop.run(agent.fs.read_file(item["path"])) for item in items]
            require(held == texts, "AgentFS holds every piece")
            yield Row.of(work, samples, "append and fdatasync", 1 / 1.5)
            yield Row.of(work, samples, "AgentFS", 5)

        try:
            require(loop.run(sync_mode()) == SQLITE_FULL_SYNC, "AgentFS syncs each commit")
            yield from compare("Write a 4 KiB file, library", new)
            yield from compare("Overwrite 4 KiB, library", changed)
        finally:
            loop.run(agent.close())


def read(bench: Bench) -> Iterator[Row]:
    items, folder = pieces(bench, 200), bench.new_path()
    (folder / "notes").mkdir(parents=True)
    on_host: list[Item] = [{**item, "path": f"{folder}{item['path']}"} for item in items]
    for item in items:
        (folder / item["path"][1:]).write_text(item["text"])
    with bench.open(bench.new_path()) as cairn:
        cairn.each("write", items)
        sides = {
            "cairn": lambda _: cairn.each("read", items),
            "std::fs::read": lambda _: cairn.each("host_read", on_host),
        }
        interleave(1, sides)
        samples = interleave(bench.rounds(21), sides)
    yield Row.of("Read 4 KiB, cached, library", samples, "std::fs::read", 1)


def parallel(bench: Bench) -> Iterator[Row]:
    with bench.open(bench.new_path()) as cairn:

        def together(tasks: int, each: int) -> list[float]:
            lists = [pieces(bench, each, f"task-{n}-of-{tasks}") for n in range(tasks)]
            seconds = cairn.ask("together", tasks=lists)
            cairn.each("read", (item for items in lists for item in items))
            return [seconds / (tasks * each)]

        sides = {
            "cairn": lambda _: together(TASKS, 16),
            "one writer": lambda _: together(1, TASKS * 16),
        }
        samples = interleave(bench.rounds(7), sides)
    yield Row.of(f"{TASKS} tasks in {TASKS} namespaces, for each write", samples, "one writer", 5)
