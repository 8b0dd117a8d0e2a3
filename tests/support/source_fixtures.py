"""Fixtures that give a source as a file or at a loopback address."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or JSON data to a file under the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, (str, bytes)) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0])
        if callable(page):
            page(self)
            return
        is_redirect = isinstance(page, str)
        self.send_response(302 if is_redirect else 404 if page is None else 200)
        if is_redirect:
            self.send_header("Location", page)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Start loopback servers. A page is JSON data, a redirect's target, or a handler."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def serve(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.pages, server.seen = pages, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
