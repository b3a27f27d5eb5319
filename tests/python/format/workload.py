"""Makes today's writer use each part of the format."""

import json
import random
import subprocess
from functools import partial

from support.frozen import KEYED_EDIT, serving

PROSE = "".join(f"Line {n} of a text that compresses.\n" for n in range(300)).encode()


def folder(path, files):
    path.mkdir()
    for name, content in files.items():
        (path / name).write_bytes(content)
    return path


def discard(cairn, scratch):
    """Rewrites logs and packs, and adds enough blobs for a run."""
    run = partial(cairn.run, "--ns", "rewritten")
    for count in range(5):
        run("write", "/count", stdin=b"%d" % count)
        if count == 0:
            run("checkpoint", "early")
            run("write", "/secret", stdin=b"secret")
    run("prune", "--keep-last", 2)
    run("purge", "/secret", "--yes")
    cairn.run("gc")

    many = folder(scratch / "many", {str(n): b"%d" % n for n in range(300)})
    for _ in range(2):
        cairn.run("--ns", "deleted", "import", many)
        cairn.run("namespace", "delete", "deleted", "--yes")
    cairn.run("--ns", "deleted", "write", "/again", stdin=b"another incarnation")


def explain(cairn):
    """Makes steps that say what they were."""
    run = partial(cairn.run, "--ns", "explained")
    for name in "abc":
        turn = "other" if name == "b" else "taken back"
        run("write", f"/{name}", "--turn", turn, "--message", f"Why {name}", stdin=b"text")
    run("revert", "--of-turn", "taken back")
    run("exec", "--", "sh", "-c", "mkdir old; touch old/file; exit 7", status=7)
    run("mv", "/old", "/new")


def revert_a_hunk(cairn, token):
    for turn in ("first", "second"):
        cairn.run("--ns", "hunks", "write", "/a", "--turn", turn, stdin=f"{turn}\n".encode())
    hunk = {"path": "/a", "from_start": 1, "from_lines": 1, "to_start": 1, "to_lines": 1}
    with serving(cairn, token) as send:
        send("hunks/revert", {"of_turn": "second", "hunk": hunk})


def track(cairn, scratch):
    """Makes the steps of a tracked folder, one of which two agents share."""
    project = folder(scratch / "project", {".gitignore": b".env", ".env": b"KEY"})
    (project / ".env").chmod(0o600)
    subprocess.run(["git", "init", "-q", project], check=True)
    cairn.run("--ns", "tracked", "track", project)
    for event in ("PreToolUse", "PostToolUse"):
        for session in ("one", "two"):
            call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": session}
            call |= {"hook_event_name": event, "session_id": session, "cwd": str(project)}
            cairn.run("hook", "claude", stdin=json.dumps(call).encode())
        (project / "built").write_bytes(b"by either")
    cairn.run("untrack", project)


def remember(cairn, scratch, token):
    """Makes a step through a mount, from another namespace."""
    config = scratch / "mounts.toml"
    mount = 'path = "/memory", access = "readwrite", source = "user/{user}/memory"'
    config.write_text(f"mounts = [{{ {mount} }}]")
    with serving(cairn, token, "--config", config) as send:
        send("user%2F1%2Fchat/tools/writeWorkspaceFile", {"path": "/memory/a", "content": "fact"})


def fill(cairn, scratch):
    """Gives a token for the store."""
    token = cairn.json("token", "create", "--scope", "*", "--name", "fixture")["token"]
    discard(cairn, scratch)
    explain(cairn)
    revert_a_hunk(cairn, token)
    track(cairn, scratch)
    remember(cairn, scratch, token)
    run = partial(cairn.run, "--ns", "main")
    run("write", "/notes.txt", "--actor", "ada", "--turn", "one", stdin=b"third\n")
    run("write", "/prose.md", "--mime-type", "text/markdown", "--metadata", '{"a":1}', stdin=PROSE)
    run("finalize", "/prose.md", "--kind", "report")
    # Edits far apart make a delta refer to its prefix.
    run("write", "/prose.md", stdin=PROSE.replace(b"50 of", b"fifty of"))
    run("append", "/prose.md", stdin=b"More.\n")
    run("write", "/large", stdin=random.Random(1).randbytes(1_200_000))
    run("append", "/large", stdin=b"Its last chunk becomes a delta.")
    run("mkdir", "/re\u0301sume\u0301/empty")
    run("cp", "/notes.txt", "/copy")
    run("mv", "/copy", "/re\u0301sume\u0301/cafe\u0301")
    run("rm", "/large")
    run("undo")
    run("checkpoint", "part", "/prose.md")
    run("fork", "branch")
    cairn.run("--ns", "branch", "rm", "/large")
    run("merge", "branch")
    with serving(cairn, token) as send:
        send("main/index", {"path": "memo", "text": "basalt columns"})
        send(*KEYED_EDIT)
    wide = folder(scratch / "wide", {"run": b""})
    (wide / "run").chmod(0o755)
    # Enough for branch nodes and a tree of changes.
    for n in range(40):
        (wide / str(n)).symlink_to("run")
    run("import", wide)
    return token
