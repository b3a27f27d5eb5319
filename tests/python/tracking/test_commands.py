"""Tracking a folder, and the commands, tools and routes that then change its real files."""

import pytest

from support.cairn import Cairn
from support.server import ok
from support.waiting import eventually, race

with_and_without_watcher = pytest.mark.parametrize("watcher", ["off", "on"])


def test_tracking_writes_nothing_into_the_folder_and_can_be_repeated(untracked):
    untracked.create({"node_modules/x/index.js": "built"})
    before = untracked.real()
    assert "cairn track" in untracked.refusal("status")
    first = untracked.json("track")
    assert (first["files"], first["seq"]) == (5, 1)
    assert untracked.at(untracked.root / "src").json("track")["path"] == str(untracked.root)
    assert untracked.real() == before
    listed = [{"path": str(untracked.root), "namespace": first["namespace"]}]
    assert untracked.json("track", "--list") == listed
    unprotected = untracked.json("status")["unprotected"]
    assert unprotected == [{"path": "/node_modules", "reason": "rebuildable"}]
    assert len(untracked.steps()) == 1


def test_the_home_directory_and_the_root_are_refused(untracked):
    for path in (untracked.env["HOME"], "/"):
        assert "--force" in untracked.refusal("track", path)
    assert untracked.json("track", "--list") == []
    untracked.run("track", "--force", untracked.env["HOME"])


@with_and_without_watcher
def test_status_names_changes_and_save_makes_them_one_step(project, watcher):
    eventually(lambda: project.json("status")["watcher"] == (watcher == "on"))
    assert project.unsaved() == {}
    project.sh("echo x >> a.txt; mv src/main.py app.py; rm src/lib/util.py; echo n > src/lib/new")
    expected = {
        "/a.txt": "changed",
        "/app.py": "renamed",
        "/src/lib/util.py": "deleted",
        "/src/lib/new": "added",
    }
    assert project.unsaved() == expected == project.unsaved()
    step = project.json("--actor", "ann", "save", "-m", "tidy up")
    assert (step["seq"], step["op"], step["actor"], step["message"]) == (
        2,
        "save",
        "ann",
        "tidy up",
    )
    assert project.unsaved() == {}
    assert project.json("save")["seq"] is None
    assert project.saved() == project.real()


@with_and_without_watcher
@pytest.mark.parametrize(
    "script",
    [
        "rm -rf src .env",
        "mv src lib; chmod 700 lib; chmod +x a.txt",
        "rm a.txt; mkdir a.txt; echo x > a.txt/in; rm -r src; ln -s /tmp src",
        "rm src/lib/util.py; mkdir -p new/empty",
        "echo x > src/lib/new; chmod 555 src/lib",
        "cp -p a.txt t; printf ONE | dd of=a.txt conv=notrunc; touch -r t a.txt; rm t",
    ],
)
def test_undo_and_redo_change_the_real_files(project, script):
    before = project.real()
    project.sh(script)
    after = project.real()
    project.run("save")
    project.run("undo")
    assert project.real() == before
    project.run("redo")
    assert project.real() == after == project.saved()
    assert [step["op"] for step in project.steps()] == ["save", "save", "undo", "redo"]


def test_a_write_saves_hand_edits_first_and_builds_on_them(project):
    project.sh("sed -i s/one/1/ a.txt")
    project.run("--actor", "bot", "edit", "a.txt", "--find", "three", "--replace", "3")
    assert project.read("a.txt") == "1\n-\ntwo\n-\n3\n"
    assert [step["actor"] for step in project.steps()[1:]] == ["outside", "bot"]
    project.sh("echo more >> src/main.py")
    assert project.run("cat", "src/main.py").endswith("more\n")


def test_paths_start_from_the_current_directory(project):
    inside = project.at(project.root / "src")
    inside.run("write", "lib/new.py", stdin=b"new")
    inside.run("mv", "main.py", "../main.py")
    assert (project.read("src/lib/new.py"), project.read("main.py")) == ("new", "print('main')\n")
    for path in ("lib/new.py", "/src/lib/new.py", project.root / "src/lib/new.py"):
        assert inside.run("cat", path) == "new"
    inside.run("undo", "lib/new.py")
    assert not (project.root / "src/lib/new.py").exists()
    inside.run("--ns", "other", "write", "x", stdin=b"x")
    assert inside.run("--ns", "other", "ls") == "/x\n"


def test_what_is_never_saved_is_never_written(project):
    project.git("init")
    project.create({".cairnignore": "/private\n", "private": "mine", "node_modules/x": "built"})
    project.run("save")
    before = project.real()
    for path in (".git/hooks/pre-commit", "private", "node_modules/x"):
        assert "never saved" in project.refusal("write", path, stdin=b"new")
    assert project.real() == before
    project.run("write", "debug.log", stdin=b"line")
    assert project.json("stat", "debug.log")["ignored"]


def test_a_fork_gets_a_folder_of_its_own_and_merges_home(project):
    project.sh("echo unsaved > draft")
    assert "cairn fork" in project.refusal("checkout", "../try")
    assert not (project.scratch / "try").exists()
    project.run("fork", "try")
    assert "not empty" in project.refusal("--ns", "try", "checkout", "src")
    project.run("--ns", "try", "checkout", "../try")
    other = project.at(project.scratch / "try")
    assert other.real() == project.real()
    other.sh("sed -i s/one/1/ a.txt; rm src/main.py")
    project.sh("sed -i s/three/3/ a.txt")
    project.run("merge", "try")
    assert project.read("a.txt") == "1\n-\ntwo\n-\n3\n"
    assert not (project.root / "src/main.py").exists()


def test_untracking_keeps_the_history_for_the_next_time(project):
    project.sh("echo last > last")
    namespace = project.json("untrack")["namespace"]
    project.run("--ns", namespace, "rm", "/a.txt")
    assert project.run("--ns", namespace, "cat", "/last") == "last\n"
    before = project.real()
    assert "/a.txt" in before
    assert project.json("track")["namespace"] == namespace
    assert project.saved() == project.real() == before


def test_discarding_history_leaves_the_real_files(project):
    before, namespace = project.real(), project.json("status")["namespace"]
    project.run("purge", ".env", "--yes")
    project.run("prune", "--keep-last", 0)
    assert "/.env" not in project.saved()
    assert "not saved" in project.refusal("write", ".env", stdin=b"other")
    project.run("namespace", "delete", namespace, "--yes")
    assert project.json("track", "--list") == []
    assert project.real() == before


def test_writers_in_many_processes_take_turns(project):
    def work(number):
        (project.root / f"hand{number}").write_text("by hand")
        project.run("append", "count", stdin=b"x")

    race(6, work)
    assert project.read("count") == "x" * 6
    assert project.saved() == project.real()


@pytest.mark.anyio
async def test_tools_read_and_change_the_real_files(untracked, binary, tmp_path):
    cairn = Cairn(binary, tmp_path)
    async with cairn.client("--profile", "code", "--folder", str(untracked.root)) as client:
        untracked.sh("echo by hand > new.txt")
        assert "by hand" in (await client.call_tool("read", {"path": "new.txt"})).content[0].text
        await client.call_tool("edit", {"path": "new.txt", "old": "hand", "new": "tool"})
        assert untracked.read("new.txt") == "by tool\n"
        await client.call_tool("undo", {})
        assert untracked.read("new.txt") == "by hand\n"

    second = untracked.at(tmp_path / "second").create({"b.txt": "b"})
    both = ["--folder", str(untracked.root), "--folder", str(second.root)]
    async with cairn.client("--profile", "code", *both) as client:
        second.sh("echo by hand > b.txt")
        assert (
            "by hand" in (await client.call_tool("read", {"path": "second/b.txt"})).content[0].text
        )
        await client.call_tool("write", {"path": "second/c.txt", "content": "c"})
        assert second.read("c.txt") == "c"


def test_routes_read_and_change_the_real_files(untracked, serve):
    server = serve("--folder", untracked.root)
    ns = server.namespace(server.printed["folders"][0]["namespace"])
    untracked.sh("echo by hand > new.txt")
    assert ns.file("GET", "new.txt").text == "by hand\n"
    ok(ns.file("PUT", "new.txt", b"by route"))
    assert untracked.read("new.txt") == "by route"
    ok(ns.post("undo"))
    assert untracked.read("new.txt") == "by hand\n"


def test_commands_keep_rebuildable_directories_out_of_history(cairn):
    def run(script):
        return cairn.run("exec", "--no-sandbox", "--", "sh", "-ec", script).decode()

    cairn.run("settings", "set", "ignore", "git")
    cairn.run("write", "/.gitignore", stdin=b"node_modules\n*.log\n")
    run("mkdir -p node_modules/x .git; echo m > node_modules/x/m; echo l > a.log; echo s > src")
    assert cairn.json("log")[0]["paths"] == ["/a.log", "/src"]
    assert cairn.json("stat", "/a.log")["ignored"]
    run("chmod 600 src")
    cairn.run("workdirs", "free")
    assert run("cat node_modules/x/m a.log; stat -c %a src") == "m\nl\n600\n"
    assert len(cairn.json("log")) == 3
