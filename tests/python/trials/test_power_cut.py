"""A power cut loses no acknowledged step and leaves none half done.

The store is on a loop device, whose image is on a second file system. Freezing that one stops the
device between two writes, so a copy of the image holds what had reached it at one instant, and
nothing that was only in the page cache.
"""

import contextlib
import os

import pytest

from support.cairn import Cairn
from support.mounts import frozen, loop_mounted, make_ext4, run

from .workload import AIMS, LostWrite, Workload, listed

NO_SYNC = "int fsync(int fd) { return 0; }\nint fdatasync(int fd) { return 0; }\n"
CUTS_PER_STORE = 15


class Machine:
    def __init__(self, outer, home):
        self.outer, self.point = outer, home / "disk"
        self.image, self.survivor = outer / "disk.img", home / "survivor.img"

    def new_disk(self):
        make_ext4(self.survivor, 192)

    @contextlib.contextmanager
    def booted(self):
        """Mounts what the last cut left."""
        run("cp", "--sparse=always", self.survivor, self.image)
        with loop_mounted(self.point, self.image):
            yield

    def cut(self, process):
        try:
            with frozen(self.outer):
                # Nothing is acknowledged once the copy has begun.
                process.kill()
                before = self.image.stat().st_mtime_ns
                run("cp", "--sparse=always", self.image, self.survivor)
                assert self.image.stat().st_mtime_ns == before, "the image changed while frozen"
        finally:
            process.kill()


@pytest.fixture
def machine(root, tmp_path):
    image = make_ext4(tmp_path / "outer.img", 256)
    with loop_mounted(tmp_path / "outer", image) as outer:
        yield Machine(outer, tmp_path)
    image.unlink()


def cut_once(machine, work, aim):
    with machine.booted():
        work.round(aim)
    with machine.booted():
        work.check()


def test_power_cuts(binary, machine, scratch, rng, pytestconfig, report):
    store, cuts = machine.point / "store", pytestconfig.option.cuts
    work = Workload(Cairn(binary, scratch, store), scratch, rng, machine.cut)
    for number in range(cuts):
        if number % CUTS_PER_STORE == 0:
            machine.new_disk()
            work.use_store(store)
        cut_once(machine, work, AIMS[number % len(AIMS)])
    assert work.counts["acknowledged"] > 0
    report(f"power cut: none lost in {cuts} cuts")
    report(f"  steps: {listed(work.counts)}")


def test_a_cut_loses_writes_when_syncs_do_nothing(binary, machine, tmp_path, scratch, rng, report):
    source, shim = tmp_path / "no_sync.c", tmp_path / "no_sync.so"
    source.write_text(NO_SYNC)
    run("cc", "-shared", "-fPIC", "-o", shim, source)
    work = Workload(Cairn(binary, machine.point), scratch, rng, machine.cut)
    machine.new_disk()
    cut_once(machine, work, "calls")

    work.cairn.env = {**os.environ, "LD_PRELOAD": str(shim)}
    with pytest.raises(LostWrite) as loss:
        cut_once(machine, work, "calls")
    report(f"power cut, control with syncs disabled: {loss.value}")
