"""How to point each agent program at the scripted model, and what it calls its tools."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .model import Call, Json

DUMMY_KEY = "dummy"


@dataclass
class Program:
    command: list[str]
    # Makes a later prompt go on with the same conversation.
    resume: list[str]
    environment: dict[str, str]
    shell: Callable[[str], Call]
    write: Callable[[Path, str], Call]


def save(path: Path, settings: Json | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(settings if isinstance(settings, str) else json.dumps(settings))


def claude(packages: Path, _home: Path, url: str) -> Program:
    program = next(packages.glob("@anthropic-ai/claude-code-linux-*/claude"))
    return Program(
        command=[str(program), "--allowedTools", "Bash,Write", "--print"],
        resume=["--continue"],
        environment={
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        shell=lambda line: Call("Bash", {"command": line}),
        write=lambda path, text: Call("Write", {"file_path": str(path), "content": text}),
    )


def codex(packages: Path, home: Path, url: str) -> Program:
    settings = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.apps = false
        features.plugins = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        wire_api = "responses"
        [projects."{home.parent}/project"]
        trust_level = "trusted"
    """
    save(home / ".codex/config.toml", settings)

    def write(path: Path, text: str) -> Call:
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")

    # The trial is in a sandbox already, and nobody is there to approve the hooks.
    unattended = ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]
    return Program(
        command=[str(packages / ".bin/codex"), "exec", *unattended],
        resume=["resume", "--last"],
        environment={},
        shell=lambda line: Call("exec_command", {"cmd": line}),
        write=write,
    )


def gemini(packages: Path, home: Path, url: str) -> Program:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    save(home / ".gemini/settings.json", settings)
    return Program(
        command=[str(packages / ".bin/gemini"), "--yolo", "--model", "gemini-2.5-pro"],
        resume=["--resume", "latest"],
        environment={
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        shell=lambda line: Call("run_shell_command", {"command": line}),
        write=lambda path, text: Call("write_file", {"file_path": str(path), "content": text}),
    )


def opencode(packages: Path, home: Path, url: str) -> Program:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {"scripted": {}},
    }
    settings = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
    save(home / ".config/opencode/opencode.json", settings)
    quiet = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"]
    return Program(
        command=[str(min(packages.glob("opencode-linux-*/bin/opencode"))), "run"],
        resume=["--continue"],
        environment={f"OPENCODE_DISABLE_{name}": "1" for name in quiet}
        | {"npm_config_offline": "true"},
        shell=lambda line: Call("bash", {"command": line, "description": "A command"}),
        write=lambda path, text: Call("write", {"filePath": str(path), "content": text}),
    )


def opencode2(packages: Path, home: Path, url: str) -> Program:
    program = next(packages.glob("@opencode/cli-linux-*64/bin/opencode"))
    return replace(
        opencode(packages, home, url),
        command=[str(program), "run"],
        shell=lambda line: Call("shell", {"command": line}),
        write=lambda path, text: Call("write", {"path": str(path), "content": text}),
    )


PROGRAMS = {program.__name__: program for program in [claude, codex, gemini, opencode, opencode2]}
