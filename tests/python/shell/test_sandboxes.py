"""What both sandboxes give a command, what they keep from it, and what they say when they fail."""

import os
import re
import shlex
import socket
import subprocess

import pytest

both_kinds = pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])


def sh(cairn, script, *flags):
    """Gives all that a script printed, and Cairn's remarks."""
    done = cairn.attempt("exec", *flags, "--", "bash", "-c", script)
    return (done.stdout + done.stderr).decode()


@both_kinds
def test_git_commits_with_a_default_identity_and_a_home_that_lasts(cairn, kind):
    def run(script):
        return sh(cairn, script, "--sandbox", kind)

    cairn.run("settings", "set", "ignore", "git")
    cairn.run("write", "/a", stdin=b"1")
    commit = "git add -A && git commit -qm x --allow-empty && git log -1 --format=%an"
    assert run(f"git init -qb main && git status -s && {commit}") == "?? a\nCairn\n"
    run("git config --global user.name Ann")
    assert run(commit) == "Ann\n"
    assert len(cairn.json("log")) == 1
    other = cairn.run(
        "--namespace", "other", "exec", "--sandbox", kind, "--", "sh", "-c", "ls -A ~"
    )
    assert other == b""
    cairn.run("workdirs", "free", "--force")
    assert run("ls -A ~") == ""


@both_kinds
@pytest.mark.parametrize("captured", [True, False])
def test_a_hidden_toolchain_is_named_with_the_flag_that_shows_it(cairn, tmp_path, kind, captured):
    toolchain = tmp_path / "home/.versions/v1"
    (toolchain / "bin").mkdir(parents=True)
    (toolchain / "bin/frob").write_text('#!/bin/sh\necho "$GREETING"')
    (toolchain / "bin/frob").chmod(0o755)
    cairn.env = {"HOME": str(tmp_path / "home"), "PATH": f"{toolchain}/bin:{os.environ['PATH']}"}

    command = ["--json"] * captured + ["exec", "--sandbox", kind, "--", "sh", "-c"]
    said = cairn.attempt(*command, "frob | cat" if captured else "cd . && frob").stderr.decode()
    assert "which the sandbox hides" in said
    flags = shlex.split(re.search(r"start Cairn with (.*?), or", said)[1])
    assert flags == ["--readable", str(toolchain)]
    assert sh(cairn, "frob", "--sandbox", kind, *flags, "--env", "GREETING=a=b") == "a=b\n"
    assert b"hides" not in cairn.attempt(*command, "ls; no-such-program").stderr


def test_exec_takes_the_settings_of_the_tools(cairn, config):
    file = config("""
        mounts = [{path = "/src", access = "readwrite"}]
        guardrails.no_binary = true
        [commands]
        deny = ["rm"]
        sandbox.env = {A = "file"}
    """)
    for path in ["/src/a", "/outside"]:
        cairn.run("write", path)
    assert sh(cairn, "ls; echo $A $B", "--config", file, "--env", "B=flag") == "src\nfile flag\n"
    assert "deny-list" in sh(cairn, "rm src/a", "--config", file)
    assert "discarded" in sh(cairn, "head -c 9 /dev/zero > src/b", "--config", file)
    assert "cannot be enforced" in sh(cairn, "true", "--config", file, "--no-sandbox")
    assert b"no effect" in cairn.attempt("mcp", "--network").stderr


# It asks for nothing, so a kernel that sees the call answers "bad address" or the like.
RING = "import ctypes as c; c.CDLL(None, use_errno=True).syscall(425, 1, 0); print(c.get_errno())"


@both_kinds
def test_system_calls_are_filtered(cairn, kind):
    assert cairn.run("exec", "--sandbox", kind, "--", "python3", "-c", RING) == b"1\n"


def test_the_filter_can_be_left_out(cairn, config):
    count = "grep Seccomp_filters /proc/self/status"
    own = subprocess.run(count, shell=True, capture_output=True, text=True, check=True).stdout
    assert sh(cairn, count) != own
    assert sh(cairn, count, "--config", config("commands.sandbox.all_system_calls = true")) == own


def test_landlock_keeps_a_command_to_its_own_files(cairn, tmp_path):
    private = tmp_path / "private"
    private.write_text("secret")
    cairn.run("--namespace", "other", "write", "/a", stdin=b"secret")
    other = cairn.run("--namespace", "other", "exec", "--sandbox", "landlock", "--", "pwd")
    script = f"""exec 2>/dev/null; cat {private} {other.decode().strip()}/a; ls {cairn.store}
        : > {private}; touch {tmp_path}/new; grep CapEff /proc/self/status
        echo a > $TMPDIR/a && mv $TMPDIR/a ~/a && mkdir d && mv ~/a d && cat d/a"""
    assert sh(cairn, script, "--sandbox", "landlock") == "CapEff:\t0000000000000000\na\n"
    assert private.read_text() == "secret" and not (tmp_path / "new").exists()


def test_landlock_opens_the_network_on_request_and_never_a_unix_socket(cairn, tmp_path):
    path = str(tmp_path / "socket")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path)
        unix.listen()

        def connects(family, address, *flags):
            code = f"import socket as s; s.socket(s.{family}).connect({address!r})"
            command = ["exec", "--sandbox", "landlock", *flags, "--", "python3", "-c", code]
            return cairn.attempt(*command).returncode == 0

        assert not connects("AF_INET", tcp.getsockname())
        assert connects("AF_INET", tcp.getsockname(), "--network")
        assert not connects("AF_UNIX", path, "--network")


@pytest.mark.parametrize(
    ("blocker", "cause"),
    [
        (["--disable-userns"], "the limit on user namespaces"),
        (["--ro-bind", "/dev/null", "/proc/version"], "parts of /proc are masked"),
    ],
)
def test_where_bubblewrap_is_blocked_the_cause_is_named_and_landlock_works(cairn, blocker, cause):
    container = ["bwrap", "--unshare-user", "--unshare-pid", "--uid", "1000", "--gid", "1000"]
    container += ["--dev-bind", "/", "/", "--proc", "/proc", *blocker]
    cairn.command = [*container, *cairn.command]
    said = sh(cairn, "echo ran")
    assert cause in said and "--sandbox landlock" in said and "0.8" not in said
    assert sh(cairn, "echo ran", "--sandbox", "landlock") == "ran\n"


def test_a_filter_that_blocks_bubblewrap_is_named(cairn):
    inner = f"{cairn.binary} --store ~/store exec -- true"
    assert "a system-call filter forbids" in sh(cairn, inner, "--readable", cairn.binary)


def test_an_old_bubblewrap_is_named(cairn, tmp_path):
    (tmp_path / "bwrap").write_text('#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap 0.6.1')
    (tmp_path / "bwrap").chmod(0o755)
    cairn.env = {"PATH": str(tmp_path)}
    assert "older than 0.8" in sh(cairn, "true")
