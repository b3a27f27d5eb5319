"""A writing assistant for many users. Each method is what one route of a web application does."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any
from uuid import uuid4

import cairnfs
from cairnfs.langchain import CairnToolkit
from cairnfs.models import Erasure, Question
from cairnfs.options import Policy
from cairnfs.turns import CairnTurns
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, messages_from_dict, messages_to_dict

TEMPLATE = "templates/writer"
PLAN = {"quota.total_bytes": "50MB"}
POLICY: Policy = {
    "mounts": [
        {"path": "/uploads", "access": "read", "description": "What the user has sent"},
        {"path": "/drafts", "access": "readwrite"},
        {"path": "/published", "access": "readwrite"},
    ],
    "guardrails": {"approval_under": ["/published"]},
}

Approve = Callable[[Question], bool]


@dataclass(frozen=True)
class Account:
    """What the application keeps about a user. All else is in Cairn."""

    id: str
    token: str


class Admin:
    """Makes and erases accounts. Only this part holds a token for all users."""

    def __init__(self, store: cairnfs.Store) -> None:
        self._store = store
        template = store.workspace(TEMPLATE)
        if not template.exists("/drafts/style.md"):
            template.write("/drafts/style.md", "Write short sentences.\n")

    def sign_up(self) -> Account:
        user = uuid4().hex
        self._store.update_settings(PLAN, scope=f"user/{user}/*")
        self._store.workspace(TEMPLATE).fork_existing(f"user/{user}/files")
        made = self._store.create_token(f"user/{user}/*", name=user)
        return Account(user, made.token)

    def erase(self, account: Account) -> Erasure:
        """Removes the files, the chat, their history, the plan and the token."""
        return self._store.erase(f"user/{account.id}/*")


class Session:
    """One user's requests. `store` has that user's token, so a bug here reaches nobody else."""

    def __init__(self, store: cairnfs.Store, account: Account, model: BaseChatModel) -> None:
        self.files = store.workspace(f"user/{account.id}/files")
        self._chat = store.workspace(f"user/{account.id}/chat")
        self._model = model

    def upload(self, name: str, content: IO[bytes]) -> None:
        self.files.write(f"/uploads/{name}", content)

    def messages(self) -> list[Any]:
        if not self._chat.exists("/messages.json"):
            return []
        return messages_from_dict(json.loads(self._chat.read("/messages.json")))

    def send(self, text: str, approve: Approve) -> str:
        """Runs one turn, and gives the message's id, which is also the turn's."""
        return self._run(self.messages(), text, approve)

    def edit(self, message_id: str, text: str, approve: Approve) -> str:
        """Takes back a message and all that followed it, except uploads, and sends another."""
        messages = self.messages()
        earlier = messages[: [message.id for message in messages].index(message_id)]
        self.files.rewind(message_id, keep_uploads=True)
        return self._run(earlier, text, approve)

    def download_link(self) -> str:
        """A URL for the browser, which needs no token."""
        return self.files.create_link("/published", format="zip", expires="5m").url

    def _run(self, earlier: list[Any], text: str, approve: Approve) -> str:
        files = self.files.with_actor("assistant")
        toolkit = CairnToolkit(files, policy=POLICY, approve=approve)
        agent = create_agent(
            self._model,
            toolkit.get_tools(),
            system_prompt=toolkit.manifest(),
            middleware=[CairnTurns(files)],
        )
        message_id = uuid4().hex
        result = agent.invoke({"messages": [*earlier, HumanMessage(text, id=message_id)]})
        self._chat.write("/messages.json", json.dumps(messages_to_dict(result["messages"])))
        return message_id
