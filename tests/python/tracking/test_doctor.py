"""`cairn doctor`, on set-ups that are broken on purpose and then mended as it says."""

import json
import shutil

import pytest

from support.waiting import eventually


def examine(project, *options):
    """Each check's last finding."""
    done = project.attempt("--json", *options, "doctor")
    report = json.loads(done.stdout)
    statuses = [finding["status"] for finding in report["checks"]]
    assert report["ok"] == ("problem" not in statuses) == (done.returncode == 0)
    assert done.returncode in (0, 1)
    for finding in report["checks"]:
        assert bool(finding["cure"]) == (finding["status"] in ("warning", "problem")), finding
    return {finding["check"]: finding for finding in report["checks"]}


def test_it_creates_no_store_and_saves_nothing(untracked):
    found = examine(untracked)
    assert list(found) == ["store", "disk", "sandbox", "folder", "watcher", "hooks"]
    assert found["store"]["status"] == "warning" and "no store" in found["store"]["message"]
    assert "cairn track" in found["folder"]["message"]
    assert not untracked.store.exists()

    untracked.run("track")
    steps = untracked.steps()
    untracked.create({"new.txt": "unsaved"})
    found = examine(untracked)
    assert (found["store"]["status"], found["folder"]["status"]) == ("ok", "ok")
    assert "cairn hook install" in found["hooks"]["cure"]
    assert untracked.unsaved() == {"/new.txt": "added"}
    (untracked.root / "new.txt").unlink()
    assert untracked.steps() == steps
    assert "cure: run `cairn hook install AGENT`" in untracked.run("doctor")


def test_a_store_that_does_not_open_is_one_finding_among_the_others(project):
    manifest = project.store / "manifest"
    sound = manifest.read_bytes()
    manifest.write_bytes(b"damaged")
    found = examine(project)
    manifest.write_bytes(sound)
    assert found["store"]["status"] == "problem" and "cairn repair" in found["store"]["cure"]
    assert found["disk"]["status"] != "skipped" and found["hooks"]["status"] == "skipped"

    assert examine(project, "--store", project.root)["store"]["status"] == "problem"
    done = project.attempt("--store", "host=localhost password=hunter2", "doctor")
    assert done.returncode == 1 and b"hunter2" not in done.stdout + done.stderr
    project.store.chmod(0o755)
    assert "chmod 700" in examine(project)["store"]["cure"]


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize(
    ("size", "status", "word"), [("8m", "problem", "free"), ("1g", "warning", "memory")]
)
def test_a_disk_that_is_nearly_full_or_in_memory(untracked, size, status, word):
    script = f'mount -t tmpfs -o size={size} none "$1" && "$0" --store "$1/store" --json doctor'
    home = untracked.env["HOME"]
    done = untracked.spawn("unshare", "--mount", "sh", "-c", script, untracked.binary, home)
    disk = json.loads(done.stdout)["checks"][1]
    assert disk["status"] == status and word in disk["message"]


def test_a_missing_sandbox_is_a_warning(untracked):
    untracked.env["PATH"] = untracked.env["HOME"]
    sandbox = examine(untracked)["sandbox"]
    assert sandbox["status"] == "warning" and "install bubblewrap" in sandbox["cure"]


def test_a_folder_that_has_gone(project):
    namespace = project.json("status")["namespace"]
    shutil.rmtree(project.root)
    outside = project.at(project.scratch)
    folder = examine(outside, "--ns", namespace)["folder"]
    assert folder["status"] == "problem" and "checkout" in folder["cure"]
    outside.run("--ns", namespace, "checkout", project.root)
    assert examine(project)["folder"]["status"] == "ok"


def test_the_watcher(project):
    def reports(setting, status, word):
        project.env["CAIRN_WATCHER"] = setting
        watcher = examine(project)["watcher"]
        return watcher["status"] == status and word in watcher["message"]

    assert reports("off", "skipped", "off")
    assert reports("", "ok", "small")
    eventually(lambda: reports("on", "ok", "running"))


@pytest.mark.parametrize("agent", ["claude", "cursor", "opencode"])
def test_hooks_that_would_record_nothing(untracked, agent):
    def hooks():
        found = examine(untracked)["hooks"]
        return found["status"], found["message"]

    file = untracked.root / untracked.json("hook", "install", agent)["file"]
    assert examine(untracked)["hooks"]["cure"] == "run `cairn track`"
    untracked.run("track")
    assert hooks()[0] == "ok"

    sound = file.read_text()
    file.write_text(sound.replace(untracked.binary, "/moved/away/cairn"))
    status, message = hooks()
    assert status == "problem" and "/moved/away/cairn" in message
    file.write_text(sound.replace(str(untracked.store), "/another/store"))
    status, message = hooks()
    assert status == "warning" and "another store" in message
    untracked.run("hook", "install", agent)
    assert hooks()[0] == "ok"


def test_a_hook_that_was_removed_or_has_failed(project):
    file = project.root / project.json("hook", "install", "claude")["file"]
    settings = json.loads(file.read_text())
    del settings["hooks"]["PostToolUse"]
    file.write_text(json.dumps(settings))
    assert examine(project)["hooks"]["message"].endswith("lack PostToolUse")
    project.run("hook", "claude", stdin=b"not an event")
    assert "a hook for claude failed" in examine(project)["hooks"]["message"]
