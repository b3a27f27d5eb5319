"""The life of the watcher process."""

import json
import re
import subprocess

from support.waiting import eventually


def test_a_watcher_that_a_hook_starts_outlives_the_hook(project):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "go"}
    project.env["CAIRN_WATCHER"] = "on"
    project.run("hook", "claude", stdin=json.dumps(event | {"cwd": str(project.root)}).encode())
    pattern = f"watch-folder -- .* {re.escape(str(project.root.resolve()))} "
    eventually(lambda: subprocess.run(["pgrep", "-f", pattern], check=False).returncode == 0)
