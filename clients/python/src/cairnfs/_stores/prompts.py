"""Texts for a model that depend on no namespace."""

from collections.abc import Sequence

from .._transport.methods import operation
from .._transport.wire import Plan, Request, fetch
from ..options import AttachedFile


class Prompts:
    @operation
    def attachment_note(self, attachments: Sequence[AttachedFile]) -> Plan[str]:
        """The text to append to a user's message, so that the model opens its attachments."""
        body = {"attachments": list(attachments)}
        request = Request("POST", "attachment-note", body=body, repeatable=True)
        return str((yield from fetch(request))["text"])
