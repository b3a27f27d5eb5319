"""TLS, refusals, and credentials that no message may show."""

import os
import socket
import subprocess

import pytest

from support import TIMEOUT
from support.server import refused
from support.services import database, output, sql

WRONG = "wrong-0c5e7d1f"
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]


def run(*command, status, stdin=b"x", **variables):
    """Gives all that a command printed, after checking its status and that it shows no secret."""
    environment = {**os.environ, **variables}
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=environment, timeout=TIMEOUT
    )
    printed = (done.stdout + done.stderr).decode()
    assert done.returncode == status, printed
    for secret in (database().password, os.environ["AWS_SECRET_ACCESS_KEY"], WRONG):
        assert secret not in printed
    return printed


def authority(stem):
    """Makes a root certificate with the same name as the real one's, and its key beside it."""
    files = ["-keyout", stem.with_suffix(".key"), "-out", stem.with_suffix(".pem")]
    output("openssl", "req", "-x509", *NEW_KEY, "-subj", "/CN=Cairn test CA", *files)
    return stem.with_suffix(".pem")


def refusal(cairn, status=3, **options):
    return run(*cairn.command, "write", "a", status=status, **options)


@pytest.mark.parametrize(
    ("mode", "is_encrypted"),
    [("disable", "f"), ("prefer", "t"), ("require", "t"), ("verify-full", "t")],
)
def test_sslmode_decides_on_encryption(cairn, serve, mode, is_encrypted):
    options = {"sslrootcert": os.environ["CAIRN_TEST_CA"], "application_name": cairn.schema}
    cairn.command = cairn.reached(sslmode=mode, **options).command
    serve().namespace("n").write("a", b"x")
    sessions = (
        f"pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{cairn.schema}'"
    )
    assert sql(f"SELECT DISTINCT ssl FROM {sessions}") == is_encrypted


def test_verify_full_refuses_another_authority_or_name(cluster, tmp_path):
    stranger = authority(tmp_path / "stranger")
    by_address = f"127.0.0.1:{database().port}"
    for cairn in (
        cluster(sslmode="verify-full"),
        cluster(sslmode="verify-full", sslrootcert=stranger),
        cluster(sslmode="verify-full", sslrootcert=os.environ["CAIRN_TEST_CA"], address=by_address),
    ):
        assert "certificate" in refusal(cairn)
    assert "certificate" in refusal(cluster(), PGSSLMODE="verify-full")


@pytest.mark.parametrize("mode", ["require", "verify-ca"])
def test_a_root_without_verify_full_checks_the_authority_but_not_the_name(cluster, tmp_path, mode):
    options = {"sslmode": mode, "address": f"127.0.0.1:{database().port}"}
    cluster(sslrootcert=os.environ["CAIRN_TEST_CA"], **options).run("write", "a")
    assert "certificate" in refusal(cluster(sslrootcert=authority(tmp_path / "other"), **options))


def test_the_systems_roots_mean_verify_full(cluster, primary):
    trusting = {"SSL_CERT_FILE": os.environ["CAIRN_TEST_CA"]}
    run(*cluster(sslrootcert="system").command, "write", "a", status=0, **trusting)
    assert "certificate" in refusal(cluster(sslrootcert="system"))
    by_address = cluster(sslrootcert="system", address=f"127.0.0.1:{database().port}")
    assert "certificate" in refusal(by_address, **trusting)
    assert "TLS" in refusal(cluster(sslrootcert="system", url=primary.url))
    assert "verify-full" in refusal(cluster(sslrootcert="system", sslmode="prefer"), status=2)


def test_a_client_certificate_logs_in(cluster, primary, tmp_path):
    root, key, request, signed = authority(tmp_path / "ca"), *(tmp_path / name for name in "krs")
    output("openssl", "req", *NEW_KEY, "-keyout", key, "-subj", "/CN=cairn", "-out", request)
    signer = ["-CA", root, "-CAkey", root.with_suffix(".key")]
    output("openssl", "x509", "-req", "-in", request, *signer, "-out", signed)
    primary.stop()
    primary.put("server.crt", root.read_text())
    primary.put("server.key", root.with_suffix(".key").read_text())
    primary.put("pg_hba.conf", "hostssl all all 127.0.0.1/32 cert")
    primary.put("postgresql.auto.conf", "ssl = on\nssl_ca_file = 'server.crt'")
    primary.start()
    cairn = cluster(url=primary.url, objects=False)
    assert "certificate" in refusal(cairn)
    assert "sslkey" in refusal(cairn, status=2, PGSSLCERT=str(signed))
    run(*cairn.command, "write", "a", status=0, PGSSLCERT=str(signed), PGSSLKEY=str(key))
    assert cairn.reached(url=primary.url, objects=False, sslcert=signed, sslkey=key).run("cat", "a")


@pytest.mark.parametrize("table", ["invoices (total int)", "store (name text)"])
def test_a_foreign_schema_is_left_untouched(cairn, table):
    sql(f"CREATE SCHEMA {cairn.schema}; CREATE TABLE {cairn.schema}.{table}")
    before = cairn.dump()
    assert cairn.schema in refusal(cairn, status=2)
    assert cairn.dump() == before


@pytest.mark.parametrize(
    ("change", "named"),
    [("format = format + 1", "format 3"), ("features = '{teleport}'", "teleport")],
)
def test_a_newer_schema_is_left_untouched(cairn, ns, change, named):
    ns.write("first", b"x")
    sql(f"UPDATE {cairn.schema}.store SET {change}")
    before = cairn.dump()
    assert "upgrade Cairn" in refusal(cairn)
    assert named in run(*cairn.command, "gc", status=3)
    assert named in refused(ns.file("PUT", "by a running server", b"x"), 503)
    assert cairn.dump() == before


def test_another_object_store_is_refused(cairn):
    cairn.run("write", "first")
    before = cairn.dump()
    other = cairn.reached(objects=f"{os.environ['CAIRN_TEST_OBJECTS']}/elsewhere")
    assert cairn.schema in refusal(other, status=2)
    assert cairn.dump() == before


def test_reading_creates_nothing(cairn):
    run(*cairn.command, "cat", "a", status=1)
    assert sql(f"SELECT count(*) FROM pg_namespace WHERE nspname = '{cairn.schema}'") == "0"


def test_the_password_may_come_from_the_environment(cairn):
    url = cairn.url.replace(f":{database().password}", "")
    run(cairn.binary, "write", "a", status=0, CAIRN_STORE=url, PGPASSWORD=database().password)
    assert cairn.run("cat", "a") == b"x"


def test_a_wrong_password_is_named_and_not_shown(cairn):
    url = cairn.url.replace(database().password, WRONG)
    for flags in ([], ["--json"]):
        assert "password" in run(cairn.binary, "--store", url, *flags, "write", "a", status=3)


def test_a_closed_port_is_named(cluster):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = unheard.getsockname()[1]
        message = refusal(cluster(address=f"127.0.0.1:{port}"))
    assert str(port) in message
    assert "refused" in message


def test_a_wrong_s3_secret_fails_the_write_and_is_no_damage(cairn, noise):
    content = noise(100_000)
    cairn.run("write", "large", stdin=content)
    wrong = {"AWS_SECRET_ACCESS_KEY": WRONG}
    assert "object store" in refusal(cairn, stdin=noise(100_000), **wrong)
    assert "object store" in run(*cairn.command, "cat", "large", status=3, **wrong)
    assert len(cairn.json("log")) == 1
    assert cairn.run("cat", "large") == content


def test_no_output_shows_the_password(cairn, directory):
    for arguments in (["--help"], ["write", "--help"], ["write", "a"], ["gc"], ["verify"]):
        run(cairn.binary, *arguments, status=0, CAIRN_STORE=cairn.url)
    run(*cairn.command, "serve", "--listen", "127.0.0.1:0", "--exit-with-stdin", status=0)
    run(*cairn.command, "mcp", status=0, stdin=b"")
    run(*cairn.command, "backup", cairn.url, status=2)
    directory.run("--ns", "laptop", "write", "a")
    run(*directory.command, "backup", cairn.url, status=0)
    directory.run("write", "diverged")
    run(*directory.command, "backup", cairn.url, status=1)


@pytest.mark.parametrize("mistake", ["sslmode=sometimes", "connections=0", "colour=red"])
def test_a_malformed_url_is_named_and_not_shown(cairn, mistake):
    message = run(cairn.binary, "--store", f"{cairn.url}&{mistake}", "write", "a", status=2)
    assert mistake.partition("=")[0] in message
