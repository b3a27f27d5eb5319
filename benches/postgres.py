#!/usr/bin/env python3
"""Writes through the library to PostgreSQL, beside `pgbench` inserting rows of the same text.

Each of Cairn's writers adds files to a namespace of its own. Every text starts with a number of its
own, so none is deduplicated. Neither side's time includes connecting. The database is the one that
CAIRN_TEST_POSTGRES names: see .ci/services.sh.
"""

import argparse
import os
import re
import statistics
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from peers import upkeep
from peers.programs import Driver, Item, run
from peers.results import interleave, markdown, require

TEXT_BYTES = 4096
SERIAL_DIGITS = 10
FIRST_SERIAL = 10 ** (SERIAL_DIGITS - 1)
TEXT = Path(argparse.__file__).read_text("ascii", "ignore")[: TEXT_BYTES - SERIAL_DIGITS]
WRITES_IN_A_ROUND = {1: 1024, 16: 4096, 64: 4096}
"""By the number of writers."""
FEWEST_CONNECTIONS = 2
TARGET_RATIO = 0.5


@dataclass(frozen=True)
class Database:
    url: str
    driver: Path

    def sql(self, statement: str) -> str:
        return run("psql", "-XAtq", "-c", statement, self.url)[1].strip()

    @contextmanager
    def schema(self) -> Iterator[str]:
        name = f"bench_{uuid.uuid4().hex[:12]}"
        try:
            yield name
        finally:
            self.sql(f"DROP SCHEMA IF EXISTS {name} CASCADE")

    def open(self, schema: str, connections: int = 16) -> Driver:
        return Driver(self.driver, f"{self.url}&schema={schema}&connections={connections}")

    def size(self, schema: str) -> int:
        """Tables with their indexes, as the writes left them."""
        tables = f"pg_class WHERE relnamespace = '{schema}'::regnamespace AND relkind = 'r'"
        return int(self.sql(f"SELECT sum(pg_total_relation_size(oid)) FROM {tables}"))


def cairn_rate(store: Driver, writers: int, each: int, label: int) -> float:
    def item(writer: int, number: int) -> Item:
        serial = FIRST_SERIAL + (label * writers + writer) * each + number
        return Item(namespace=f"w{writer}", path=f"/{label}/{number}.py", text=f"{serial}{TEXT}")

    tasks = [[item(writer, number) for number in range(each)] for writer in range(writers)]
    return writers * each / float(store.ask("together", tasks=tasks))


def pgbench_rate(url: str, table: str, writers: int, each: int) -> float:
    script = f"""\\set serial random({FIRST_SERIAL}, {10 * FIRST_SERIAL - 1})
        INSERT INTO {table} (body) VALUES (CAST(:serial AS text) || CAST(:body AS text));"""
    threads = min(writers, os.cpu_count() or 1)
    load = f"--client={writers}", f"--jobs={threads}", f"--transactions={each}"
    options = "--no-vacuum", "--protocol=prepared", "--file=-", f"--define=body={TEXT}"
    printed = run("pgbench", *load, *options, url, stdin=script)[1]
    return float(re.findall(r"tps = ([\d.]+) \(without initial connection", printed)[0])


def compare(database: Database, writers: int, rounds: int) -> float:
    """Prints a row of the table, and gives its ratio."""
    each = WRITES_IN_A_ROUND[writers] // writers
    with database.schema() as ours, database.schema() as theirs:
        table = f"{theirs}.files"
        database.sql(f"CREATE SCHEMA {theirs}")
        database.sql(f"CREATE TABLE {table} (id bigserial PRIMARY KEY, body text NOT NULL)")
        with database.open(ours, max(writers, FEWEST_CONNECTIONS)) as store:
            # A round of each is not counted; it opens Cairn's connections.
            cairn_rate(store, writers, each, rounds)
            pgbench_rate(database.url, table, writers, each)
            rates = interleave(
                rounds,
                {
                    "cairn": lambda number: [cairn_rate(store, writers, each, number)],
                    "pgbench": lambda _: [pgbench_rate(database.url, table, writers, each)],
                },
            )
            written = each * (rounds + 1)
            for writer in range(writers):
                usage = store.ask("usage", namespace=f"w{writer}")
                require(usage == {"files": written, "records": written}, "Cairn has every write")
        total = written * writers
        rows = database.sql(f"SELECT count(*) FROM {table} WHERE octet_length(body) = {TEXT_BYTES}")
        require(int(rows) == total, "pgbench has every row")
        sizes = " / ".join(f"{database.size(schema) / total:,.0f}" for schema in (ours, theirs))
    ratio = statistics.median(rates["cairn"]) / statistics.median(rates["pgbench"])
    cells = [
        f"{statistics.median(r):,.0f} ({min(r):,.0f} to {max(r):,.0f})" for r in rates.values()
    ]
    print(f"| {writers} | {' | '.join(cells)} | {ratio:.2f} | {sizes} |", flush=True)
    return ratio


def filled_size(database: Database, namespaces: int, files: int, records: int) -> int:
    with database.schema() as schema:
        with database.open(schema) as store:
            store.ask("fill", namespaces=namespaces, files=files, records=records)
            require(store.ask("count_namespaces") == namespaces, "every namespace is there")
            usage = store.ask("usage", namespace=f"n{namespaces - 1}")
            require(usage == {"files": files, "records": records}, "every record is there")
        return database.size(schema)


def report_space(database: Database) -> None:
    """Files of one line, so that the figures are the store's own overhead."""
    empty = filled_size(database, 1, 1, 1)
    per_namespace = (filled_size(database, 2001, 1, 1) - empty) / 2000
    per_record = (filled_size(database, 64, 20, 65) - empty - 63 * per_namespace) / (64 * 64)
    print(f"\n{per_namespace:,.0f} bytes for a namespace with one record and a one-line file")
    print(f"{per_record:,.0f} bytes for each further record, which writes one of 20 such files")


def report_upkeep(database: Database, cairn: Path, files: int) -> None:
    with database.schema() as schema, tempfile.TemporaryDirectory() as scratch:
        store = upkeep.Store(cairn, database.driver, f"{database.url}&schema={schema}")

        def piece() -> str:
            return f"{uuid.uuid4().hex[:SERIAL_DIGITS]}{TEXT}"

        print(markdown(upkeep.jobs(store, "PostgreSQL", files, piece, Path(scratch, "copy"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path, help="the program that benches/driver.rs builds")
    parser.add_argument("--sslmode", choices=["disable", "require"], default="require")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--upkeep", type=Path, metavar="CAIRN", help="measure this binary's gc, verify and backup"
    )
    parser.add_argument("--files", type=int, default=200_000, help="in the store for --upkeep")
    args = parser.parse_args()
    url = os.environ.get("CAIRN_TEST_POSTGRES")
    if not url:
        parser.error('run: .ci/services.sh start && eval "$(.ci/services.sh env)"')
    database = Database(f"{url}?sslmode={args.sslmode}", args.driver.resolve())
    for setting in ("fsync", "synchronous_commit"):
        require(database.sql(f"SHOW {setting}") == "on", f"{setting} is on")

    if args.upkeep:
        report_upkeep(database, args.upkeep.resolve(), args.files)
        return
    print(f"Writes of {TEXT_BYTES} bytes a second: the median and range of {args.rounds} rounds.")
    print(f"PostgreSQL {database.sql('SHOW server_version')}, sslmode={args.sslmode}.\n")
    print("| Writers | Cairn | pgbench | Ratio | Bytes stored for each, Cairn / pgbench |")
    print("| --- | --- | --- | --- | --- |")
    ratios = [compare(database, writers, args.rounds) for writers in WRITES_IN_A_ROUND]
    report_space(database)
    require(min(ratios) >= TARGET_RATIO, f"each ratio is at least {TARGET_RATIO}")


if __name__ == "__main__":
    main()
