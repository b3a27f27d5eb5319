"""Stand-ins that run the installed hooks with each agent's events.

The shapes are those that the real programs sent in `benches/agents`. Cursor's are from its manual.
"""

import json
import subprocess
import uuid
from contextlib import contextmanager
from typing import ClassVar

from support import TIMEOUT


class Claude:
    name, settings = "claude", ".claude/settings.json"
    prompt_event, before, after, stop = "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"
    failed = "PostToolUseFailure"
    shell_tool, write_tool = "Bash", "Write"
    answer = b""

    def __init__(self, project):
        self.project, self.session, self.turn = project, str(uuid.uuid4()), None
        project.run("hook", "install", self.name)
        self.installed = (project.root / self.settings).read_text()

    def common(self):
        return {"session_id": self.session, "prompt_id": self.turn, "cwd": str(self.project.root)}

    def command(self, event):
        return json.loads(self.installed)["hooks"][event][0]["hooks"][0]["command"]

    def payload(self, event, **fields):
        return json.dumps({**self.common(), "hook_event_name": event, **fields}).encode()

    def send(self, event, **fields):
        self.spawn(["sh", "-c", self.command(event)], self.payload(event, **fields))

    def spawn(self, command, stdin):
        options = {"env": self.project.env, "capture_output": True, "timeout": TIMEOUT}
        done = subprocess.run(command, input=stdin, check=True, **options)
        assert (done.stdout, done.stderr) == (self.answer, b"")

    def prompt(self, text="Go on"):
        self.turn = str(uuid.uuid4())
        self.send(self.prompt_event, prompt=text)

    def end_turn(self):
        self.send(self.stop)

    def call_fields(self, tool, arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}

    def begin(self, tool="Bash", arguments=None, **fields):
        fields |= self.call_fields(tool, arguments or {"command": "make"})
        self.send(self.before, **fields)
        return fields

    @contextmanager
    def call(self, tool="Bash", arguments=None):
        fields = self.begin(tool, arguments)
        yield
        self.send(self.after, **fields)

    def shell(self, line):
        fields = self.begin(self.shell_tool, {"command": line})
        status = subprocess.run(line, shell=True, env=self.project.env, check=False).returncode
        self.send(self.failed if status else self.after, **fields)

    def write_input(self, name, text):
        return {"file_path": str(self.project.root / name), "content": text}

    def write(self, name, text, meanwhile=lambda: None):
        with self.call(self.write_tool, self.write_input(name, text)):
            self.project.write(name, text)
            meanwhile()

    @property
    def actor(self):
        """The actor of the newest turn, which must be this agent's."""
        actor = self.project.json("log", "--turns")[0]["actor"]
        assert actor.startswith(f"{self.name}:")
        return actor


class Codex(Claude):
    name, settings = "codex", ".codex/hooks.json"
    failed, write_tool = "PostToolUse", "apply_patch"

    def common(self):
        return {"session_id": self.session, "turn_id": self.turn, "cwd": str(self.project.root)}

    def write_input(self, name, text):
        return {"command": f"*** Begin Patch\n*** Add File: {name}\n+{text}*** End Patch"}


class Gemini(Claude):
    name, settings = "gemini", ".gemini/settings.json"
    prompt_event, before, after, stop = "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"
    failed, shell_tool, write_tool = "AfterTool", "run_shell_command", "write_file"

    def common(self):
        return {"session_id": self.session, "cwd": str(self.project.root)}

    def call_fields(self, tool, arguments):
        return {"tool_name": tool, "tool_input": arguments}


class Cursor(Claude):
    name, settings = "cursor", ".cursor/hooks.json"
    prompt_event, before, after, stop = "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"
    failed, shell_tool, answer = "postToolUseFailure", "Shell", b"{}\n"

    def common(self):
        ids = {"conversation_id": self.session, "generation_id": self.turn, "cursor_version": "2"}
        return {**ids, "cwd": "", "workspace_roots": [str(self.project.root)]}

    def command(self, event):
        return json.loads(self.installed)["hooks"][event][0]["command"]


class Opencode(Claude):
    """Calls the plugin as opencode 1 does."""

    name, settings = "opencode", ".opencode/plugins/cairn.js"
    failed, shell_tool, write_tool = "PostToolUse", "bash", "write"
    DRIVER = """
        const hooks = await plugin.server({ directory });
        const call = { sessionID, tool: e.tool_name, callID: e.tool_use_id };
        const typed = { message: { id: e.prompt_id }, parts: [{ type: "text", text: e.prompt }] };
        await {
          UserPromptSubmit: () => hooks["chat.message"]({ sessionID }, typed),
          PreToolUse: () => hooks["tool.execute.before"](call, { args: e.tool_input }),
          PostToolUse: () => hooks["tool.execute.after"]({ ...call, args: e.tool_input }, {}),
          Stop: () => hooks.event({ event: { type: "session.idle", properties: { sessionID } } }),
        }[e.hook_event_name]();
    """
    PATH_KEY: ClassVar = "filePath"

    def send(self, event, **fields):
        program = f"""
            const source = encodeURIComponent({json.dumps(self.installed)});
            const plugin = (await import("data:text/javascript," + source)).default;
            const e = {self.payload(event, **fields).decode()};
            const {{ session_id: sessionID, cwd: directory }} = e;
        """
        self.spawn(["node", "--input-type=module"], (program + self.DRIVER).encode())

    def write_input(self, name, text):
        return {self.PATH_KEY: str(self.project.root / name), "content": text}


class Opencode2(Opencode):
    shell_tool = "shell"
    DRIVER = """
        const hooks = {};
        const domain = { hook: async (name, hook) => (hooks[name] = hook) };
        const end = { type: "session.execution.succeeded", data: { sessionID } };
        const event = { subscribe: () => (e.hook_event_name === "Stop" ? [end] : []) };
        await plugin.setup({ location: { directory }, tool: domain, session: domain, event });
        const call = { sessionID, tool: e.tool_name, id: e.tool_use_id, input: e.tool_input };
        const typed = { sessionID, messageID: e.prompt_id, prompt: { text: e.prompt } };
        await {
          UserPromptSubmit: () => hooks.prompt(typed),
          PreToolUse: () => hooks["execute.before"](call),
          PostToolUse: () => hooks["execute.after"](call),
        }[e.hook_event_name]?.();
    """
    PATH_KEY = "path"


ALL = [Claude, Codex, Gemini, Cursor, Opencode, Opencode2]
