"""On a full disk a write fails clearly, nothing is lost, reads work, and writing resumes."""

import errno
import os
import shutil

import pytest

from support.cairn import Cairn
from support.mcp_process import McpProcess, Refused
from support.mounts import loop_mounted, make_ext4, mounted

MIB = 32
FULL = "the disk is full"


class Disk:
    """A small file system with a store, and the files that the store must hold."""

    def __init__(self, binary, point, scratch, rng):
        self.cairn, self.ballast = Cairn(binary, point), point / "ballast"
        self.scratch, self.rng, self.files = scratch, rng, {}

    def fill(self, leave=0):
        self.ballast.mkdir(exist_ok=True)
        # ext4 keeps its last blocks from a file with many extents, and gives them to another.
        for name in range(50):
            with (self.ballast / str(name)).open("ab", buffering=0) as file:
                with pytest.raises(OSError) as full:
                    while True:
                        file.write(bytes(4096 if name else 1 << 20))
                assert full.value.errno == errno.ENOSPC
                os.fsync(file.fileno())
            if shutil.disk_usage(self.ballast).free == 0:
                break
        assert shutil.disk_usage(self.ballast).free == 0
        self._shrink(self.ballast / "0", leave)

    def free(self):
        for path in self.ballast.iterdir():
            self._shrink(path, path.stat().st_size)

    def _shrink(self, path, by):
        os.truncate(path, path.stat().st_size - by)
        with path.open("rb") as file:
            os.fsync(file.fileno())

    def write(self, size):
        path, content = f"/file{len(self.files)}", self.rng.randbytes(size)
        return self._change({path: content}, "write", path, stdin=content)

    def import_tree(self):
        """Imports more files than the marker can carry, so that sled has to write."""
        source = self.scratch / "source"
        source.mkdir(exist_ok=True)
        files = {f"/{n}": self.rng.randbytes(40) for n in range(300)}
        for path, content in files.items():
            (source / path[1:]).write_bytes(content)
        return self._change(files, "import", source)

    def _change(self, files, *args, stdin=b""):
        """Whether the command succeeded. If not, it must have said why."""
        done = self.cairn.attempt(*args, stdin=stdin)
        message = done.stderr.decode()
        assert "panicked" not in message, message
        if done.returncode == 0:
            self.files.update(files)
        else:
            assert done.returncode == 3 and FULL in message, message
        return done.returncode == 0

    def check(self):
        files = self.cairn.files(self.scratch)
        assert files.keys() == self.files.keys()
        assert [path for path in files if files[path] != self.files[path]] == []


@pytest.fixture(params=["ext4", "tmpfs"])
def disk(root, request, binary, tmp_path, scratch, rng):
    point = tmp_path / "disk"
    if request.param == "ext4":
        mount = loop_mounted(point, make_ext4(tmp_path / "disk.img", MIB))
    else:
        mount = mounted(point, "-t", "tmpfs", "-o", f"size={MIB}m", "tmpfs")
    with mount:
        yield Disk(binary, point, scratch, rng)


@pytest.mark.parametrize("missing", ["", "index", "index.state", "index index.state lock"])
def test_fresh_processes_read_with_no_byte_free(disk, missing):
    assert disk.import_tree() and disk.write(2 << 20) and disk.write(100)
    for path in (disk.cairn.store / name for name in missing.split()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for _ in range(2):
        disk.fill()
        disk.check()
        disk.fill()
        assert not disk.write(1 << 20)
        assert len(disk.cairn.turns()) == 3
    disk.free()
    assert disk.write(1 << 20) and disk.import_tree()
    disk.check()


def test_a_store_is_created_once_there_is_room(disk):
    for leave in range(0, 32 << 10, 4096):
        disk.fill(leave)
        assert not disk.write(100_000)
        disk.check()
    disk.free()
    assert disk.write(100_000)
    disk.check()


def test_a_file_larger_than_the_disk_changes_nothing(disk):
    assert disk.write(100)
    disk.fill(leave=8 << 20)
    assert not disk.write(MIB << 20)
    disk.check()
    disk.free()
    assert disk.write(1 << 20)
    disk.check()


def test_space_runs_out_at_every_stage_of_an_import(disk, report, request):
    assert disk.import_tree()
    outcomes = []
    for leave in range(0, 400 << 10, 16 << 10):
        disk.fill(leave)
        outcomes.append(disk.import_tree())
        disk.check()
        disk.free()
    assert True in outcomes and False in outcomes
    assert len(disk.cairn.turns()) == 1 + sum(outcomes)
    report(
        f"full disk, {request.node.callspec.id}: none lost in {len(outcomes)} imports, "
        f"of which {outcomes.count(False)} were refused"
    )


@pytest.mark.parametrize("ending", ["resumes", "closes", "is killed"])
@pytest.mark.parametrize("starts_full", [False, True])
def test_a_running_server(disk, starts_full, ending):
    def write(size):
        path, text = f"/note{len(disk.files)}", disk.rng.randbytes(size).hex()
        server.call("writeWorkspaceFile", {"path": path, "content": text})
        disk.files[path] = text.encode()

    assert disk.import_tree()
    disk.cairn.run("write", "/first", stdin=b"kept")
    disk.files["/first"] = b"kept"
    if starts_full:
        disk.fill()
    with McpProcess(disk.cairn) as server:
        server.greet()
        disk.fill(leave=200 << 10)
        for size in (20_000, 100, 100):
            with pytest.raises(Refused, match=FULL):
                for _ in range(5000):
                    write(size)
            assert "kept" in server.call("readWorkspaceFile", {"path": "/first"})
        disk.fill()
        assert disk.cairn.run("cat", "/first") == b"kept"
        assert not disk.write(100_000)
        if ending == "resumes":
            disk.free()
            for _ in range(100):
                write(20_000)
        if ending != "is killed":
            assert server.close() == 0
    disk.check()
    disk.free()
    assert disk.write(100_000)
    disk.check()


def test_deleting_and_collecting_make_room_with_no_byte_free(disk):
    assert disk.write(1000)
    disk.cairn.run("--namespace", "old", "write", "/large", stdin=disk.rng.randbytes(4 << 20))
    disk.fill()
    assert not disk.write(1 << 20)
    disk.fill()
    disk.cairn.run("namespace", "delete", "old", "--yes")
    disk.fill()
    disk.cairn.run("gc")
    assert disk.write(1 << 20)
    disk.check()
    disk.cairn.run("verify")


def test_a_command_too_large_to_record_is_refused_once(disk):
    def run(script, **options):
        return disk.cairn.attempt("exec", "--no-sandbox", "--", "sh", "-c", script, **options)

    assert disk.write(100)
    room = shutil.disk_usage(disk.cairn.store).free
    for _ in range(3):
        refused = run("cat > large", stdin=disk.rng.randbytes(room * 5 // 8))
        assert refused.returncode == 3, refused.stderr
        assert b"discarded" in refused.stderr and b"cairn workdirs free" in refused.stderr
        assert shutil.disk_usage(disk.cairn.store).free > room * 3 // 4
    disk.cairn.run("--namespace", "other", "write", "/a", stdin=disk.rng.randbytes(1 << 20))
    after = run("rm -f large; ls")
    assert (after.returncode, after.stdout, after.stderr) == (0, b"file0\n", b"")
    disk.check()


def test_files_too_large_for_a_working_copy_leave_the_disk_as_it_was(disk):
    assert disk.write(100) and disk.write(shutil.disk_usage(disk.cairn.store).free * 5 // 8)
    refused = disk.cairn.attempt("exec", "--no-sandbox", "--", "true")
    assert refused.returncode == 3 and b"cairn rm" in refused.stderr, refused.stderr
    disk.cairn.run("--namespace", "other", "write", "/a", stdin=disk.rng.randbytes(1 << 20))
    disk.cairn.run("rm", "/file1")
    assert disk.cairn.run("exec", "--no-sandbox", "--", "ls") == b"file0\n"
