"""Tokens, settings, erasure and the other calls that reach beyond one namespace."""

from datetime import timedelta
from uuid import uuid4

import httpx
import pytest

import cairnfs
from cairnfs import errors


@pytest.fixture
def admin(server):
    with cairnfs.open(server["url"], token=server["token"]) as store:
        yield store


def test_tokens_and_links(server, admin):
    name = uuid4().hex
    admin.workspace(name).write("/a b", "1")
    made = admin.create_token(name, name="ann", rights=["read"], expires=timedelta(hours=1))
    assert [token.id for token in admin.tokens(scope=name)] == [made.id]
    with cairnfs.open(server["url"], token=made.token) as store:
        assert (store.token().name, store.token().expires) == ("ann", made.expires)
        with pytest.raises(errors.PermissionDeniedError):
            store.workspace(name).write("/a", "")
        link = store.workspace(name).at(1).create_link("/a b", expires="1m")
        admin.workspace(name).write("/a b", "2")
        assert httpx.get(link.url, trust_env=False).content == b"1"
        admin.revoke_token(made.id)
        with pytest.raises(errors.UnauthenticatedError):
            store.token()


def test_a_scope_has_settings_and_is_erased(admin):
    user = uuid4().hex
    scope, files = f"{user}/*", admin.workspace(f"{user}/files")
    admin.replace_settings({"quota.total_bytes": 10, "quota.files": 5}, scope=scope)
    admin.update_settings({"quota.files": None}, scope=scope)
    assert admin.settings(scope=files.namespace).effective == {"quota.total_bytes": 10}
    files.write("/a", "12345")
    with pytest.raises(errors.LimitExceededError):
        files.write("/b", "123456")
    usage = admin.usage(scope=scope)
    assert (usage.bytes, usage.quota_bytes) == (5, 10)
    assert [found.name for found in admin.activity(user).namespaces] == [files.namespace]

    assert (admin.erase(scope, dry_run=True).files, files.exists("/a")) == (1, True)
    assert admin.erase(scope).complete
    with pytest.raises(cairnfs.CairnError):
        files.write("/a", "")
    admin.reopen(scope)
    assert files.write("/a", "").record.seq == 1
    assert admin.gc(dry_run=True).dry_run
    assert "cairn_" in admin.metrics()


def test_a_scope_is_watched_and_a_gap_is_reported(server, admin, proxy):
    user = uuid4().hex
    with (
        cairnfs.open(proxy.url, token=server["token"]) as store,
        store.watch(scope=f"{user}/*") as events,
    ):
        admin.workspace(f"{user}/a").write("/a", "")
        event = next(events)
        assert (event.kind, event.namespace, event.record.seq) == ("record", f"{user}/a", 1)
        proxy.cut()
        assert next(events) == cairnfs.models.ScopeEvent(kind="reset")
        admin.workspace(f"{user}/a").delete_namespace()
        assert next(events).kind == "deleted"


def test_a_store_in_memory_is_its_own_and_is_never_restarted_empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with cairnfs.open("memory://") as one, cairnfs.open("memory://") as other:
        one.workspace().write("/a", "1")
        assert (one.workspace().read("/a"), other.workspace().exists("/a")) == (b"1", False)
        one._connection._child._process.kill()
        with pytest.raises(errors.UnavailableError, match="in memory"):
            one.workspace().read("/a")
    assert list(tmp_path.iterdir()) == []
