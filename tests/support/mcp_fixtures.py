"""Fixtures that give MCP servers."""

import json
import subprocess
import sys
import threading

import faulty_server
import pytest
from server_configs import running_desk


@pytest.fixture(scope="session")
def desk_port():
    with running_desk() as port:
        yield port


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "-q", "-b", "trunk", folder], check=True)
    (folder / "notes.txt").write_text("hello")
    return str(folder)


class Faulty:
    """The config entry of a faulty server, and the means to change it from outside."""

    def __init__(self, folder):
        self.folder = folder
        self.entry = {"command": sys.executable, "args": ["-S", faulty_server.__file__, folder]}
        self.lists("work")
        self.write("settings", {})

    def lists(self, *tools):
        self.write("tools", [{"name": tool} if isinstance(tool, str) else tool for tool in tools])

    def write(self, name, data):
        (self.folder / "new").write_text(json.dumps(data))
        (self.folder / "new").replace(self.folder / f"{name}.json")


@pytest.fixture
def piped(tmp_path):
    return Faulty(tmp_path)


@pytest.fixture(params=["stdio", "http"])
def faulty(request, piped):
    if request.param == "stdio":
        yield piped
        return
    with faulty_server.HTTPServer(piped.folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        piped.entry = {"url": f"http://127.0.0.1:{server.server_port}/mcp"}
        yield piped
        for session in list(server.sessions.values()):
            session.released.set()
        server.shutdown()
