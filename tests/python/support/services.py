"""The tests' own PostgreSQL and S3 server, and stores on them."""

import os
import shlex
import subprocess
import uuid
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

from support import REPOSITORY, TIMEOUT
from support.cairn import Cairn

SCRIPT = REPOSITORY / ".ci/services.sh"
MARKER = "cairn-store"


def output(*command):
    return subprocess.check_output(command, text=True, timeout=TIMEOUT)


class Services:
    def __init__(self, directory):
        self.directory = directory

    def run(self, command):
        return output(SCRIPT, command, self.directory)

    def variables(self):
        return dict(shlex.split(line)[1].split("=", 1) for line in self.run("env").splitlines())


def database():
    return urlsplit(os.environ["CAIRN_TEST_POSTGRES"])


def sql(statement, url=None):
    return output("psql", "-XAtq", "-c", statement, url or database().geturl()).strip()


def pooled(name="postgres"):
    """The URL of one of PgBouncer's databases."""
    login = database().netloc.partition("@")[0]
    return f"postgres://{login}@{os.environ['CAIRN_TEST_PGBOUNCER']}/{name}"


def s3(path, *options):
    credentials = f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}"
    signing = ["--aws-sigv4", f"aws:amz:{os.environ['AWS_REGION']}:s3", "-u", credentials]
    signing += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    bucket = urlsplit(os.environ["CAIRN_TEST_OBJECTS"]).netloc
    return output(
        "curl", "-fsS", *signing, *options, f"{os.environ['AWS_ENDPOINT']}/{bucket}{path}"
    )


class Cluster(Cairn):
    """The binary, bound to a schema and to a prefix of the bucket that nothing else uses."""

    def __init__(
        self, binary, scratch, objects=True, schema=None, address=None, url=None, **parameters
    ):
        base = urlsplit(url) if url else database()
        self.database = base.geturl()
        self.schema = schema or f"test_{uuid.uuid4().hex[:12]}"
        parameters["schema"] = self.schema
        if objects is True:
            objects = f"{os.environ['CAIRN_TEST_OBJECTS']}/{self.schema}"
        if objects:
            parameters["objects"] = objects
        login, _, usual = base.netloc.partition("@")
        query = "&".join(f"{name}={value}" for name, value in parameters.items())
        self.url = base._replace(netloc=f"{login}@{address or usual}", query=query).geturl()
        super().__init__(binary, scratch, self.url)

    def reached(self, **options):
        """The same store, by another URL."""
        return Cluster(self.binary, self.scratch, schema=self.schema, **options)

    def objects(self):
        """Each object's size, by key, as the S3 server lists them. The marker is left out."""
        sizes, last = {}, f"{self.schema}/"
        while True:
            query = f"?marker={quote(last, safe='')}&prefix={self.schema}%2F"
            page = ElementTree.fromstring(s3(query))
            for entry in page.iterfind("{*}Contents"):
                last = entry.findtext("{*}Key")
                if not last.endswith(MARKER):
                    sizes[last] = int(entry.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes

    def object_bytes(self):
        return sum(self.objects().values())

    def dump(self):
        """The schema's definitions and rows."""
        lines = output("pg_dump", "--schema", self.schema, self.database).splitlines()
        return [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]
