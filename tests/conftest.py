"""Fixtures for every test: a real Neo4j, KBs in it, and the public data."""

import os
import secrets
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from command_support import run_kcmc
from hypothesis import settings

from kcmc.graph.connection import connect
from kcmc.graph.facts import Facts
from kcmc.graph.jars import NEO4J_VERSION
from kcmc.graph.server import PrivateServer
from kcmc.graph.server_files import SETTINGS
from kcmc.graph.store import kb_names
from kcmc.graph.writer import drop_kb, write_kb
from kcmc.loaders.ingest import ingest

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker trains the demo's bot and takes all its tests; other files stay whole too."""
    for item in items:
        group = "demo" if "demo_folder" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps every test away from the developer's own servers and data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        home = os.environ.get("KCMC_TEST_HOME") or tmp_path_factory.mktemp("home")
        patch.setenv("KCMC_HOME", str(home))
        yield patch


@pytest.fixture(scope="session")
def database(environment):
    """A real server, which `connect()` and subprocesses reach too. KCMC_TEST_HOME names a
    private server to use and leave running, which saves the start."""
    if os.environ.get("KCMC_TEST_HOME"):
        with connect() as db:
            yield db
    else:
        server = container(environment) if docker_is_running() else private_server()
        with server, connect() as db:
            yield db


@contextmanager
def private_server():
    try:
        yield
    finally:
        PrivateServer().stop()


@contextmanager
def container(environment):
    from testcontainers.neo4j import Neo4jContainer

    password = secrets.token_hex(16)
    neo4j = Neo4jContainer(f"neo4j:{NEO4J_VERSION}-community", password=password)
    for name, value in SETTINGS.items():
        neo4j.with_env(f"NEO4J_{name.replace('_', '__').replace('.', '_')}", value)
    with neo4j.with_exposed_ports(7474):
        browser = f"http://{neo4j.get_container_host_ip()}:{neo4j.get_exposed_port(7474)}/browser/"
        environment.setenv("NEO4J_URI", neo4j.get_connection_url())
        environment.setenv("NEO4J_PASSWORD", password)
        environment.setenv("NEO4J_BROWSER_URL", browser)
        yield


def docker_is_running():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def kb_factory(db):
    names = []

    def make(triples=()):
        """A new KB of (head, relation, tail[, weight]); with none, only a name for one."""
        names.append(f"test-{uuid.uuid4().hex[:12]}")
        if facts := Facts.of(triples):
            write_kb(db, names[-1], facts)
        return names[-1]

    yield make
    for name in set(names) & set(kb_names(db)):
        drop_kb(db, name)


@pytest.fixture
def make_kb(database):
    with kb_factory(database) as make:
        yield make


@pytest.fixture(scope="session")
def make_session_kb(database):
    with kb_factory(database) as make:
        yield make


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data that docs/data.md describes."""
    if not os.environ.get("KCMC_TEST_DATA"):
        pytest.skip("KCMC_TEST_DATA is not set")
    return Path(os.environ["KCMC_TEST_DATA"])


@pytest.fixture(scope="session")
def demo_folder(database, tmp_path_factory):
    """What `kcmc demo --json` wrote and, as demo.json, printed. KCMC_TEST_DEMO names such a
    folder from before, which saves the training."""
    if earlier := os.environ.get("KCMC_TEST_DEMO"):
        ingest(Path(earlier, "data/generated-kb.tsv"), "kcmc-demo", replace=True)
        return Path(earlier)
    folder = tmp_path_factory.mktemp("demo")
    (folder / "demo.json").write_text(run_kcmc("demo", "--out", folder, "--json").stdout)
    return folder


@pytest.fixture(scope="session")
def demo_run(demo_folder):
    return demo_folder / "run"


@pytest.fixture(scope="session")
def tiny(make_session_kb, tmp_path_factory):
    """A few generated dialogues with their KB, for tests that need a run but not a good one."""
    from kcmc.app.samples import RESTAURANTS, write_sample

    files = write_sample(RESTAURANTS, tmp_path_factory.mktemp("tiny"), dialogues=40)
    files.valid.write_text("".join(files.valid.read_text().splitlines(keepends=True)[:3]))
    ingest(files.kb, kb := make_session_kb())
    return files, kb
