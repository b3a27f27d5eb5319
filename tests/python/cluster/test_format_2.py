"""A PostgreSQL store of format 2 opens with all its history and its objects."""

from support.format_2 import FIXTURES, SCHEMA, check_history, check_work_goes_on
from support.frozen import assert_sound, unpack
from support.services import database, output, s3


def test_the_dump_opens_unchanged_and_takes_writes(cluster, tmp_path):
    dump = FIXTURES / "postgres.sql"
    output("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, database().geturl())
    unpack(FIXTURES / "objects.tar.xz", tmp_path)
    for file in tmp_path.glob(f"{SCHEMA}/*/*"):
        s3(f"/{file.relative_to(tmp_path)}", "-T", file)

    # The store remembers where its objects are.
    cairn = cluster(schema=SCHEMA, objects=False)
    rows, objects = cairn.dump(), cairn.objects()
    check_history(cairn)
    assert objects and cairn.dump() == rows
    check_work_goes_on(cairn)

    # A restored dump deletes the original's objects only once it has claimed them.
    for namespace in ("main", "branch"):
        cairn.run("--ns", namespace, "purge", "/large", "--yes")
    cairn.run("gc")
    assert objects.keys() <= cairn.objects().keys()
    cairn.run("objects", "claim", "--yes")
    cairn.run("gc")
    assert cairn.objects() == {}
    assert_sound(cairn)
