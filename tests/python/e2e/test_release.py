"""The packages of `scripts/release.py`. A small program stands in for Cairn, which packs slowly."""

import json
import platform
import shutil
import subprocess
import sys
import tarfile

import pytest

from support import REPOSITORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it packs a program for Linux")
OWN, OTHER = ("x64", "arm64") if platform.machine() == "x86_64" else ("arm64", "x64")


def pack(name, out):
    command = [sys.executable, REPOSITORY / "scripts/release.py", "pack", name]
    arguments = [shutil.which("echo"), "--out", out]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)


def test_each_package_holds_a_program_that_runs(tmp_path):
    done = pack(f"linux-{OWN}", tmp_path)
    assert done.returncode == 0, done.stderr
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path, check=True)
    (archive,), (wheel,), (npm,) = (tmp_path.glob(f"*.{kind}") for kind in ("tar.gz", "whl", "tgz"))
    for packed in (archive, npm):
        with tarfile.open(packed) as opened:
            opened.extractall(tmp_path, filter="data")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path / "site", wheel], check=True)

    for folder in (archive.name.removesuffix(".tar.gz"), "package/bin", "site/bin"):
        assert subprocess.check_output([tmp_path / folder / "cairn", "runs"]) == b"runs\n"
    assert (tmp_path / "site/cairnfs/py.typed").exists()
    manifest = json.loads((tmp_path / "package/package.json").read_text())
    assert (manifest["name"], manifest["cpu"]) == (f"cairnfs-linux-{OWN}", [OWN])
    assert all(f"-{manifest['version']}-" in packed.name for packed in (archive, wheel))


@pytest.mark.parametrize("name", [f"linux-{OTHER}", f"macos-{OWN}"])
def test_a_program_for_another_platform_is_refused(tmp_path, name):
    assert f"is not a program for {name}" in pack(name, tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
