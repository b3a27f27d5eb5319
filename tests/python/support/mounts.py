"""Small file systems of the trials' own."""

import contextlib
import subprocess


def run(*command):
    subprocess.run(command, check=True)


def make_ext4(image, mib):
    with image.open("wb") as file:
        file.truncate(mib << 20)
    eager = "lazy_itable_init=0,lazy_journal_init=0"
    run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", eager, image)
    return image


@contextlib.contextmanager
def mounted(point, *source):
    point.mkdir(exist_ok=True)
    run("mount", *source, point)
    try:
        yield point
    finally:
        # A lazy unmount takes effect even if a failed trial left a file open.
        if subprocess.run(["umount", point], check=False).returncode:
            run("umount", "--lazy", point)
            raise AssertionError(f"{point} was still in use")


def loop_mounted(point, image):
    """The kernel detaches the loop device when it is unmounted."""
    return mounted(point, "-o", "loop", image)


@contextlib.contextmanager
def frozen(point):
    """Blocks every write to the file system mounted at `point`."""
    assert point.is_mount(), "this would freeze the file system around it"
    try:
        run("fsfreeze", "--freeze", point)
        yield
    finally:
        run("fsfreeze", "--unfreeze", point)
