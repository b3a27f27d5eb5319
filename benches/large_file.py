#!/usr/bin/env python3
"""Moves one large file in and out of a store, and fails if a command passes 128 MiB resident.

The file is random, so nothing compresses or deduplicates. It needs three times its size in TMPDIR.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MIB = 1 << 20
LIMIT = 128 * MIB


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def measure(cairn: Path, store: Path, args: list[str], stdin: Path, stdout: Path) -> int:
    """Runs one command, and returns its peak resident memory in bytes."""
    start = time.monotonic()
    with stdin.open("rb") as source, stdout.open("wb") as sink:
        process = subprocess.Popen([cairn, "--store", store, *args], stdin=source, stdout=sink)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"cairn {args[0]} exited with {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{args[0]:<7}{time.monotonic() - start:7.1f} s{peak / MIB:7.1f} MiB resident")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cairn", type=Path, help="the release binary")
    parser.add_argument("--mib", type=int, default=2048, help="the file's size (default: 2048)")
    options = parser.parse_args()
    cairn, nothing, peaks = options.cairn.resolve(), Path(os.devnull), []

    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "source"), Path(name, "out")
        source.mkdir()
        out.mkdir()
        original, copy = source / "large", out / "large"
        with original.open("wb") as file:
            for _ in range(options.mib):
                file.write(os.urandom(MIB))
        expected = digest(original)

        for way_in, way_out, stdout in [
            (["write", "/large"], ["cat", "/large"], copy),
            (["import", str(source)], ["export", str(out)], nothing),
        ]:
            with tempfile.TemporaryDirectory() as parent:
                store = Path(parent, "store")
                peaks.append(measure(cairn, store, way_in, original, nothing))
                peaks.append(measure(cairn, store, way_out, nothing, stdout))
            if digest(copy) != expected:
                sys.exit(f"cairn {way_out[0]} gave other bytes than went in")
            copy.unlink()

    if max(peaks) > LIMIT:
        sys.exit(f"a command passed {LIMIT // MIB} MiB resident")
    print(f"{options.mib} MiB came back unchanged both ways")


if __name__ == "__main__":
    main()
