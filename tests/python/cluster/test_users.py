"""Plans, erasure and the events of a scope, on PostgreSQL."""

import re

import pytest

from server.test_erasure import (  # noqa: F401
    NOISE,
    SCOPE,
    mirror,
    test_a_late_write_does_not_bring_the_user_back,
    test_a_mirror_copes_with_a_name_that_is_used_again,
    test_nothing_of_the_user_stays_in_the_store_or_its_mirror,
    traces_in,
    traces_on_disk,
)
from server.test_plans import (  # noqa: F401
    test_a_total_can_count_history,
    test_a_total_spans_threads_and_binds_every_process,
    test_one_stream_follows_a_whole_scope,
    test_writers_of_one_server_never_pass_a_total,
)
from support.services import sql


@pytest.fixture
def cairn(cluster, tmp_path, monkeypatch):
    """Its objects and its working directories are in `outside`."""
    for name in ("objects", "tmp"):
        (tmp_path / "outside" / name).mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "outside/tmp"))
    return cluster(objects=(tmp_path / "outside/objects").as_uri())


@pytest.fixture
def stored(cairn, tmp_path):
    def traces():
        dump = "\n".join(cairn.dump())
        values = [bytes.fromhex(value) for value in re.findall(r"\\x([0-9a-f]+)", dump)]
        in_rows = map(traces_in, [dump.encode(), *values])
        return traces_on_disk(tmp_path / "outside").union(*in_rows)

    return traces


def test_an_erasure_deletes_the_users_objects_whoever_owns_them(cluster, noise):
    cairn = cluster()
    cairn.run("--ns", "other", "write", "photo", stdin=noise(50_000))
    others = cairn.objects()
    cairn.run("--ns", "user/zebulon/1", "write", "photo", stdin=NOISE)
    # As after a failover, the database no longer owns what it wrote.
    sql(f"update {cairn.schema}.store set fingerprint = 'another', tags = '{{}}'")
    cairn.run("erase", SCOPE, "--yes")
    assert cairn.objects() == others
    cairn.run("namespace", "delete", "other", "--yes")
    assert b"objects claim" in cairn.run("erase", SCOPE, "--yes", status=1)
    assert cairn.objects() == others
