"""Every operation at once on PostgreSQL and S3. `support.mixed` explains the model."""

from support.mixed import mix
from support.services import sql


def test_no_operation_disturbs_another(cairn, pytestconfig, report):
    def end_leases():
        for table in ("leases", "collection"):
            sql(f"UPDATE {cairn.schema}.{table} SET expires = now()")

    counts, purged = mix(cairn, pytestconfig.option.seed, pytestconfig.option.rounds, end_leases)
    rows = "\n".join(cairn.dump())
    assert [secret for secret in purged if secret.encode().hex() in rows] == []
    report(f"mixed operations on PostgreSQL: {counts.total()} in all, {dict(counts)}")
