"""A model that makes the tool calls that it was given, so that no API key is needed."""

from typing import Any
from uuid import uuid4

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *args: Any, **kwargs: Any) -> "ScriptedModel":
        return self


def scripted(*calls: tuple[str, dict[str, Any]]) -> ScriptedModel:
    replies = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid4().hex}])
        for name, arguments in calls
    ]
    return ScriptedModel(messages=iter([*replies, AIMessage("Done.")]))
