"""Takes two users through the application, with a server of its own and a scripted model."""

import io
import json
import subprocess
import zipfile
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import cairnfs
import httpx
from cairnfs.models import Question
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from app import Account, Admin, Session


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *args: Any, **kwargs: Any) -> "ScriptedModel":
        return self


def writing(*files: tuple[str, str]) -> ScriptedModel:
    """A model that writes one of these files in each turn."""
    replies = []
    for path, content in files:
        arguments = {"path": path, "content": content}
        call = {"name": "writeWorkspaceFile", "args": arguments, "id": uuid4().hex}
        replies += [AIMessage("", tool_calls=[call]), AIMessage("Done.")]
    return ScriptedModel(messages=iter(replies))


def approve(question: Question) -> bool:
    print(f"The assistant asks to make this change, and Ann agrees:\n{question.patch}")
    return True


def paths(session: Session) -> list[str]:
    return [file.path for file in session.files.glob("*")]


def ann_writes(store: cairnfs.Store, account: Account) -> None:
    model = writing(
        ("/published/news.md", "We ship on Friday.\n"),
        ("/published/launch.md", "We ship on Monday.\n"),
    )
    ann = Session(store, account, model)
    ann.upload("dates.txt", io.BytesIO(b"Friday or Monday\n"))
    message = ann.send("Announce Friday.", approve)
    assert ann.files.read_text("/published/news.md") == "We ship on Friday.\n"

    ann.upload("logo.svg", io.BytesIO(b"<svg/>"))
    ann.edit(message, "Announce Monday.", approve)
    print("After she edits her message, Ann has", *paths(ann))
    assert not ann.files.exists("/published/news.md")
    assert ann.files.exists("/uploads/logo.svg")
    assert [said.text for said in ann.messages() if said.type == "human"] == ["Announce Monday."]

    archive = zipfile.ZipFile(io.BytesIO(httpx.get(ann.download_link()).content))
    print("Her download has", *archive.namelist())
    assert archive.read("launch.md") == b"We ship on Monday.\n"


def main(url: str, admin_token: str) -> None:
    with cairnfs.open(url, token=admin_token) as store:
        admin = Admin(store)
        ann, bo = admin.sign_up(), admin.sign_up()
        with cairnfs.open(url, token=ann.token) as hers:
            ann_writes(hers, ann)

        with cairnfs.open(url, token=bo.token) as his:
            session = Session(his, bo, writing(("/published/news.md", "Not yet.\n")))
            session.send("Publish something.", approve=lambda question: False)
            assert all(name.startswith(f"user/{bo.id}/") for name in his.namespaces())

            assert admin.erase(ann).complete
            assert list(store.namespaces(prefix=f"user/{ann.id}/")) == []
            print(
                "Ann is erased. Bo refused his assistant's change, and has",
                *paths(session),
            )
            assert paths(session) == ["/drafts/style.md"]


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        command = [
            "cairn",
            "--store",
            directory,
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--json",
        ]
        command += ["--quiet", "--exit-with-stdin"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout
            greeting = json.loads(server.stdout.readline())
            main(greeting["url"], greeting["token"])
