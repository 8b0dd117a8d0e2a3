"""Config entries for the servers that the tests start."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
TOKEN = "desk-7f3a9c1e5b"
TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
GIT = {"command": sys.executable, "args": ["-m", "mcp_server_git"]}
DEPOT = {"command": sys.executable, "args": [str(HERE / "depot_server.py")]}


def plain(*tools, **env):
    script = str(HERE / "plain_server.py")
    return {"command": sys.executable, "args": ["-S", script, *tools], "env": env}


def python(code, **env):
    return {"command": sys.executable, "args": ["-S", "-c", code], "env": env}


def config(**servers):
    return {"mcpServers": servers}


def desk_entry(port, path="/mcp", **more):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return {"url": f"http://127.0.0.1:{port}{path}", "headers": headers, **more}


@contextmanager
def running_desk(port=0):
    command = [sys.executable, str(HERE / "desk_server.py"), str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def state_of(result):
    assert not result.is_error, text_of(result)
    return json.loads(text_of(result))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
