"""What concerns a whole scope, such as `user/42/*`. The default scope is the token's."""

from collections.abc import Mapping
from typing import Any

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch
from ..models import Erasure, GcReport, ScopeSettings, ScopeUsage


def _set(method: str, settings: Mapping[str, Any], scope: str | None) -> Plan[ScopeSettings]:
    request = Request(method, "settings", {"scope": scope}, dict(settings), keyless=True)
    return parse(ScopeSettings, (yield from fetch(request)))


def _discard(route: str, body: Mapping[str, Any], dry_run: bool) -> Plan[Any]:
    return fetch(Request("POST", route, {"dry_run": dry_run}, body, patient=True, keyless=True))


class Scopes:
    @operation
    def usage(self, *, scope: str | None = None) -> Plan[ScopeUsage]:
        """A scope's size, beside its quota."""
        request = Request("GET", "usage", {"scope": scope}, patient=True)
        return parse(ScopeUsage, (yield from fetch(request)))

    @operation
    def settings(self, *, scope: str | None = None) -> Plan[ScopeSettings]:
        """A scope's stored settings, and those in effect there."""
        request = Request("GET", "settings", {"scope": scope})
        return parse(ScopeSettings, (yield from fetch(request)))

    @operation
    def update_settings(
        self, changes: Mapping[str, Any], *, scope: str | None = None
    ) -> Plan[ScopeSettings]:
        """Sets some settings, as in `{"quota.total_bytes": "50MB"}`. None unsets one."""
        return _set("PATCH", changes, scope)

    @operation
    def replace_settings(
        self, settings: Mapping[str, Any], *, scope: str | None = None
    ) -> Plan[ScopeSettings]:
        """Replaces all of a scope's settings."""
        return _set("PUT", settings, scope)

    @operation
    def erase(self, scope: str, *, dry_run: bool = False) -> Plan[Erasure]:
        """Erases a scope's namespaces, tokens and settings for good, and refuses later writes."""
        return parse(Erasure, (yield from _discard("erase", {"scope": scope}, dry_run)))

    @operation
    def reopen(self, scope: str) -> Plan[None]:
        """Lets an erased scope be used again."""
        yield Request("POST", "reopen", body={"scope": scope}, keyless=True)

    @operation
    def gc(self, *, retention: bool = False, dry_run: bool = False) -> Plan[GcReport]:
        """Gives back the space of discarded content. `retention` first applies all retention."""
        return parse(GcReport, (yield from _discard("gc", {"retention": retention}, dry_run)))
