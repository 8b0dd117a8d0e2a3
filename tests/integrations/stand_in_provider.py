"""A loopback stand-in for Anthropic's Messages API and OpenAI's chat and Responses APIs.

It gives scripted replies, plain or streamed, and answers 400 to a request that breaks one of the
providers' documented rules on tools. It also refuses a script that calls a tool which the request
does not offer, so a run that ends has had every tool that it needed.

    with StandInProvider(call("get_order", id="7"), "It is paid.") as provider:
        client = anthropic.Anthropic(base_url=provider.url, api_key="stand-in")
        client = openai.OpenAI(base_url=provider.url + "/v1", api_key="stand-in")
        ...
        assert provider.only_extended()
"""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import NamedTuple

from stand_in_replies import FORMATS

MOST_CHAT_TOOLS = 128
INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
APIS = {"/v1/messages": "anthropic", "/v1/chat/completions": "chat", "/v1/responses": "responses"}


class Call(NamedTuple):
    name: str
    arguments: dict
    must_be_offered: bool = True


def call(name, /, **arguments):
    """Script a call. Where the tool is only announced, it goes through `call_tool`."""
    return Call(name, arguments)


def guess(name, /, **arguments):
    """Script a call that is made exactly so, whether or not the tool is offered."""
    return Call(name, arguments, must_be_offered=False)


class RefusedError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusedError(message)


@dataclass
class Request:
    """One request. `offered` holds what the model can call directly at its end, by name."""

    api: str
    body: dict
    betas: str = ""
    offered: dict = field(default_factory=dict)

    @property
    def tools(self):
        """The names in the request's own tool list."""
        return [_name(tool) for tool in self.body.get("tools") or ()]

    @property
    def messages(self):
        messages = self.body.get("messages") or self.body["input"]
        return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages

    def prefix(self, end=None):
        """Return what a prompt cache and a thinking block are bound to, as a list."""
        system = self.body.get("system") or self.body.get("instructions")
        parts = [self.body.get("tools"), {"content": system}, *self.messages[:end]]
        return [_canonical(part) for part in parts]

    def announces(self, name):
        """Say whether a message's text holds a tool's definition."""
        return json.dumps(f'{{"name": "{name}", "description"')[1:-1] in json.dumps(self.messages)


class StandInProvider(ThreadingHTTPServer):
    """Gives its replies in order, and then "done".

    A reply is a text, a call, a list of those, an HTTP status to fail with, or a function of the
    `Request` that returns one. With `thinking`, each of Anthropic's starts with a thinking block.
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
        _check_list(request)
        {"anthropic": _check_anthropic, "chat": _check_chat, "responses": _check_responses}[
            request.api
        ](request)
        _check_choice(request)
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else "done"
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, int):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        return [part if isinstance(part, str) else _as_made(part, request) for part in parts]


def _as_made(wanted, request):
    if wanted.name in request.offered or not wanted.must_be_offered:
        return wanted
    require(
        "call_tool" in request.offered and request.announces(wanted.name),
        f"The script calls {wanted.name}, but the model has only {list(request.offered)}.",
    )
    return Call("call_tool", {"name": wanted.name, "arguments": json.dumps(wanted.arguments)})


def _name(tool):
    return tool.get("function", tool).get("name") or tool["type"]


def _canonical(value):
    """Drop cache marks, and write text content in one way: neither counts as a change."""
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str):
        value = {**value, "content": [{"type": "text", "text": value["content"]}]}
    return {k: _canonical(v) for k, v in value.items() if k != "cache_control" and v is not None}


def _signature(request, end=None):
    return hashlib.sha256(json.dumps(request.prefix(end), sort_keys=True).encode()).hexdigest()


def _blocks(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def _check_list(request):
    require(request.body.get("tools") != [], "tools: an empty array is not allowed.")
    require(len(set(request.tools)) == len(request.tools), "tools: Tool names must be unique.")
    listed = request.body.get("tools") or ()
    request.offered = {_name(tool): tool for tool in listed if not tool.get("defer_loading")}


def _check_choice(request):
    choice = request.body.get("tool_choice")
    require(not choice or request.offered, "tool_choice is only allowed when there are tools.")
    if isinstance(choice, str):
        require(choice in ("auto", "none", "required"), f"tool_choice: {choice} is not valid.")
    elif choice and (name := choice.get("function", choice).get("name")):
        require(name in request.offered, f"tool_choice: no tool is named {name}.")


def _check_chat(request):
    require(len(request.tools) <= MOST_CHAT_TOOLS, "tools: the array is too long.")
    require(
        request.tools or "parallel_tool_calls" not in request.body,
        "parallel_tool_calls is only allowed when there are tools.",
    )
    waiting = set()
    for message in request.messages:
        kinds = {block["type"] for block in _blocks(message)}
        require(message["role"] != "system" or kinds <= {"text"}, "A system message takes text.")
        if message["role"] == "tool":
            waiting.discard(message["tool_call_id"])
        else:
            require(not waiting, "Each tool call must be followed by its tool message.")
            waiting = {each["id"] for each in message.get("tool_calls") or ()}


def _check_responses(request):
    for item in request.messages:
        if item.get("type") == "additional_tools":
            require(item.get("role") == "developer", "additional_tools needs the developer role.")
            for tool in item["tools"]:
                require("function" not in tool, "A Responses tool has its name at the top level.")
                require(_name(tool) not in request.offered, f"{_name(tool)} is defined twice.")
                request.offered[_name(tool)] = tool


def _check_anthropic(request):
    messages = request.messages
    require(json.dumps(request.body).count('"cache_control"') <= 4, "Too many cache breakpoints.")
    system = _blocks({"content": request.body.get("system")})
    require(all(block["type"] == "text" for block in system), "system takes only text.")
    for tool in request.body.get("tools") or ():
        _check_input_schema(tool)
    for at, message in enumerate(messages):
        if message["role"] == "system":
            after = [each["role"] for each in messages[at + 1 : at + 2]]
            require(
                at and messages[at - 1]["role"] == "user" and after in ([], ["assistant"]),
                f"messages.{at}: a system message follows a user turn, and precedes a reply.",
            )
        for block in _blocks(message):
            if block["type"] == "thinking":
                require(
                    block.get("signature") == _signature(request, at),
                    f"messages.{at}: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )
            elif block["type"] in ("tool_addition", "tool_removal"):
                require(message["role"] == "system", f"{block['type']} needs a system message.")
                require(INLINE_TOOLS_BETA in request.betas, f"{block['type']} needs a beta header.")
                _change_tools(request, block)


def _change_tools(request, block):
    if block["type"] == "tool_removal":
        name = block["tool"]["name"]
        require(request.offered.pop(name, None), f"tool_removal: no tool is named {name}.")
    else:  # a definition replaces an earlier one of its name
        definition = block["tool"]["definition"]
        _check_input_schema(definition)
        if not definition.get("defer_loading"):
            request.offered[definition["name"]] = definition


def _check_input_schema(tool):
    if tool.get("type", "custom") == "custom":
        require("input_schema" in tool, "input_schema: Field required.")
        combinators = tool["input_schema"].keys() & {"oneOf", "anyOf", "allOf"}
        require(not combinators, "input_schema does not support a combinator at the top level.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = APIS[self.path.partition("?")[0]]
        request = Request(api, body, self.headers.get("anthropic-beta", ""))
        try:
            parts = self.server.answer(request)
        except RefusedError as error:
            self.server.refusals.append(str(error))
            return self._fail(400, str(error))
        if isinstance(parts, int):
            return self._fail(parts, "A scripted failure.")
        signature = _signature(request) if self.server.thinking else None
        whole, events = FORMATS[api](parts, body["model"], signature)
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(whole))
        return self._send(200, "text/event-stream", "".join(map(_event, events)))

    def _fail(self, status, message):
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        self._send(status, "application/json", json.dumps(error))

    def _send(self, status, media_type, text):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
