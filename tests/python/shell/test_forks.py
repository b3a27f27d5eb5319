"""A fork's first command on a disk that clones files, and the budget for idle directories."""

import os
import subprocess
import time

import pytest

from support.cairn import Cairn
from support.mounts import loop_mounted, run

MIB = 1 << 20
# A cache that changed within a clock tick of the fork is not cloned.
TICK = "sleep 0.02"
INSTALL = f"mkdir -p node_modules/a; head -c 4M /dev/urandom > node_modules/a/lib; {TICK}"


def sh(cairn, script, namespace="default"):
    return cairn.run("--ns", namespace, "exec", "--no-sandbox", "--", "sh", "-c", script).decode()


def project(cairn):
    cairn.run("write", "/.gitignore", stdin=b"node_modules\n.venv\ntarget\nscratch\n")
    cairn.run("write", "/src/data", stdin=os.urandom(4 * MIB))
    cairn.run("write", "/src/note", stdin=b"one")
    cairn.run("settings", "set", "ignore", "git")
    return cairn


@pytest.fixture
def disk(root, tmp_path):
    image = tmp_path / "disk.img"
    run("truncate", "--size=300M", image)
    run("mkfs.xfs", "-q", image)
    with loop_mounted(tmp_path / "disk", image) as point:
        yield point
    image.unlink()


def used(disk):
    run("sync", "--file-system", disk)
    found = os.statvfs(disk)
    return (found.f_blocks - found.f_bfree) * found.f_frsize


def test_a_fork_shares_blocks_and_cannot_change_its_source(binary, disk):
    cairn = project(Cairn(binary, disk))
    sums = "cksum src/data src/note node_modules/a/lib"
    original = sh(cairn, f"{INSTALL}; {sums}")
    cairn.run("fork", "trial")
    before = used(disk)
    assert sh(cairn, sums, "trial") == original
    assert used(disk) - before < 2 * MIB
    assert len(cairn.json("--ns", "trial", "log")) == 1, "the clones are no change"

    overwrite = "for f in src/note node_modules/a/lib; do echo 2 | dd of=$f conv=notrunc; done"
    assert sh(cairn, f"{overwrite}; {sums}", "trial") != original
    assert sh(cairn, sums) == original
    assert cairn.run("--ns", "trial", "cat", "/src/note") == b"2\ne"


def test_nothing_that_the_source_gained_later_or_that_leads_back_to_it_is_shared(binary, disk):
    cairn = project(Cairn(binary, disk))
    venv = 'mkdir .venv; touch .venv/pyvenv.cfg; echo "#!$PWD/.venv/python" > .venv/pip'
    sh(cairn, f"{INSTALL}; {venv}; mkdir target; touch target/built; {TICK}")
    cairn.run("write", "/later", stdin=b"")
    cairn.run("fork", "earlier", "--at", "3")
    cairn.run("fork", "trial")
    sh(cairn, "printf two > src/note; echo secret >> node_modules/a/lib")
    listing = "LC_ALL=C ls -A; cat src/note"
    assert sh(cairn, listing, "trial").split() == [".gitignore", "later", "src", "target", "one"]
    assert sh(cairn, listing, "earlier").split() == [".gitignore", "src", "one"]


def test_forks_share_with_each_other_and_with_a_tracked_folder(binary, disk):
    cairn = project(Cairn(binary, disk))
    cairn.run("fork", "first")
    cairn.run("fork", "second")
    expected = sh(cairn, f"{INSTALL}; cksum src/*", "first")

    folder = disk / "folder"
    folder.mkdir()
    (folder / ".gitignore").write_text("node_modules\n")
    subprocess.run(f"{INSTALL}; head -c 4M /dev/urandom > data", shell=True, cwd=folder, check=True)
    cairn.run("track", folder)
    (name,) = set(cairn.run("namespace", "list").decode().split()) - {"default", "first", "second"}
    cairn.run("--ns", name, "fork", "third")

    before = used(disk)
    assert sh(cairn, "cksum src/*; ls -d node_modules; true", "second") == expected
    sh(
        cairn,
        f"cmp data {folder}/data && cmp node_modules/a/lib {folder}/node_modules/a/lib",
        "third",
    )
    assert used(disk) - before < 2 * MIB


def test_idle_directories_are_freed_oldest_first_and_nothing_is_lost(binary, tmp_path):
    cairn = project(Cairn(binary, tmp_path, env={**os.environ, "CAIRN_IDLE_WORKDIRS": "10MiB"}))
    workdirs, places = cairn.store / "workdirs", {}
    for name in ("old", "newer", "active"):
        cairn.run("fork", name)
        script = f"{INSTALL}; mkdir scratch; truncate -s 40M scratch/large; pwd"
        places[name] = workdirs / sh(cairn, script, name).strip()
    for path, hours in [(places["old"], 2), (places["newer"], 1)]:
        os.utime(path.with_name("lock"), (time.time() - hours * 3600,) * 2)
    os.utime(workdirs / "sizes", (0, 0))

    sh(cairn, "true")
    for kept in ("src/data", "node_modules"):
        assert [name for name, at in places.items() if (at / kept).exists()] == ["newer", "active"]
    again = cairn.attempt(
        "--ns=old", "exec", "--no-sandbox", "--", "ls", "src/data", "scratch/large"
    )
    assert again.returncode == 0 and b"node_modules' was removed" in again.stderr
    assert cairn.run("--ns=old", "cat", "/src/note") == b"one"

    cairn.env["CAIRN_IDLE_WORKDIRS"] = "plenty"
    refused = cairn.attempt("exec", "--no-sandbox", "--", "true")
    assert refused.returncode != 0 and b"give a size" in refused.stderr


def test_an_ignored_file_that_was_over_the_budget_outlasts_the_freeing(binary, tmp_path):
    cairn = Cairn(binary, tmp_path)
    cairn.run("write", "/.gitignore", stdin=b"*.bin\n")
    cairn.run("settings", "set", "ignore", "git")
    names = [f"{number}.bin" for number in range(9)]
    sh(cairn, f"truncate -s 30M {' '.join(names)}")
    assert cairn.attempt("stat", "/8.bin").returncode != 0, "it is not saved"
    cairn.run("workdirs", "free")
    for name in names[:8]:
        cairn.run("rm", name)
    assert sh(cairn, "ls").split() == ["8.bin"]
