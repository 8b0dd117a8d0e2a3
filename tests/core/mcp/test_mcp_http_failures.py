"""An HTTP server that fails one call does not take the others with it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from server_configs import config, text_of

from graphify_integrations.mcp import MCPServers

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "flaky", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "work", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "done"}]},
}


class Flaky(BaseHTTPRequestHandler):
    """A call's arguments say how it fails. Ending a session takes until the test releases it."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        arguments = request.get("params", {}).get("arguments") or {}
        if "wait" in arguments:
            self.server.waiting.set()
            self.server.released.wait(20)
        if "drop" in arguments:
            self.close_connection = True
        elif "status" in arguments or request["method"] not in RESULTS:
            self.answer(arguments.get("status", 400 if "id" in request else 202))
        else:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS[request["method"]]}
            self.answer(200, json.dumps(reply).encode())

    def do_DELETE(self):
        self.server.released.wait(20)
        self.answer(200)

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("content-type", "application/json" if body else "text/plain")
        self.send_header("content-length", str(len(body)))
        self.send_header("mcp-session-id", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def flaky():
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.waiting, server.released = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def servers(flaky):
    with MCPServers(config(a={"url": f"http://127.0.0.1:{flaky.server_port}/mcp"})) as servers:
        yield servers
        flaky.released.set()


@pytest.mark.parametrize(("status", "text"), [(401, "valid token"), (429, "HTTP 429")])
def test_a_failed_call_gives_the_http_status(servers, status, text):
    assert text in text_of(servers.call("a_work", {"status": status}))


def test_the_call_after_a_lost_connection_works(servers):
    assert servers.call("a_work", {"drop": True}).is_error
    assert text_of(servers.call("a_work")) == "done"


def test_a_refused_call_does_not_abort_one_in_progress(servers, flaky):
    slow = servers.forward("a_work", {"wait": True})
    assert flaky.waiting.wait(20)
    assert servers.call("a_work", {"status": 400}).is_error
    assert text_of(servers.call("a_work")) == "done"
    flaky.released.set()
    assert text_of(slow.result(20)) == "done"
