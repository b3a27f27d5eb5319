"""Waiting for events, since no test may depend on timing."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from support import TIMEOUT


def eventually(probe):
    """Gives the first true value that `probe` returns."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def race(count, action):
    """Gives the results of `action(0)`, `action(1)` and so on, all started at once."""
    barrier = Barrier(count)

    def run(number):
        barrier.wait()
        return action(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
