"""Fixtures for stores in PostgreSQL and S3. The tests kill services, so they start their own."""

import os
import random
from contextlib import closing
from functools import partial

import pytest

from support.cairn import Cairn
from support.services import Cluster, Services

from .instance import Instances


@pytest.fixture(scope="package", autouse=True)
def services(tmp_path_factory):
    services = Services(tmp_path_factory.mktemp("services"))
    try:
        services.run("start")
        with pytest.MonkeyPatch.context() as patch:
            # Nothing of the developer's may lead a test to another server.
            for name in list(os.environ):
                if name.startswith(("AWS_", "PG")) or name.lower().endswith("_proxy"):
                    patch.delenv(name)
            for name, value in services.variables().items():
                patch.setenv(name, value)
            yield services
    finally:
        services.run("stop")


@pytest.fixture
def directory(binary, tmp_path):
    return Cairn(binary, tmp_path)


@pytest.fixture
def cluster(binary, tmp_path):
    """Makes stores, each in a schema of its own."""
    return partial(Cluster, binary, tmp_path)


@pytest.fixture
def cairn(cluster):
    return cluster()


@pytest.fixture(scope="package")
def blank_instance():
    with closing(Instances()) as instances:
        yield instances.initdb()


@pytest.fixture
def instances():
    with closing(Instances()) as instances:
        yield instances


@pytest.fixture
def primary(instances, blank_instance):
    """A PostgreSQL server for this test alone."""
    return instances.copy_of_disk(blank_instance).start()


@pytest.fixture
def released(released_binary, tmp_path):
    """Makes stores as `cluster` does, with the released program."""
    return partial(Cluster, released_binary, tmp_path)


@pytest.fixture
def noise():
    """Gives bytes that do not compress."""
    return random.Random(1).randbytes
