"""A PostgreSQL store of format 1 still opens, with all its history."""

from support.format_1 import FIXTURES, check_history, check_work_goes_on
from support.services import database, output


def test_the_dump_opens(cluster):
    dump = FIXTURES / "postgres.sql"
    output("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, database().geturl())
    cairn = cluster(schema="format_1", objects=False)
    check_history(cairn)
    check_work_goes_on(cairn)
