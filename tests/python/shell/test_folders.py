"""Commands in a tracked folder: its real files, and its git repository."""

import subprocess
from subprocess import PIPE

import pytest

from support import TIMEOUT
from support.cairn import tree

COMMIT = "git add -A && git commit -qm change"


@pytest.fixture
def project(cairn, tmp_path):
    folder = tmp_path / "project"
    (folder / "node_modules").mkdir(parents=True)
    (folder / "src").mkdir()
    files = {".gitignore": "node_modules\n.env\n", "node_modules/dep": "dep\n", "src/a": "1\n"}
    for name, text in {**files, ".env": "secret\n"}.items():
        (folder / name).write_text(text)
    git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "first")
    cairn.run("track", folder)
    return folder


def git(folder, *args):
    command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *args]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def inside(cairn, folder, *args):
    """Gives all that `cairn` printed when it was run in `folder`."""
    done = subprocess.run(
        [*cairn.command, *args], cwd=folder, capture_output=True, timeout=TIMEOUT, check=False
    )
    return (done.stdout + done.stderr).decode()


def sh(cairn, folder, script, *flags):
    return inside(cairn, folder, "exec", *flags, "--", "bash", "-c", script)


def test_a_command_runs_in_the_folder_and_undo_keeps_the_persons_edit(cairn, project):
    (project / "mine").write_text("by hand")
    script = "pwd; cat ../node_modules/dep /workspace/src/a; echo 2 > a"
    assert sh(cairn, project / "src", script) == f"{project}/src\ndep\n1\n"
    assert (project / "src/a").read_text() == "2\n"
    inside(cairn, project, "undo")
    assert (project / "src/a").read_text() == "1\n" and (project / "mine").exists()


def test_a_save_in_the_middle_of_a_command_knows_whose_work_it_finds(cairn, project):
    script = "echo 2 > src/a; echo; read"
    command = [*cairn.command, "--actor", "bot", "exec", "--", "bash", "-c", script]
    with subprocess.Popen(command, cwd=project, stdin=PIPE, stdout=PIPE) as running:
        running.stdout.readline()
        assert '"bot"' in inside(cairn, project, "--json", "log", "-n", "1")
    (project / "src/a").write_text("3\n")
    assert '"outside"' in inside(cairn, project, "--json", "log", "-n", "1")


@pytest.mark.parametrize("linked", [False, True])
def test_the_repository_is_read_only_unless_allowed(cairn, project, tmp_path, linked):
    folder = project
    if linked:
        folder = tmp_path / "linked"
        git(project, "worktree", "add", "-q", folder)
        cairn.run("track", folder)
    before = tree(project / ".git")
    assert sh(cairn, folder, "echo 2 > src/a; git status -s") == " M src/a\n"
    assert "--writable-git" in sh(cairn, folder, COMMIT)
    assert "--writable-git" in sh(cairn, folder, "true", "--sandbox", "landlock")
    sh(cairn, folder, "rm -rf .git")
    assert tree(project / ".git") == before

    assert sh(cairn, folder, COMMIT, "--writable-git") == ""
    assert git(folder, "log", "-1", "--format=%an %s") == "Cairn change\n"
    hook = 'touch "$(git rev-parse --git-path hooks)/pre-commit"'
    assert "Read-only" in sh(cairn, folder, hook, "--writable-git")
    again = f"echo 3 > src/a; {COMMIT}"
    assert sh(cairn, folder, again, "--writable-git", "--sandbox", "landlock") == ""
    assert git(folder, "rev-list", "--count", "HEAD") == "3\n"


@pytest.mark.parametrize("make", ["ln -s {} .git", "echo 'gitdir: {}' > .git"])
def test_a_pointer_to_another_repository_does_not_show_it(cairn, project, tmp_path, make):
    git(project, "worktree", "add", "-q", tmp_path / "linked")
    plain = tmp_path / "plain"
    plain.mkdir()
    (plain / "a").touch()
    cairn.run("track", plain)
    sh(cairn, plain, make.format(project / ".git/worktrees/linked"))
    assert sh(cairn, plain, f"test -e {project} || echo hidden") == "hidden\n"


@pytest.mark.anyio
async def test_under_a_policy_nothing_is_read_or_changed_against_it(agent, config, project):
    rules = config("""permissions = {allow.bash = ["cat", "touch"], deny.readFile = ["/.env"]}
        guardrails.file_names = ["*.md"]""")
    async with agent("--config", rules, "--folder", project) as tools:
        assert "No such file" in await tools.bash("cat .env")
        assert "discarded" in await tools.bash("touch a.sh")
        assert "A a.md" in await tools.bash("touch a.md")
    assert (project / "a.md").exists() and not (project / "a.sh").exists()
    assert (project / ".env").read_text() == "secret\n"


@pytest.mark.anyio
async def test_bash_and_a_process_work_on_the_real_files(cairn, agent, project):
    async with agent("--folder", project) as tools:
        assert await tools.bash("echo 2 > src/a; exit 3") == "[exit 3; step 2]\nM src/a"
        process, text = await tools.start("cat node_modules/dep; read; cp src/a copy")
        assert text.startswith("dep\n")
        await tools("write", path="src/a", content="3\n")
        await tools("process", action="write", id=process, input="\n")
        await tools("process", action="wait", id=process)
    assert (project / "copy").read_text() == "3\n"
    assert "/copy" in inside(cairn, project, "log", "-n", "1")
