"""Runs real agent programs against a scripted model, and takes one of three prompts back.

    cd benches && python3 -m agents ../target/debug/cairn

It downloads about 2 GB from npm, without running install scripts, and needs Linux, bubblewrap, git
and Node.js. Each agent runs with no network but loopback, an emptied environment, a dummy key, and
a home and a project that exist only in memory. It cannot see your own home.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from .programs import PROGRAMS
from .trial import HOME, PACKAGES, PROJECT

VERSIONS = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
    "@opencode/cli@2.2.5",
]
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/hosts"]


def sandbox(cairn: Path, packages: Path) -> list[str]:
    node = Path(shutil.which("node") or sys.exit("install Node.js first")).resolve()
    command = ["bwrap", "--unshare-all", "--uid", "1000", "--die-with-parent", "--new-session"]
    command += ["--clearenv", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in [*SYSTEM, sys.base_prefix]:
        command += ["--ro-bind-try", path, path]
    for source, target in [
        (cairn, "/trial/bin/cairn"),
        (node, "/trial/bin/node"),
        (packages, PACKAGES),
        (Path(__file__).parent, "/trial/agents"),
    ]:
        command += ["--ro-bind", str(source.resolve()), str(target)]
    command += ["--tmpfs", str(HOME), "--tmpfs", str(PROJECT), "--chdir", "/trial"]
    command += ["--setenv", "HOME", str(HOME), "--setenv", "SHELL", "/bin/bash"]
    return [*command, "--setenv", "PATH", "/trial/bin:/usr/local/bin:/usr/bin:/bin"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cairn", type=Path, help="the binary to try")
    parser.add_argument("--agent", action="append", choices=PROGRAMS, help="default: all")
    default = Path(__file__).parents[2] / "target/agents"
    parser.add_argument("--downloads", type=Path, default=default, help="where the programs go")
    args = parser.parse_args()
    packages = args.downloads / "node_modules"
    if not packages.exists():
        install = ["npm", "install", "--ignore-scripts", "--prefix", str(args.downloads)]
        subprocess.run([*install, *VERSIONS], check=True)
    trial = [*sandbox(args.cairn, packages), str(Path(sys.executable).resolve()), "-m"]
    failed = [
        agent
        for agent in args.agent or PROGRAMS
        if subprocess.run([*trial, "agents.trial", agent], check=False).returncode != 0
    ]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
