"""The store's own token, and those that an admin's token makes."""

from collections.abc import Sequence

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Expiry, Plan, Request, expiry, fetch, given, listed, segment
from ..models import NewToken, TokenInfo
from ..options import Right


class Tokens:
    @operation
    def token(self) -> Plan[TokenInfo]:
        """What this store's token may do."""
        return parse(TokenInfo, (yield from fetch(Request("GET", "token"))))

    @operation
    def tokens(self, *, scope: str | None = None) -> Plan[list[TokenInfo]]:
        """The valid tokens within a scope, oldest first."""
        found = yield from fetch(Request("GET", "tokens", {"scope": scope}))
        return parse(list[TokenInfo], found["tokens"])

    @operation
    def create_token(
        self,
        scope: str,
        *,
        name: str | None = None,
        expires: Expiry | None = None,
        rights: Sequence[Right] | None = None,
        read_only: bool = False,
        agent: bool = False,
        bound: bool = False,
        admin: bool = False,
    ) -> Plan[NewToken]:
        """Makes a token for a namespace or a prefix such as `user/42/*`, no wider than this one.

        An `agent` token reaches only the tools, a `bound` one acts only under its `name`, and an
        `admin` one manages tokens, settings and erasures.
        """
        body = {"scope": scope, "name": name, "expires": expiry(expires), "rights": listed(rights)}
        kind = {"read_only": read_only, "agent": agent, "bound": bound, "admin": admin}
        request = Request("POST", "tokens", body=given({**body, **kind}), keyless=True)
        return parse(NewToken, (yield from fetch(request)))

    @operation
    def revoke_token(self, id: str) -> Plan[None]:
        """Ends a token, its links and the tokens that it made."""
        yield Request("DELETE", f"tokens/{segment(id)}", keyless=True)
