"""File operations, git, hooks, undos and kills in a seeded mix.

Two promises are checked: no content that Cairn could have seen in a covered file is ever lost,
and no path changes that a step does not name.
"""

import json
import shutil
from pathlib import PurePosixPath

import pytest

from .project import KILL_POINTS, digest

ACTIONS = 50
NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/b", "x.log", "d/x.log", ".env"]
RULES = [".env\nnode_modules\n", ".env\nnode_modules\n*.log\n"]
FILE_CHANGES = ["new", "new", "edit", "edit", "rm", "mv", "chmod", "mkdir", "ln", "rules"]
GIT = [
    [("add", "-A"), ("commit", "-m", "work")],
    [("add", "-A"), ("commit", "-m", "work"), ("checkout", "-B", "side")],
    [("checkout", "main")],
    [("stash", "-u")],
    [("stash", "pop")],
    [("reset", "--hard")],
]


def is_covered(path):
    return not {".git", "node_modules"} & set(path.split("/"))


def is_temporary(path):
    return PurePosixPath(path).match(".cairn-*.tmp")


def differing(before, after):
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def with_parents(paths):
    return {*paths, *(str(parent) for path in paths for parent in PurePosixPath(path).parents)}


def contents(tree):
    return {held[2] for path, held in tree.items() if is_covered(path) and not is_temporary(path)}


class Model:
    def __init__(self, project, rng):
        self.project, self.rng, self.count, self.seq = project, rng, 0, 0
        self.in_history, self.own_line = {None}, {}
        # What has happened since the last command that ran to its end.
        self.must_be_saved, self.by_others, self.by_cairn = set(), set(), set()
        self.was_killed = self.edited_after_kill = False

    def text(self):
        """New content. Much of it is like other content, so that merges and renames happen."""
        self.count += 1
        lines = [f"line {number}\n" for number in range(9)]
        lines[self.rng.choice([0, 4, 8])] = f"version {self.count}\n"
        text = "".join(lines)
        self.own_line[digest(text.encode())] = f"+version {self.count}\n"
        return text

    def vacant(self):
        """A real path with only directories above it, and nothing at it."""
        path = self.project.root / self.rng.choice(NAMES)
        for parent in reversed(path.relative_to(self.project.root).parents):
            above = self.project.root / parent
            if above.is_symlink() or above.is_file():
                above.unlink()
            above.mkdir(exist_ok=True)
        remove(path)
        return path

    def change_a_file(self):
        root, rng = self.project.root, self.rng
        present = sorted(p for p in self.project.real() if is_covered(p) and not is_temporary(p))
        present.remove("/.gitignore")
        path = root / rng.choice(present or ["/a"])[1:]
        is_file = path.is_file() and not path.is_symlink()
        match rng.choice(FILE_CHANGES):
            case "edit" if is_file:
                path.write_text(self.text())
            case "rm":
                remove(path)
            case "mv" if path.exists():
                aside = path.rename(self.project.scratch / "aside")
                aside.rename(self.vacant())
            case "chmod" if path.exists() and not path.is_symlink():
                path.chmod(rng.choice([0o600, 0o644, 0o755] if is_file else [0o700, 0o755]))
            case "mkdir":
                self.vacant().mkdir()
            case "ln":
                self.vacant().symlink_to("nowhere")
            case "rules":
                (root / ".gitignore").write_text(rng.choice(RULES))
            case _:
                self.vacant().write_text(self.text())

    def run_git(self):
        for command in self.rng.choice(GIT):
            self.project.git(*command)
        # A clash in a stash would leave markers in the rules.
        if self.project.read(".gitignore") not in RULES:
            self.project.create({".gitignore": RULES[0]})

    def outside_cairn(self, work):
        before = self.project.real()
        work()
        self.by_others |= differing(before, self.project.real())
        self.edited_after_kill |= self.was_killed

    def hook(self, event, **fields):
        body = {
            "hook_event_name": event,
            "session_id": "s",
            "cwd": str(self.project.root),
            **fields,
        }
        self.cairn("hook", "claude", stdin=json.dumps(body).encode())

    def agent(self):
        call = {"tool_name": "Bash", "tool_use_id": str(self.count), "tool_input": {"command": "x"}}
        if self.rng.random() < 0.5:
            self.hook("UserPromptSubmit", prompt="go on")
        self.hook("PreToolUse", **call)
        self.outside_cairn(self.change_a_file)
        self.hook("PostToolUse", **call)

    def command(self):
        name, other = self.rng.sample(NAMES, 2)
        # A move into itself is wrong usage, which has an exit code of its own.
        if other.startswith(f"{name}/"):
            name, other = other, name
        seq = self.rng.randint(1, self.seq)
        commands = [
            *(["undo"], ["undo"], ["undo", "--force"], ["redo"], ["restore", seq, "--force"]),
            ["revert", "--of-turn", "last", "--on-conflict", "theirs"],
            *(["write", name], ["rm", "-r", name], ["mv", name, other], ["save"], ["status"]),
        ]
        self.cairn(*self.rng.choice(commands), stdin=self.text().encode())

    def cairn(self, *args, stdin=b"", may_die=True):
        project, before = self.project, self.project.real()
        if may_die and self.rng.random() < 0.35:
            point = (self.rng.choice(KILL_POINTS), self.rng.randint(1, 3))
            was_killed = project.killed(*point, *args, stdin=stdin)
        else:
            point, was_killed = None, False
            done = project.attempt(*args, stdin=stdin)
            # A command may have nothing to do or meet a conflict, and must not fail otherwise.
            assert done.returncode in (0, 1), (args, done.stderr)
        print(args, point, "killed" if was_killed else "")
        after = project.real()
        self.by_cairn |= {path for path in differing(before, after) if not is_temporary(path)}
        self.must_be_saved |= contents(before) - contents(after)
        self.was_killed |= was_killed
        if not was_killed and args[0] != "status":
            self.must_be_saved |= contents(before)
            self.check()

    def check(self):
        project, before = self.project, self.project.real()
        steps = project.steps()[self.seq :]
        real = project.real()
        # Only after a kill is there work left for the next command.
        assert real == before or self.was_killed
        self.by_cairn |= {path for path in differing(before, real) if not is_temporary(path)}
        for step in steps:
            self.in_history |= contents(project.saved("--at", step["seq"]))
        for missing in self.must_be_saved - self.in_history:
            # It was merged with what a killed command had left to write.
            assert self.edited_after_kill
            assert self.own_line[missing] in project.run("log", "-p", "--ignored")
        assert project.saved() == {path: held for path, held in real.items() if is_covered(path)}

        def named(is_save):
            chosen = [step for step in steps if (step["op"] == "save") == is_save]
            return {path for step in chosen for path in step["paths"]}

        # An edit to a folder that is behind is merged, and the save then names what that changed.
        merged = named(True) if self.edited_after_kill else set()
        assert self.by_cairn <= with_parents(named(False) | merged)
        if self.seq and not self.edited_after_kill:
            # A change to the rules marks the files that they cover.
            unexplained = named(True) - with_parents(self.by_others)
            assert {
                path for path in unexplained if ".log" not in path and ".env" not in path
            } == set()
        self.seq += len(steps)
        self.must_be_saved, self.by_others, self.by_cairn = set(), set(), set()
        self.was_killed = self.edited_after_kill = False


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("watcher", ["off", "on"])
def test_nothing_is_lost_and_nothing_else_changes(untracked, rng, watcher):
    project = untracked.create({".gitignore": RULES[0], "node_modules/built": "not saved"})
    for command in [("init", "-b", "main"), *GIT[0]]:
        assert project.git(*command)
    model = Model(project, rng)
    model.cairn("track", may_die=False)
    for _ in range(ACTIONS):
        match rng.choices(["hand", "git", "agent", "command"], [3, 1, 2, 4])[0]:
            case "hand":
                model.outside_cairn(model.change_a_file)
            case "git":
                model.outside_cairn(model.run_git)
            case "agent":
                model.agent()
            case "command":
                model.command()
    model.cairn("save", may_die=False)
    assert project.json("status")["watcher"] == (watcher == "on")
    project.run("verify")
