"""What undo, revert and restore keep in a tracked folder."""

import subprocess

import pytest

from .agents import Claude
from .conftest import LINES

GIT = "git -c user.name=test -c user.email=test@localhost"


@pytest.fixture
def agent(project):
    agent = Claude(project)
    agent.prompt()
    return agent


def git(project, *commands):
    for command in commands:
        subprocess.run(f"{GIT} {command}", shell=True, env=project.env, check=True)


def test_undo_walks_back_around_hand_edits_and_stops_at_the_first_save(project, agent):
    agent.shell("sed -i s/three/THREE/ notes.txt")
    project.edit("one", "ONE")
    agent.shell("sed -i s/five/FIVE/ notes.txt; rm -r docs")
    project.edit("seven", "SEVEN")
    mine = LINES.replace("one", "ONE").replace("seven", "SEVEN")

    said = project.text("undo")
    assert f"by {agent.actor}  in turn t1  $ sed -i s/five/" in said
    assert "(made outside any agent): /notes.txt" in said
    assert project.read("notes.txt") == mine.replace("three", "THREE")
    assert project.read("docs/a.md") == "a\n"
    assert project.json("undo")["paths"] == ["/notes.txt"]
    assert project.read("notes.txt") == mine
    assert "first save" in project.refusal("undo")
    assert project.json("log", "--turns")[0]["taken_back_by"]["partly"] is False

    project.run("redo")
    project.run("redo")
    assert project.read("notes.txt") == mine.replace("three", "THREE").replace("five", "FIVE")
    assert project.read("docs/a.md") is None
    project.run("undo")
    project.run("undo")
    assert project.read("notes.txt") == mine
    project.run("undo", "notes.txt")
    assert project.read("notes.txt") == LINES.replace("one", "ONE")


def test_a_hand_edit_on_the_same_lines_stops_an_undo(project, agent):
    agent.shell("sed -i s/three/THREE/ notes.txt; touch other.txt")
    project.edit("THREE", "mine")
    assert "--on-conflict markers" in project.refusal("undo")
    assert (project.read("notes.txt"), project.read("other.txt")) == (
        LINES.replace("three", "mine"),
        "",
    )


def test_undo_takes_back_a_revert_and_an_explicit_save(project, agent):
    project.write("saved.txt", "1")
    project.run("save")
    agent.write("made.txt", "2")
    project.run("revert", "--of-turn", "last")
    for expected in [("1", "2"), ("1", None), (None, None)]:
        project.run("undo")
        assert (project.read("saved.txt"), project.read("made.txt")) == expected


@pytest.mark.parametrize("by_actor", [False, True])
def test_undo_passes_over_logs_but_not_over_other_ignored_files(project, agent, by_actor):
    agent.shell("echo KEY=2 > .env")
    agent.shell("echo ran > test.log")
    undone = project.json("undo", *(["--of-actor", agent.actor] if by_actor else []))
    assert undone["paths"] == ["/.env"]
    assert [(it["reason"], it["paths"]) for it in undone["left_alone"]] == [
        ("generated", ["/test.log"])
    ]
    assert (project.read(".env"), project.read("test.log")) == ("KEY=1\n", "ran\n")


def test_the_last_turn_is_the_last_that_changed_files(project, agent):
    agent.write("made.txt", "1\n")
    agent.prompt("What did you do?")
    agent.shell("echo ran > test.log")
    agent.prompt("Take it back")
    assert "+1" in project.text("show", "--of-turn", "last")
    assert "(revert of turn t1)" in project.text("revert", "--of-turn", "last")
    assert project.read("made.txt") is None


def test_a_rewind_keeps_hand_edits_on_request(project, agent):
    agent.shell("sed -i s/three/THREE/ notes.txt")
    project.edit("one", "ONE")
    agent.prompt()
    agent.shell("rm -r docs")
    project.run("rewind", "t1", "--keep-actor", "outside")
    assert project.read("notes.txt") == LINES.replace("one", "ONE")
    assert project.read("docs/a.md") == "a\n"
    project.run("rewind", "t1")
    assert project.read("notes.txt") == LINES


def test_nothing_takes_the_first_save_back_unless_forced(project, agent):
    for command in ["undo docs/a.md", "revert 1", "restore 0"]:
        assert "first save" in project.refusal(*command.split())
    project.run("revert", "--of-actor", "outside")
    assert project.read("docs/a.md") == "a\n"
    project.run("undo", "docs/a.md", "--force")
    assert project.read("docs/a.md") is None


def test_nothing_crosses_a_change_of_branch_unless_forced(project, agent):
    git(project, "init -qb main", "add .", "commit -qm start", "checkout -qb other")
    git(project, "rm -qr docs", "commit -qm other", "checkout -q main")
    agent.write("made.txt", "1")
    made = project.json("log")[0]["seq"]
    git(project, "checkout -q other")
    for command in ["undo", "revert --of-turn last", f"restore {made}", "undo docs/a.md"]:
        said = project.refusal(*command.split())
        assert "'main'" in said.replace('"', "'")
        assert "--force" in said
    assert "[git checkout: main -> other]" in project.text("log")
    assert (project.read("made.txt"), project.read("docs/a.md")) == ("1", None)
    assert project.json("undo", "--force", "--dry-run")["paths"] == ["/made.txt"]

    git(project, "checkout -q main", "checkout -qb renamed")
    project.write("mine.txt", "2")
    assert project.json("undo")["paths"] == ["/made.txt"]
    assert (project.read("made.txt"), project.read("docs/a.md")) == (None, "a\n")


def test_undo_does_not_pass_over_a_step_that_was_committed_on_a_new_branch(project, agent):
    git(project, "init -qb main", "add .", "commit -qm start")
    agent.write("older.txt", "1")
    git(project, "add .", "commit -qm older", "checkout -qb fix")
    agent.write("newer.txt", "2")
    made = project.json("log")[0]["seq"]
    git(project, "add .", "commit -qm newer", "checkout -q main")
    for command in ["undo", "revert --of-turn last", f"restore {made}"]:
        assert "the branch 'fix'" in project.refusal(*command.split())
    assert project.read("older.txt") == "1"
    assert project.json("undo", "--force", "--dry-run")["paths"] == ["/older.txt"]

    git(project, "checkout -q fix")
    assert project.json("undo")["paths"] == ["/newer.txt"]


def test_work_that_an_agent_threw_away_with_git_comes_back(project, agent):
    git(project, "init -qb main", "add .", "commit -qm start")
    project.edit("one", "ONE")
    agent.shell(f"{GIT} stash -q")
    assert "not taken back: what git stash did" in project.text("undo")
    assert project.read("notes.txt") == LINES.replace("one", "ONE")
