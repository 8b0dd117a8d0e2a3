import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT

import psycopg
import pytest
import sqlalchemy

from graphify_integrations import FeedbackStore


@dataclass
class Cluster:
    port: int
    password: str
    data: Path

    def url(self, name="postgres"):
        return f"postgresql://tests:{self.password}@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        with psycopg.connect(self.url(), autocommit=True, connect_timeout=5) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@dataclass
class Place:
    """An empty database."""

    url: str
    folders: list
    cluster: Cluster | None = None

    def _engine(self):
        url = self.url.replace("postgresql:", "postgresql+psycopg:")
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)

    def run(self, *statements):
        with self._engine().begin() as connection:
            return [connection.exec_driver_sql(each) for each in statements][-1].rowcount

    def tables(self):
        return set(sqlalchemy.inspect(self._engine()).get_table_names())

    def raw_bytes(self):
        """Return every file of the database, with its journal or write-ahead log."""
        if self.cluster:
            self.cluster.run("CHECKPOINT")
        files = (file for folder in self.folders for file in folder.iterdir() if file.is_file())
        return b"".join(file.read_bytes() for file in files).lower()


def find_postgres():
    given = os.environ.get("POSTGRES_BIN")
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=given or os.pathsep.join([*debian, os.environ["PATH"]]))
    if initdb is None:
        stop = pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip
        stop("PostgreSQL is absent: install it, or put the folder of initdb in POSTGRES_BIN")
    return Path(initdb).resolve().parent


def as_unprivileged(home):
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    for path in (home, *home.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def wait_for(cluster, server, log):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(psycopg.OperationalError):
            return cluster.run("SELECT 1")
        time.sleep(0.05)
    return pytest.fail(f"PostgreSQL did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def postgres():
    """Start a private cluster on loopback."""
    programs = find_postgres()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Not pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:
        home = Path(folder)
        cluster, log = Cluster(port, secrets.token_hex(12), home / "data"), home / "log"
        (home / "password").write_text(cluster.password)
        options = {"cwd": home, "env": {"PATH": os.environ["PATH"]}, **as_unprivileged(home)}
        create = "-D data -U tests --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        initdb = [programs / "initdb", *create.split(), "--wal-segsize=1"]
        subprocess.run(initdb, check=True, timeout=120, stdout=subprocess.DEVNULL, **options)
        serve = [programs / "postgres", *f"-D data -h 127.0.0.1 -p {port} -F -k".split(), ""]
        with log.open("w") as out:
            server = subprocess.Popen(serve, stdout=out, stderr=out, **options)
        try:
            wait_for(cluster, server, log)
            yield cluster
        finally:
            server.send_signal(SIGINT)
            server.wait(60)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def place(request, tmp_path):
    if request.param == "sqlite":
        (folder := tmp_path / "database").mkdir()
        return Place(f"sqlite:///{folder}/feedback.db", [folder])
    cluster, name = request.getfixturevalue("postgres"), f"test_{secrets.token_hex(4)}"
    cluster.run(f"CREATE DATABASE {name}")
    [(number,)] = cluster.run(f"SELECT oid FROM pg_database WHERE datname = '{name}'")
    folders = [cluster.data / "base" / str(number), cluster.data / "pg_wal"]
    return Place(cluster.url(name), folders, cluster)


@pytest.fixture
def store(place):
    with FeedbackStore(place.url) as opened:
        yield opened


@pytest.fixture
def memory():
    with FeedbackStore(":memory:") as opened:
        yield opened


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in ("GRAPHIFY_FEEDBACK_KEY", "GRAPHIFY_STORE"):
        monkeypatch.delenv(name, raising=False)
