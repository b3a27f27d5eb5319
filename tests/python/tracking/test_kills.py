"""A kill at each call that changes something, in a save, an undo and a checkout."""

import itertools

import pytest

from .project import KILL_POINTS

CHANGE = "mv src/lib moved; sed -i s/one/1/ a.txt; rm .env src/main.py; mkdir -m 700 src/main.py"


def each_kill(attempt):
    """Calls `attempt(call, number)` with higher numbers until it survives. Counts the kills."""
    return sum(
        next(number for number in itertools.count(1) if not attempt(call, number)) - 1
        for call in KILL_POINTS
    )


def test_the_next_command_finishes_a_killed_undo(project):
    before = project.real()
    project.sh(CHANGE)
    after = project.real()
    project.run("save")

    def attempt(call, number):
        was_killed = project.killed(call, number, "undo")
        steps = project.steps()
        assert [step["op"] for step in steps].count("save") == 2, (call, number)
        if steps[-1]["op"] == "undo":
            assert project.real() == before, (call, number)
            project.run("redo")
        assert project.real() == after, (call, number)
        return was_killed

    assert each_kill(attempt) > 10


def test_an_edit_after_a_killed_save_is_no_conflict(project):
    def attempt(call, number):
        project.create({"a.txt": f"first {call} {number}"})
        was_killed = project.killed(call, number, "save")
        expected = project.create({"a.txt": f"second {call} {number}"}).real()
        assert project.saved() == project.real() == expected, (call, number)
        return was_killed

    assert each_kill(attempt) > 3


@pytest.mark.parametrize("call", ["renameat", "mkdirat"])
def test_a_killed_checkout_is_finished_and_not_saved_as_deletions(project, call):
    for number in itertools.count(1):
        name = f"try{number}"
        project.run("fork", name)
        command = ["--ns", name, "checkout", f"../{name}"]
        was_killed = project.killed(call, number, *command)
        project.run(*command)
        other = project.at(project.scratch / name)
        assert (other.real(), len(other.steps())) == (project.real(), 1)
        if not was_killed:
            break
    assert number > 2
