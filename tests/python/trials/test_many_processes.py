"""Servers edit one file while the store's owner is killed again and again."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.cairn import Cairn
from support.mcp_process import Ended, McpProcess

PROCESSES = 8
PATH = "/shared.txt"
MOST_EDITS_BETWEEN_KILLS = 60


class Editor:
    """Adds its lines in order, and starts a new server whenever its own is killed."""

    def __init__(self, cairn, name, edits):
        self.cairn, self.lines = cairn, [f"<{name}.{n}>" for n in range(edits)]
        self.done, self.process, self.killed = 0, None, set()

    def work(self, stop):
        while self.done < len(self.lines) and not stop.is_set():
            with McpProcess(self.cairn) as server:
                self.process = server.process
                try:
                    self._edit(server, stop)
                except Ended:
                    assert server.process in self.killed, "a server ended by itself"
                assert server.close() in (0, -signal.SIGKILL)

    def _edit(self, server, stop):
        server.greet()
        # The edit in flight at a kill may have landed. No other call is ever repeated.
        found = server.call("grepWorkspace", {"query": self.lines[self.done]})
        self.done += bool(json.loads(found)["result"]["matches"])
        while self.done < len(self.lines) and not stop.is_set():
            edit = {"path": PATH, "find": "$", "replace": f"{self.lines[self.done]}\n$"}
            server.call("editWorkspaceFile", edit)
            self.done += 1

    def kill_if(self, pid):
        process = self.process
        if not process or process.pid != pid or process in self.killed:
            return False
        self.killed.add(process)
        process.kill()
        return True


def test_no_edit_is_lost_or_repeated(binary, tmp_path, rng, pytestconfig, report):
    cairn, stop = Cairn(binary, tmp_path), threading.Event()
    cairn.run("write", PATH, stdin=b"$")
    editors = [Editor(cairn, name, pytestconfig.option.edits) for name in range(PROCESSES)]
    kills, next_kill, started = 0, 1, time.monotonic()
    with ThreadPoolExecutor(PROCESSES) as pool:
        jobs = [pool.submit(editor.work, stop) for editor in editors]
        try:
            while not all(job.done() and job.result() is None for job in jobs):
                time.sleep(rng.uniform(0, 0.004))
                done = sum(editor.done for editor in editors)
                owner = int((cairn.store / "lock").read_text())
                if done >= next_kill and any(editor.kill_if(owner) for editor in editors):
                    kills += 1
                    # Some kills follow at once, and so strike the takeover.
                    next_kill = done + max(0, rng.randrange(-10, MOST_EDITS_BETWEEN_KILLS))
        finally:
            stop.set()
    seconds = time.monotonic() - started

    *lines, end = cairn.run("cat", PATH).decode().split("\n")
    total = PROCESSES * pytestconfig.option.edits
    assert (len(lines), end, len(cairn.turns())) == (total, "$", total + 1)
    for name, editor in enumerate(editors):
        assert [line for line in lines if line.startswith(f"<{name}.")] == editor.lines
    assert kills >= max(1, total // (4 * MOST_EDITS_BETWEEN_KILLS)), "too few kills to tell"
    report(
        f"{PROCESSES} processes: all {total} edits there once and no call refused, "
        f"with {kills} owners killed, in {seconds:.0f} s"
    )
