#!/usr/bin/env python3
"""Builds what a user installs without Rust: an archive, a wheel and an npm package per platform.

  pip install -r scripts/requirements.txt     # zig, which links for every platform, and the packers
  scripts/release.py build linux-x64 linux-arm64 macos-arm64 macos-x64
  scripts/release.py try linux-arm64          # under qemu, where this machine cannot run it
  scripts/release.py check macos-arm64        # clippy alone, which needs no linker and no SDK

It also needs Node and npm. `cargo` needs each platform's standard library: run `rustup target add`,
or pass --rust to fetch a toolchain from conda-forge with micromamba. Linking for macOS on another
system needs Apple's SDK in SDKROOT. Running an Arm program on x86-64 needs Debian's qemu-user and
libc6-arm64-cross.
"""

import argparse
import hashlib
import os
import platform as host
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pyproject_metadata import StandardMetadata

ROOT = Path(__file__).resolve().parent.parent
TARGET_DIR = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
LICENCES = ("LICENSE-APACHE", "LICENSE-MIT")
# The oldest systems that the programs run on: glibc 2.17 and macOS 11.
GLIBC_MINOR = 17
MACOS_MAJOR = 11


@dataclass(frozen=True)
class Platform:
    name: str
    system: str
    cpu: str
    # The number that names the processor in a program's header.
    header_cpu: int

    @property
    def triple(self) -> str:
        return f"{self.cpu}-{'unknown-linux-gnu' if self.system == 'linux' else 'apple-darwin'}"

    @property
    def built_program(self) -> Path:
        return TARGET_DIR / self.triple / "release/cairn"

    @property
    def is_host(self) -> bool:
        return (self.system, self.cpu) == (
            sys.platform,
            host.machine().replace("arm64", "aarch64"),
        )


PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform("linux-x64", "linux", "x86_64", 62),
        Platform("linux-arm64", "linux", "aarch64", 183),
        Platform("macos-x64", "darwin", "x86_64", 0x0100_0007),
        Platform("macos-arm64", "darwin", "aarch64", 0x0100_000C),
    )
}


def run(
    *command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None
) -> None:
    subprocess.run(command, cwd=cwd, env=env, check=True)


def conda_toolchain(version: str, platform: Platform) -> Path:
    """The `bin` of a Rust toolchain that has the standard library of `platform`."""
    prefix = TARGET_DIR / f"rust-{version}"
    needed = [platform, *(it for it in PLATFORMS.values() if it.is_host)]
    if not all((prefix / "lib/rustlib" / it.triple).is_dir() for it in needed):
        names = ["rust", *(f"rust-std-{it.triple}" for it in needed)]
        verb = "install" if prefix.exists() else "create"
        # Its dependencies are a C toolchain, which the machine has already.
        options = ("-q", "-y", "--no-deps", "--override-channels", "-c", "conda-forge")
        run(
            "micromamba",
            verb,
            *options,
            "-p",
            prefix,
            *(f"{it}={version}" for it in names),
        )
    return prefix / "bin"


def cargo(action: str, platform: Platform, rust: str | None, *arguments: str) -> None:
    # cargo-zigbuild and zig lie in this Python's environment, which need not be activated.
    tools = [conda_toolchain(rust, platform)] if rust else []
    path = os.pathsep.join(
        map(str, [*tools, Path(sys.executable).parent, os.environ["PATH"]])
    )
    env = os.environ | {"PATH": path, "MACOSX_DEPLOYMENT_TARGET": f"{MACOS_MAJOR}.0"}
    if platform.system == "darwin" and sys.platform == "darwin":
        command = ["cargo", action]
    else:
        command = ["cargo-zigbuild", "zigbuild" if action == "build" else action]
    target = platform.triple + (
        f".2.{GLIBC_MINOR}" if platform.system == "linux" else ""
    )
    run(
        *command,
        "--locked",
        "--target",
        target,
        "--target-dir",
        TARGET_DIR,
        *arguments,
        env=env,
    )


def check_program(program: Path, platform: Platform) -> None:
    with program.open("rb") as file:
        header = file.read(20)
    if platform.system == "linux":
        fits = header[:4] == b"\x7fELF" and header[18:] == struct.pack(
            "<H", platform.header_cpu
        )
    else:
        fits = header[:8] == struct.pack("<II", 0xFEED_FACF, platform.header_cpu)
    if not fits:
        sys.exit(f"{program} is not a program for {platform.name}")


def pack_archive(program: Path, platform: Platform, out: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o755 if entry.name.endswith("/cairn") else 0o644
        return entry.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)

    name = f"cairn-{VERSION}-{platform.name}"
    with tarfile.open(
        out / f"{name}.tar.gz", "w:gz", compresslevel=6, dereference=True
    ) as archive:
        archive.add(program, f"{name}/cairn", filter=anonymous)
        for text in ("README.md", *LICENCES):
            archive.add(ROOT / text, f"{name}/{text}", filter=anonymous)


def wheel_tag(program: Path, platform: Platform) -> str:
    if platform.system == "darwin":
        return f"macosx_{MACOS_MAJOR}_0_{platform.cpu.replace('aarch64', 'arm64')}"
    # A program that was not linked by this script may need a newer glibc, and names its versions.
    needed = map(int, re.findall(rb"\0GLIBC_2\.(\d+)", program.read_bytes()))
    return f"manylinux_2_{max([GLIBC_MINOR, *needed])}_{platform.cpu}"


def pack_wheel(program: Path, platform: Platform, out: Path) -> None:
    """Lays out what maturin would, which cannot take a program that is already built."""
    client = ROOT / "clients/python"
    project = tomllib.loads((client / "pyproject.toml").read_text())
    project["project"] |= {"version": VERSION, "dynamic": []}
    metadata = StandardMetadata.from_pyproject(project, client)
    with tempfile.TemporaryDirectory() as scratch:
        stage, name = Path(scratch), f"{metadata.name}-{VERSION}"
        scripts, info = stage / f"{name}.data/scripts", stage / f"{name}.dist-info"
        no_bytecode = shutil.ignore_patterns("__pycache__")
        shutil.copytree(
            client / "src" / metadata.name, stage / metadata.name, ignore=no_bytecode
        )
        scripts.mkdir(parents=True)
        shutil.copyfile(program, scripts / "cairn").chmod(0o755)
        (info / "licenses").mkdir(parents=True)
        for licence in LICENCES:
            shutil.copy(client / licence, info / "licenses")
        (info / "METADATA").write_bytes(bytes(metadata.as_rfc822()))
        tag = f"py3-none-{wheel_tag(program, platform)}"
        fields = f"Wheel-Version: 1.0\nGenerator: cairn\nRoot-Is-Purelib: false\nTag: {tag}\n"
        (info / "WHEEL").write_text(fields)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, stage)


def pack(program: Path, platform: Platform, out: Path) -> None:
    check_program(program, platform)
    out.mkdir(parents=True, exist_ok=True)
    pack_archive(program, platform, out)
    pack_wheel(program, platform, out)
    cpu = "x64" if platform.cpu == "x86_64" else "arm64"
    packer = ROOT / "clients/typescript/scripts/pack-platform.js"
    run(
        "node",
        packer,
        out,
        platform.system,
        cpu,
        env=os.environ | {"CAIRN_BIN": str(program)},
    )
    packages = sorted(
        file for file in out.iterdir() if file.suffix in (".gz", ".whl", ".tgz")
    )
    sums = (
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        for file in packages
    )
    (out / "SHA256SUMS").write_text("".join(sums))


def try_out(program: Path, platform: Platform) -> None:
    """Has `program` take back an `rm -rf` in a tracked copy of this repository's source."""
    check_program(program, platform)
    if platform.is_host:
        cairn = [str(program)]
    elif platform.system == "linux" and sys.platform == "linux":
        cairn = [
            f"qemu-{platform.cpu}",
            "-L",
            f"/usr/{platform.cpu}-linux-gnu",
            str(program),
        ]
    else:
        sys.exit(f"this machine cannot run a program for {platform.name}")
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        shutil.copytree(ROOT / "src", project / "src")
        (project / "kept.md").write_text(
            "A folder that is all empty counts as not mounted.\n"
        )
        env = {"PATH": os.environ["PATH"], "HOME": home}
        run(*cairn, "track", cwd=project, env=env)
        run(*cairn, "run", "--", "rm", "-rf", project / "src", cwd=project, env=env)
        if (project / "src").exists():
            sys.exit("`cairn run` did not run its command")
        run(*cairn, "revert", "--of-turn", "last", cwd=project, env=env)
        run("diff", "-r", ROOT / "src", project / "src")
        run(*cairn, "verify", cwd=project, env=env)
    print(f"{platform.name}: every file came back")


def parse_arguments() -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    actions = parser.add_subparsers(dest="action", required=True)
    build = actions.add_parser("build", help="compile and pack")
    check = actions.add_parser("check", help="run clippy")
    packing = actions.add_parser("pack", help="pack a program that is built already")
    trying = actions.add_parser("try", help="have a program take back an `rm -rf`")
    for action in (build, check):
        action.add_argument("platforms", nargs="+", choices=PLATFORMS)
        action.add_argument(
            "--rust", metavar="VERSION", help="use this Rust from conda-forge"
        )
    for action in (packing, trying):
        action.add_argument("platforms", nargs=1, choices=PLATFORMS)
        action.add_argument(
            "program", nargs="?", type=Path, help="default: what `build` made"
        )
    for action in (build, packing):
        action.add_argument(
            "--out", type=Path, default=TARGET_DIR / "dist", metavar="DIR"
        )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    platforms = [PLATFORMS[name] for name in args.platforms]
    links_for_macos = args.action == "build" and any(
        it.system == "darwin" for it in platforms
    )
    if links_for_macos and sys.platform != "darwin" and not os.environ.get("SDKROOT"):
        sys.exit(
            "linking for macOS needs Apple's frameworks: build on a Mac, or set SDKROOT"
        )
    for platform in platforms:
        if args.action == "check":
            cargo("clippy", platform, args.rust, "--", "-D", "warnings")
        elif args.action == "build":
            cargo("build", platform, args.rust, "--release", "--bin", "cairn")
            pack(platform.built_program, platform, args.out.resolve())
        elif args.action == "pack":
            pack(
                (args.program or platform.built_program).resolve(),
                platform,
                args.out.resolve(),
            )
        else:
            try_out((args.program or platform.built_program).resolve(), platform)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n`{sys.argv[0]} --help` says what this needs.")
