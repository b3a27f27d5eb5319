"""Runs scripted tool calls in each framework's own loop; as a program, in a process of its own."""

import json
import sys

import cairnfs
from scripted import scripted

PROMPT = {"messages": [{"role": "user", "content": "Go."}]}


def build(framework, source, calls, template=None, middleware=()):
    if framework == "langchain":
        from langchain.agents import create_agent

        from cairnfs.langchain import CairnToolkit

        tools = CairnToolkit(source, template=template).get_tools()
        return create_agent(scripted(*calls), tools, middleware=middleware)
    from deepagents import create_deep_agent

    from cairnfs.deepagents import CairnBackend, CairnSandbox

    backend = CairnSandbox if framework == "sandbox" else CairnBackend
    return create_deep_agent(scripted(*calls), backend=backend(source), middleware=middleware)


def answers(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def write(framework, path, content):
    if framework == "langchain":
        return "writeWorkspaceFile", {"path": path, "content": content}
    return "write_file", {"file_path": path, "content": content}


def edit(framework, path, find, replace):
    if framework == "langchain":
        return "editWorkspaceFile", {"path": path, "find": find, "replace": replace}
    return "edit_file", {"file_path": path, "old_string": find, "new_string": replace}


def read(framework, path):
    if framework == "langchain":
        return "readWorkspaceFile", {"path": path}
    return "read_file", {"file_path": path}


if __name__ == "__main__":
    framework, place, calls = sys.argv[1:]
    agent = build(framework, cairnfs.open(place).workspace("chat"), json.loads(calls))
    agent.invoke(PROMPT)
