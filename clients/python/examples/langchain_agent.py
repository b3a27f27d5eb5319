"""A LangChain agent gets the tools and the manifest, and its edit is taken back."""

from tempfile import TemporaryDirectory

from langchain.agents import create_agent

import cairnfs
from cairnfs.langchain import CairnToolkit
from scripted import scripted

model = scripted(
    ("writeWorkspaceFile", {"path": "/plan.md", "content": "Ship on Friday.\n"}),
    ("editWorkspaceFile", {"path": "/plan.md", "find": "Friday", "replace": "Monday"}),
)

with TemporaryDirectory() as directory, cairnfs.open(directory) as store:
    workspace = store.workspace("user/42")
    toolkit = CairnToolkit(workspace)
    agent = create_agent(model, toolkit.get_tools(), system_prompt=toolkit.manifest())
    agent.invoke({"messages": [{"role": "user", "content": "Plan the release."}]})

    assert workspace.read_text("/plan.md") == "Ship on Monday.\n"
    workspace.undo()
    print(workspace.read_text("/plan.md"), end="")
