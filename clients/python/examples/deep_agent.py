"""A deepagents agent edits a file, and the edit is taken back."""

from tempfile import TemporaryDirectory

from deepagents import create_deep_agent

import cairnfs
from cairnfs.deepagents import CairnBackend
from scripted import scripted

model = scripted(
    ("write_file", {"file_path": "/plan.md", "content": "Ship on Friday.\n"}),
    ("edit_file", {"file_path": "/plan.md", "old_string": "Friday", "new_string": "Monday"}),
)

with TemporaryDirectory() as directory, cairnfs.open(directory) as store:
    workspace = store.workspace("user/42")
    agent = create_deep_agent(model, backend=CairnBackend(workspace))
    agent.invoke({"messages": [{"role": "user", "content": "Plan the release."}]})

    assert workspace.read_text("/plan.md") == "Ship on Monday.\n"
    workspace.undo()
    print(workspace.read_text("/plan.md"), end="")
