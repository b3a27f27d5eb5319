"""What a real file keeps when an undo replaces it, in a tracked folder and through an export."""

import os
import shutil
import sys

import pytest


class Tracked:
    def __init__(self, project):
        self.project = project

    def begin(self):
        self.project.cairn("track")

    def undo(self):
        """Saves the folder's changes and takes them back. Gives what was said on stderr."""
        self.project.cairn("save")
        return self.project.cairn("undo").stderr


class Transferred(Tracked):
    def begin(self):
        self.project.cairn("import", "--delete", ".")

    def undo(self):
        self.begin()
        self.project.cairn("undo")
        return self.project.cairn("export", "--delete", ".").stderr


@pytest.fixture(params=[Tracked, Transferred])
def history(request, project):
    return request.param(project)


def test_the_modes_of_deleted_files_and_directories_come_back(project, history):
    modes = {"keys/id": 0o600, "keys/run": 0o750, "keys/all": 0o666, "fixed/a": 0o444}
    project.write({**dict.fromkeys(modes, "text"), "stays": ""})
    modes |= {"keys": 0o700, "fixed": 0o555, "shared": 0o2770}
    (project / "shared").mkdir()
    for path, mode in modes.items():
        (project / path).chmod(mode)
    history.begin()
    (project / "fixed").chmod(0o755)
    for directory in ("keys", "fixed", "shared"):
        shutil.rmtree(project / directory)
    history.undo()
    assert {path: project.mode(path) for path in modes} == modes


def test_a_chmod_alone_is_a_change_that_is_shown_and_undone(project, history):
    project.write({"keys/id": "text"})
    (project / "keys/id").chmod(0o600)
    (project / "keys").chmod(0o700)
    history.begin()
    (project / "keys/id").chmod(0o644)
    (project / "keys").chmod(0o755)
    history.undo()
    assert (project.mode("keys"), project.mode("keys/id")) == (0o700, 0o600)
    assert "/keys/id (mode 644 to 600)" in project.cairn("diff", "--stat").stdout
    assert project.cairn("diff").stdout == "", "git apply rejects a file with no change"
    assert "mode: 600" in project.cairn("stat", "/keys/id").stdout


def test_a_revert_keeps_a_later_chmod_and_a_later_edit(project, history):
    project.write({"edited": "one\n", "opened": "one\n"})
    (project / "opened").chmod(0o600)
    history.begin()
    project.write({"edited": "two\n"})
    (project / "opened").chmod(0o640)
    save = ["save"] if type(history) is Tracked else ["import", "."]
    project.cairn(*save, "--actor", "agent")
    project.write({"opened": "two\n"})
    (project / "edited").chmod(0o700)
    project.cairn(*save)
    project.cairn("revert", "--of-actor", "agent")
    found = [
        (project.json("stat", p)["mode"], project.cairn("cat", p).stdout)
        for p in ("edited", "opened")
    ]
    assert found == [(0o700, "one\n"), (0o600, "two\n")]


@pytest.mark.usefixtures("root")
def test_the_owner_group_and_extended_attributes_stay(project, history):
    project.write({"a": "one"})
    os.chown(project / "a", 1234, 5678)
    os.setxattr(project / "a", "user.origin", b"somewhere")
    history.begin()
    project.write({"a": "changed"})
    history.undo()
    found = (project / "a").stat()
    assert ((project / "a").read_text(), found.st_uid, found.st_gid) == ("one", 1234, 5678)
    assert os.getxattr(project / "a", "user.origin") == b"somewhere"


def test_a_split_hard_link_is_reported(project, history):
    project.write({"a": "one"})
    os.link(project / "a", project.scratch / "elsewhere")
    history.begin()
    project.write({"a": "changed"})
    said = history.undo()
    assert "/a" in said and "hard link" in said
    assert (project / "a").read_text() == "one"
    assert (project.scratch / "elsewhere").read_text() == "changed"


def test_sparse_files_stay_sparse(project, history):
    def put(name, offset, data):
        with (project / name).open("r+b") as file:
            file.seek(offset)
            file.write(data)

    project.write({"changed": "", "deleted": ""})
    for name in ("changed", "deleted"):
        os.truncate(project / name, 8 << 20)
        put(name, (3 << 20) - 2, b"data")
    content = (project / "changed").read_bytes()
    history.begin()
    put("changed", 0, b"more")
    (project / "deleted").unlink()
    history.undo()
    for name in ("changed", "deleted"):
        assert (project / name).read_bytes() == content
        assert (project / name).stat().st_blocks * 512 <= 256 << 10


def test_python_notices_a_restored_file_of_the_same_size(project, history):
    def value():
        code = "import module; print(module.VALUE)"
        prefix = f"pycache_prefix={project.scratch / 'cache'}"
        return project.start(sys.executable, "-S", "-X", prefix, "-c", code).stdout

    project.write({"module.py": "VALUE = 1\n"})
    history.begin()
    project.write({"module.py": "VALUE = 2\n"})
    # The undo then cannot fall in a later second than the edit, however slow this machine is.
    edited = int((project / "module.py").stat().st_mtime) + 30
    os.utime(project / "module.py", (edited, edited))
    assert value() == "2\n"
    history.undo()
    assert value() == "1\n"
    assert (project / "module.py").stat().st_mtime >= edited + 1
