import json
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        for part in message_from_bytes(head + body).get_payload():
            name = part.get_param("name", header="content-disposition")
            self.server.parts.append((name, part.get_payload(decode=True)))
        self._answer(self.server.status)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


class LangSmithStandIn(ThreadingHTTPServer):
    """Keeps what the real client posts to it on the loopback interface."""

    def __init__(self):
        from langsmith import Client

        super().__init__(("127.0.0.1", 0), _Handler)
        self.parts, self.status = [], 202
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.client = Client(api_url=f"http://127.0.0.1:{self.server_port}", api_key="stand-in")

    def tracing(self):
        from langsmith import tracing_context

        return tracing_context(enabled=True, client=self.client)

    def runs(self, *names):
        """Return the runs received, oldest first, each with all its bytes under `raw`."""
        self.client.flush()
        runs = {}
        for name, body in self.parts:
            _, run_id, *field = name.split(".")
            run = runs.setdefault(run_id, {"raw": b""})
            run["raw"] += body
            run.update({field[0]: json.loads(body)} if field else json.loads(body))
        found = (run for run in runs.values() if not names or run["name"] in names)
        return sorted(found, key=lambda run: run["start_time"])


@pytest.fixture
def langsmith():
    with LangSmithStandIn() as server:
        yield server
        server.client.flush()
        server.shutdown()
