import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[migrations]
ALLOWED_DOMAINS = 127.0.0.1
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""


def find_gitea():
    binary = shutil.which(os.environ.get("GITEA_BIN") or "gitea")
    if binary is None:
        stop = pytest.fail if os.environ.get("REQUIRE_GITEA") else pytest.skip
        stop("Gitea is absent: put gitea on PATH, or its path in GITEA_BIN")
    return Path(binary).absolute()


def process_options(binary, home):
    """Gitea refuses to run as root, and needs git, which conda-forge puts beside it."""
    path = f"{binary.parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": home, "env": {"PATH": path, "HOME": home, "GITEA_WORK_DIR": home}}
    if os.geteuid() != 0:
        return options
    import pwd

    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    return options | {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def wait_for(url, server, log):
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/api/healthz", trust_env=False).is_success:
                return
        time.sleep(0.1)
    pytest.fail(f"Gitea did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def gitea():
    """Start Gitea on loopback, and give its URL and the token of its one user, ada."""
    binary = find_gitea()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Not pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp") as home:
        options = process_options(binary, home)
        settings, log = Path(home, "app.ini"), Path(home, "log")
        settings.write_text(SETTINGS.format(port=port, home=home))
        os.chown(settings, options.get("user", -1), options.get("group", -1))
        command = [binary, "--config", settings]
        with log.open("w") as out:
            server = subprocess.Popen([*command, "web"], stdout=out, stderr=out, **options)
        try:
            url = f"http://127.0.0.1:{port}"
            wait_for(url, server, log)
            password = secrets.token_hex(12)
            user = ["--username", "ada", "--password", password, "--email", "ada@example.com"]
            create = [*command, "admin", "user", "create", *user, "--must-change-password=false"]
            subprocess.run(create, check=True, timeout=60, **options)
            made = httpx.post(
                f"{url}/api/v1/users/ada/tokens",
                json={"name": "tests", "scopes": ["all"]},
                auth=("ada", password),
                trust_env=False,
                timeout=30,
            )
            yield url, made.raise_for_status().json()["sha1"]
        finally:
            server.kill()
            server.wait()
