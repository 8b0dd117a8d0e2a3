"""A loopback stand-in for Anthropic's Messages API, OpenAI's chat and Responses APIs, and Bedrock.

It gives scripted replies, plain or streamed, and answers 400 to a request that breaks one of the
providers' rules in `stand_in_rules.py`. It also refuses a script that calls a tool which the
request does not offer, so a run that ends has had every tool that it needed.

    with StandInProvider(call("get_order", id="7"), "It is paid.") as provider:
        client = anthropic.Anthropic(base_url=provider.url, api_key="stand-in")
        client = openai.OpenAI(base_url=provider.url + "/v1", api_key="stand-in")
        ...
        assert provider.only_extended()
"""

import base64
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import NamedTuple

from stand_in_replies import FORMATS
from stand_in_requests import Request
from stand_in_rules import RefusedError, check, namespace_of, require


class Call(NamedTuple):
    name: str
    arguments: dict
    must_be_offered: bool = True
    namespace: str | None = None


def call(name, /, **arguments):
    """Script a call. Where the tool is only announced, it goes through `call_tool`."""
    return Call(name, arguments)


def guess(name, /, **arguments):
    """Script a call that is made exactly so, whether or not the tool is offered."""
    return Call(name, arguments, must_be_offered=False)


class StandInProvider(ThreadingHTTPServer):
    """Gives its replies in order, and then "done".

    A reply is a text, a call, a list of those, an HTTP status to fail with, or a function of the
    `Request` that returns one. With `thinking`, each of Claude's starts with a thinking block.
    """

    def __init__(self, *replies, thinking=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.thinking = list(replies), thinking
        self.requests, self.refusals = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def only_extended(self):
        """Say whether each request began with the whole of the one before, tools included."""
        prefixes = [request.prefix() for request in self.requests]
        return all(later[: len(earlier)] == earlier for earlier, later in pairwise(prefixes))

    def answer(self, request):
        """Check a request, and return the parts of its reply or a status to fail with."""
        check(request)
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else "done"
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, int):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        return [part if isinstance(part, str) else _as_made(part, request) for part in parts]


def _as_made(wanted, request):
    if wanted.name in request.offered or not wanted.must_be_offered:
        return wanted._replace(namespace=namespace_of(wanted.name, request))
    require(
        "call_tool" in request.offered and request.announces(wanted.name),
        f"The script calls {wanted.name}, but the model has only {list(request.offered)}.",
    )
    return Call("call_tool", {"name": wanted.name, "arguments": json.dumps(wanted.arguments)})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request.posted(self.path, self.headers, body)
        try:
            parts = self.server.answer(request)
        except RefusedError as error:
            self.server.refusals.append(str(error))
            return self._fail(request, 400, str(error))
        if isinstance(parts, int):
            return self._fail(request, parts, "A scripted failure.")
        is_claude = request.api == "anthropic" or request.is_for("claude")
        signature = request.signature() if self.server.thinking and is_claude else None
        whole, events = FORMATS[request.api](parts, request.model, signature)
        if not request.streams:
            return self._send(200, "application/json", json.dumps(whole).encode())
        if request.host != "bedrock":
            return self._send(200, "text/event-stream", "".join(map(_event, events)).encode())
        if request.api == "anthropic":
            texts = (base64.b64encode(json.dumps(each).encode()).decode() for each in events)
            events = [("chunk", {"bytes": text}) for text in texts]
        frames = b"".join(_aws_event(kind, data) for kind, data in events)
        return self._send(200, "application/vnd.amazon.eventstream", frames)

    def _fail(self, request, status, message):
        error = {"type": "invalid_request_error", "code": status, "message": message}
        body = {"type": "error", "error": error}
        if request.host == "bedrock":
            kind = "ValidationException" if status == 400 else "InternalServerException"
            body = {"__type": kind, "message": message}
        self._send(status, "application/json", json.dumps(body).encode())

    def _send(self, status, media_type, content):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _aws_event(kind, data):
    """Return one message of an AWS event stream, as `botocore.eventstream` reads it."""
    headers, string_type = b"", 7
    for name, value in ((b":message-type", b"event"), (b":event-type", kind.encode())):
        headers += bytes([len(name)]) + name + struct.pack(">BH", string_type, len(value)) + value
    payload = json.dumps(data).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + payload)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))
