"""`cairn run`."""

import json
import shlex
import signal
import subprocess

from support import TIMEOUT
from support.waiting import eventually

from .agents import Claude
from .conftest import LINES


def test_a_run_is_one_turn_between_hand_edits(project):
    project.edit("one", "ONE")
    script = "cat > made.txt; rm -r docs .env; echo said; exit 7"
    assert project.run("run", "--", "sh", "-c", script, stdin=b"typed", status=7) == b"said\n"
    assert project.read("made.txt") == "typed"
    project.edit("seven", "SEVEN")
    [turn] = project.json("log", "--turns")
    assert turn["actor"].startswith("sh:")
    assert shlex.split(turn["prompt"]) == ["sh", "-c", script]
    project.run("revert", "--of-turn", "last")
    assert project.read("notes.txt") == LINES.replace("one", "ONE").replace("seven", "SEVEN")
    assert [project.read(n) for n in ("made.txt", "docs/a.md", ".env")] == [None, "a\n", "KEY=1\n"]


def test_it_saves_when_writes_pause_and_after_a_signal(project):
    script = "trap 'echo 2 > made.txt; exit 3' TERM; echo 1 > made.txt; echo ready; read line"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with project.start("run", "--", "sh", "-c", script, **pipes) as running:
        assert running.stdout.readline() == b"ready\n"
        eventually(lambda: not project.json("status")["changes"])
        running.send_signal(signal.SIGTERM)
        assert running.wait(TIMEOUT) == 3
    assert project.json("status")["changes"] == []
    project.run("undo")
    assert project.read("made.txt") == "1\n"


def test_it_takes_a_name_a_turn_and_a_prompt(project):
    labels = ["--actor", "bot", "--turn", "mine", "--message", "Why"]
    done = project.json(*labels, "run", "--", "sh", "-c", "echo noise; touch made.txt")
    assert done["exit_code"] == 0
    assert [done["turn"][key] for key in ("actor", "turn", "prompt")] == ["bot", "mine", "Why"]


def test_hooks_inside_a_run_leave_the_work_to_it(project):
    agent = Claude(project)
    event = shlex.quote(agent.payload("PreToolUse", tool_name="Bash").decode())
    project.run("run", "--", "sh", "-c", f"echo {event} | {agent.command('Stop')}; touch made.txt")
    assert project.author("made.txt").startswith("sh:")


def test_it_says_why_it_cannot_start(project, monkeypatch):
    said = project.run("--json", "run", "--", "./absent", status=127)
    assert json.loads(said)["exit_code"] == 127
    project.write("mine.txt", "1")
    assert project.author("mine.txt") == "outside"
    monkeypatch.chdir(project.home)
    assert "cairn track" in project.refusal("run", "--", "touch", "made.txt")
    assert not (project.home / "made.txt").exists()
