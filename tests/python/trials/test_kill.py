"""`kill -9` at any moment loses no acknowledged step and leaves none half done."""

import shutil
from collections import Counter
from subprocess import Popen

from support.cairn import Cairn

from .workload import AIMS, Workload, listed

ROUNDS_PER_STORE = 25


def test_kills(binary, tmp_path, scratch, rng, pytestconfig, report):
    store = tmp_path / "store"
    work = Workload(Cairn(binary, tmp_path, store), scratch, rng, Popen.kill)
    kills, rounds = Counter(), 0
    while kills.total() < pytestconfig.option.kills:
        aim = rng.choice(AIMS)
        kills[aim] += work.round(aim)
        work.check()
        rounds += 1
        if rounds % ROUNDS_PER_STORE == 0:
            shutil.rmtree(store)
            work.use_store(store)
    assert work.counts["acknowledged"] > 0
    report(f"kill -9: none lost in {kills.total()} kills ({listed(kills)})")
    report(f"  steps: {listed(work.counts)}")
