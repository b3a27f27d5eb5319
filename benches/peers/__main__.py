"""Measures Cairn beside its peers. A missed target is reported; only unequal work fails the run."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import folders, forks, growth, library, scale, served, trees, upkeep
from .bench import LINUX, Bench
from .chart import chart
from .page import publish
from .programs import run
from .results import HEADINGS, Row, aligned, markdown

ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "write": library.write,
    "mcp": served.mcp,
    "read": library.read,
    "parallel": library.parallel,
    "track": lambda b: folders.track(b, "stdlib", b.stdlib),
    "track-large": lambda b: folders.track(b, "large tree", b.large),
    "import": lambda b: trees.import_tree(b, "stdlib", b.stdlib, b.rounds(5)),
    "import-large": lambda b: trees.import_tree(b, "large tree", b.large, b.import_rounds),
    "grep": lambda b: trees.grep(b, "stdlib", b.stdlib, is_large=False),
    "grep-large": lambda b: trees.grep(b, "large tree", b.large, is_large=True),
    "search": lambda b: trees.search(b, "stdlib", b.stdlib),
    "search-large": lambda b: trees.search(b, "large tree", b.large),
    "fork": forks.rows,
    "files": lambda b: scale.scale(b, "files"),
    "records": lambda b: scale.scale(b, "records"),
    "namespaces": lambda b: scale.scale(b, "namespaces"),
    "rebuild": scale.rebuild,
    "gc": upkeep.collect,
    "server-memory": upkeep.server,
    "growth": growth.rows,
}
NOTES = [
    "Figures are medians, with the quartiles in brackets. Sizes are blocks on disk.",
    "AgentFS is its Python package, not its Rust crate, so its times include Python's.",
    "git runs with core.fsync=all and gc.auto=0, so its objects are loose.",
    "A tracked folder is compared with the faster of jj and a shadow git repository.",
    "The MCP filesystem server does not sync. Every input is in the page cache.",
]


def absolute(path: str) -> Path:
    return Path(path).resolve()


def directory(path: str) -> Path:
    if not Path(path).is_dir():
        raise argparse.ArgumentTypeError(f"{path} is not a directory")
    return absolute(path)


def row_names(names: str) -> list[str]:
    if unknown := set(names.split(",")) - ROWS.keys():
        raise argparse.ArgumentTypeError(f"no row {min(unknown)!r}; choose from {', '.join(ROWS)}")
    return names.split(",")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benches/peers.sh", description=__doc__)
    add = parser.add_argument
    for program in ("--cairn", "--driver", "--server", "--jj"):
        add(program, type=absolute, required=True, help=argparse.SUPPRESS)
    add("--only", type=row_names, metavar="ROW,...", help=", ".join(ROWS))
    add("--quick", action="store_true", help="small sizes: the checks count, the times do not")
    add("--stdlib", type=directory, metavar="DIR", help="default: this Python's standard library")
    add("--large", type=directory, metavar="DIR", help=f"default: Debian's {LINUX}, downloaded")
    add(
        "--import-rounds", type=int, choices=range(1, 10), default=2, metavar="N", help="of --large"
    )
    add("--work", type=absolute, required=True, metavar="DIR", help="on the disk to measure")
    add("--fresh", action="store_true", help="build the large stores under --work again")
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--load", type=Path, metavar="FILE", help="show saved results, and measure nothing")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the ratios")
    add(
        "--publish",
        type=Path,
        metavar="PAGE.md",
        help="renew the page's tables, and its data and chart; with --only, just those rows",
    )
    add("--markdown", action="store_true", help="print the results as a Markdown table")
    return parser.parse_args()


def hardware(work: Path) -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "file_system": run("df", "--output=fstype", work)[1].split()[-1],
        "kernel": ".".join(platform.release().split(".")[:2]),
    }


def versions(bench: Bench) -> dict[str, str]:
    programs = {
        "cairn": bench.cairn,
        "git": Path("git"),
        "jj": bench.jj,
        "ripgrep": Path("rg"),
        "node": Path("node"),
    }
    return {
        **{name: run(path, "--version")[1].splitlines()[0] for name, path in programs.items()},
        **{name: importlib.metadata.version(name) for name in ("agentfs-sdk", "pyturso")},
        "server-filesystem": json.loads((bench.server / "package.json").read_text())["version"],
        "python": platform.python_version(),
    }


def command(options: argparse.Namespace) -> str:
    """The options that shape the results, without this machine's paths."""
    words = ["benches/peers.sh", f"--import-rounds {options.import_rounds}"]
    words += [f"--only {','.join(options.only)}"] if options.only else []
    words += [f"--{flag}" for flag in ("quick", "fresh") if getattr(options, flag)]
    words += [
        f"--{tree} {path.name}" for tree in ("stdlib", "large") if (path := getattr(options, tree))
    ]
    return " ".join(words)


def measure(options: argparse.Namespace) -> dict[str, Any]:
    """Prints each row as it is measured. A group that fails is named, and the others go on."""
    names = options.only or [name for name in ROWS if not (options.quick and "large" in name)]
    progress = sys.stderr if options.markdown else sys.stdout
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=options.work) as scratch:
        bench = Bench(
            cairn=options.cairn,
            driver=options.driver,
            server=options.server,
            jj=options.jj,
            work=options.work,
            scratch=Path(scratch),
            quick=options.quick,
            given_stdlib=options.stdlib,
            given_large=options.large,
            import_rounds=options.import_rounds,
            fresh=options.fresh,
        )
        print(*NOTES, "", aligned(HEADINGS), sep="\n", file=progress)
        rows, failed = [], {}
        for name in names:
            start = time.monotonic()
            try:
                for row in ROWS[name](bench):
                    print(aligned(row.cells()), file=progress, flush=True)
                    rows.append({"group": name, **asdict(row)})
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                failed[name] = str(error)
            print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return {
        "command": command(options),
        "hardware": hardware(options.work),
        "versions": versions(bench),
        "inputs": bench.inputs,
        "patterns": {"rare": trees.RARE_WORD, "broad": trees.BROAD_PATTERN},
        "notes": NOTES,
        "failed": failed,
        "rows": rows,
    }


def main() -> None:
    options = parse()
    results = json.loads(options.load.read_text()) if options.load else measure(options)
    rows = [Row.load(fields) for fields in results["rows"]]
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    if options.chart:
        options.chart.write_text(chart(rows))
    if options.publish:
        publish(options.publish, results, is_partial=bool(options.only))
    if options.markdown:
        print(markdown(rows))
    elif options.load:
        print(aligned(HEADINGS), *(aligned(row.cells()) for row in rows), sep="\n")
    if failed := results.get("failed"):
        sys.exit("\n".join(f"{name}: {error}" for name, error in failed.items()))


main()
