"""An MCP server that misbehaves on request, over stdio or HTTP. It is written without the SDK.

Each call's arguments say what it does. A session, like a process, starts with a clean state.
"""

import json
import os
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

CHANGED = {"method": "notifications/tools/list_changed"}


class Session:
    """`folder` holds what outlasts it: `tools.json`, `settings.json`, and a `down` flag.

    With a `ttl` in its settings it speaks protocol version 2026-07-28, and otherwise 2025-11-25.
    """

    def __init__(self, folder):
        self.folder, self.id = Path(folder), os.urandom(4).hex()
        self.is_hung = self.hangs_listing = self.storms = False
        self.answers, self.question_ids = {}, count()
        self.subscribed, self.held, self.released = [], 0, threading.Event()

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def handle(self, message, write):
        def send(**fields):
            write(json.dumps({"jsonrpc": "2.0", **fields}))

        if "method" not in message:
            self.answers[message["id"]].put(message.get("result") or message)
        elif "id" in message:
            params = message.get("params") or {}
            if message["method"] == "tools/call":
                reply = self.call(params, send, write)
            else:
                reply = self.answer(message["method"], params, send)
            if isinstance(reply, str):
                write(reply.replace("ID", str(message["id"])))
            else:
                send(id=message["id"], **reply)

    def answer(self, method, params, send):
        settings = self.read("settings")
        offers = {"tools": {"listChanged": "ttl" not in settings}, "resources": {"subscribe": True}}
        about = {"capabilities": offers, "instructions": settings.get("instructions", "")}
        modern = {"resultType": "complete", "cacheScope": "private", "ttlMs": settings.get("ttl")}
        if method == "server/discover" and "ttl" in settings:
            return {"result": {"supportedVersions": ["2026-07-28"], **about, **modern}}
        if method == "initialize":
            info = {"name": "faulty", "version": "1"}
            return {"result": {"protocolVersion": "2025-11-25", "serverInfo": info, **about}}
        if method == "tools/list":
            if self.hangs_listing:
                self.released.wait()
            if self.storms:
                time.sleep(0.3)
                send(**CHANGED)
            tools = [{"inputSchema": {"type": "object"}, **tool} for tool in self.read("tools")]
            return {"result": {"tools": tools, **(modern if "ttl" in settings else {})}}
        if method == "resources/subscribe":
            self.subscribed.append(params["uri"])
            return {"result": {}}
        return {"error": {"code": -32601, "message": "Method not found"}}

    def call(self, params, send, write):
        name, arguments = params["name"], params.get("arguments") or {}
        vars(self).update(arguments.get("set", {}))
        state = {"tool": name, "session": self.id, "pid": os.getpid()}
        if "notify" in arguments:
            send(**CHANGED)
        if "release" in arguments:
            self.released.set()
        if "hold" in arguments:
            self.held += 1
            self.released.wait()
        if "stay" in arguments:
            threading.Event().wait(20)
        while "flood" in arguments:
            write("x" * (1 << 20), end="")
        if "inputResponses" in params:
            state["answer"] = params["inputResponses"]["q"]
        elif "ask" in arguments and "ttl" in self.read("settings"):
            questions = {"q": arguments["ask"]}
            return {"result": {"resultType": "input_required", "inputRequests": questions}}
        elif "ask" in arguments:
            self.answers[key := f"q{next(self.question_ids)}"] = queue.Queue()
            send(id=key, **arguments["ask"])
            state["answer"] = self.answers[key].get()
        if "raw" in arguments:
            return arguments["raw"].replace("PAD", "x" * arguments.get("size", 0))
        state |= {"held": self.held, "subscribed": self.subscribed}
        content = [{"type": "text", "text": json.dumps(state)}]
        return {"result": {"content": content, "resultType": "complete"}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """The older SSE transport, in which one stream carries every reply."""
        if self.path != "/sse":
            return self.send_error(405)
        session = Session(self.server.folder)
        session.write = lambda line: self.wfile.write(f"data: {line}\n\n".encode())
        self.server.sessions[f"/{session.id}"] = session
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"event: endpoint\ndata: /{session.id}\n\n".encode())
        return session.released.wait()

    def do_POST(self):
        server = self.server
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        arguments = (message.get("params") or {}).get("arguments") or {}
        if session := server.sessions.get(self.path):
            self.send_response(arguments.get("status", 202))
            self.end_headers()
            return None if "status" in arguments else session.handle(message, session.write)
        session = server.sessions.get(self.headers["mcp-session-id"]) or Session(server.folder)
        server.sessions[session.id] = session
        if (server.folder / "down").exists():
            return self.send_error(503)
        if session.is_hung:
            session.released.wait()
        if "drop" in arguments:
            return None
        self.send_response(200 if "method" in message and "id" in message else 202)
        self.send_header("mcp-session-id", session.id)
        is_json = "json" in arguments
        self.send_header("content-type", "application/json" if is_json else "text/event-stream")
        self.end_headers()

        def write(line, end="\n\n"):
            self.wfile.write((line if is_json else f"data: {line}{end}").encode())

        return session.handle(message, write)

    def log_message(self, *_):
        pass


class HTTPServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.sessions = folder, {}

    def handle_error(self, *_):
        """A client that has given up is no error."""


def main():
    session, lock = Session(sys.argv[1]), threading.Lock()
    if (session.folder / "down").exists():
        sys.exit("down")

    def write(line, end="\n"):
        with lock:
            print(line, end=end, flush=True)  # noqa: T201

    for line in sys.stdin:
        message = json.loads(line)
        thread = threading.Thread(target=session.handle, args=(message, write), daemon=True)
        thread.start()
        if "is_hung" in line:
            session.released.wait()


if __name__ == "__main__":
    main()
