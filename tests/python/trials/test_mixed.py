"""Every operation at once on a directory store. `support.mixed` explains the model."""

from support.mixed import mix


def test_no_operation_disturbs_another(cairn, pytestconfig, report):
    counts, purged = mix(cairn, pytestconfig.option.seed, pytestconfig.option.rounds)
    stored = [path.read_bytes() for path in cairn.store.rglob("*") if path.is_file()]
    assert [secret for secret in purged if any(secret.encode() in data for data in stored)] == []
    report(f"mixed operations on a directory: {counts.total()} in all, {dict(counts)}")
