"""A loopback stand-in for LangSmith: it keeps the runs that are posted, and answers queries.

Queries follow the request and response types of the client's `runs.query`. Of the filter language
it knows only `name:VALUE` and `tags:VALUE`.
"""

import json
import threading
from datetime import UTC, datetime, timedelta
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args
from urllib.parse import parse_qs, urlsplit

KEY = "stand-in"
PROJECT = "my-agent"
_PROJECT_ID = "00000000-0000-4000-8000-000000000001"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/sessions":
            return self._answer(200)
        if self.headers["x-api-key"] != KEY:
            return self._answer(401)
        project = {"id": _PROJECT_ID, "tenant_id": _PROJECT_ID, "reference_dataset_id": None}
        return self._answer(200, [project] if parse_qs(url.query)["name"] == [PROJECT] else [])

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/v2/runs/query":
            return self._answer(*self.server.answer(json.loads(body)))
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        for part in message_from_bytes(head + body).get_payload():
            name = part.get_param("name", header="content-disposition")
            self.server.parts.append((name, part.get_payload(decode=True)))
        return self._answer(self.server.status)

    def _answer(self, status, value=None):
        body = json.dumps({} if value is None else value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status >= 429:
            self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class LangSmithStandIn(ThreadingHTTPServer):
    """Keeps what the real client posts to it on the loopback interface.

    Attributes:
        status: The answer to a post.
        queries: The body of each query.
        failures: The statuses with which to answer the next queries. `None` lets one through.
        largest_page: The most runs in an answer, whatever the query asks for.
    """

    def __init__(self):
        from langsmith import Client

        super().__init__(("127.0.0.1", 0), _Handler)
        self.parts, self.status = [], 202
        self.queries, self.failures, self.largest_page = [], [], 1000
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.client = Client(api_url=self.url, api_key=KEY)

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

    def export(self):
        """Return the runs as an export has them, newest first."""
        return [{k: v for k, v in run.items() if k != "raw"} for run in reversed(self.runs())]

    def answer(self, query):
        from langsmith.types import RunSelectField

        self.queries.append(query)
        if self.failures and (status := self.failures.pop(0)):
            return status, {"detail": "A scripted failure."}
        selects, size = query.get("selects", ["ID"]), query.get("page_size", 100)
        is_valid = set(selects) <= set(get_args(RunSelectField)) and 1 <= size <= 1000
        if not is_valid or query["project_ids"] != [_PROJECT_ID]:
            return 400, {"detail": "A bad query."}
        runs = {run["id"]: _as_queried(run) for run in self.export()}
        found = [run for run in runs.values() if _matches(run, runs.get(run["trace_id"]), query)]
        start = int(query.get("cursor", 0))
        end = start + min(size, self.largest_page)
        items = [{key.lower(): run.get(key.lower()) for key in selects} for run in found[start:end]]
        return 200, {"items": items, "next_cursor": str(end) if end < len(found) else None}


def _as_queried(run):
    above = [part[-36:] for part in run["dotted_order"].split(".")[:-1]]
    return run | {
        "run_type": run["run_type"].upper(),
        "parent_run_ids": above,
        "is_root": not above,
        "metadata": run.get("extra", {}).get("metadata"),
    }


def _matches(run, root, query):
    now = datetime.now(UTC)
    first = datetime.fromisoformat(query.get("min_start_time") or str(now - timedelta(days=1)))
    last = datetime.fromisoformat(query.get("max_start_time") or str(now))
    return (
        first <= datetime.fromisoformat(run["start_time"]) < last
        and all(run[field] == query.get(field, run[field]) for field in ("run_type", "is_root"))
        and _passes(run, query.get("filter"))
        and _passes(root, query.get("trace_filter"))
    )


def _passes(run, condition):
    key, _, value = (condition or "").partition(":")
    return not key or value in {"name": [run["name"]], "tags": run.get("tags", [])}[key]
