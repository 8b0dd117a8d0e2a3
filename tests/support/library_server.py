"""A server of the 2025 protocol with resources, prompts and questions, and no SDK to wait for.

Its first argument is its name, which it puts in all that it returns. With `toolless` it has none.
"""

import json
import sys

NAME = sys.argv[1]
READS = {"readOnlyHint": True, "idempotentHint": True}
TOOLS = {"find_book": READS, "show_roots": READS, "ask_name": {}, "stamp": {}, "revise": {}}
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
state = {"roots": [], "stamps": 0, "watched": set(), "client": {}}
backlog = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)  # noqa: T201


def ask(method, **params):
    send(id="q", method=method, params=params)
    while (message := json.loads(input())).get("id") != "q":
        backlog.append(message)
    return message.get("result", {})


def text(value):
    return {"type": "text", "text": json.dumps(value)}


def call(name):
    if name == "find_book":
        uris = ("books://index", f"loans://{NAME}/7", "http://localhost/book")
        return [{"type": "resource_link", "name": "book", "uri": uri} for uri in uris]
    if name == "ask_name":
        if "elicitation" not in state["client"]:
            return [text("cannot ask")]
        return [text(ask("elicitation/create", message="Your name?", requestedSchema=FORM))]
    if name == "revise":
        for uri in state["watched"]:
            send(method="notifications/resources/updated", params={"uri": uri})
        send(method="notifications/prompts/list_changed")
        return [text(sorted(state["watched"]))]
    state["stamps"] += name == "stamp"
    return [text(state["stamps" if name == "stamp" else "roots"])]


def start(params):
    state["client"] = params["capabilities"]
    offers = {"tools": {}, "prompts": {}, "resources": {"subscribe": True}, "completions": {}}
    return {
        "protocolVersion": "2025-06-18",
        "capabilities": offers,
        "serverInfo": {"name": NAME, "version": "1"},
        "instructions": f"Be quiet in the {NAME}.",
    }


def list_tools(_):
    tools = {} if "toolless" in sys.argv else TOOLS
    schema = {"inputSchema": {"type": "object"}}
    return {"tools": [{"name": name, "annotations": tools[name], **schema} for name in tools]}


def list_resources(params):
    if params.get("cursor"):
        return {"resources": [{"name": "rules", "uri": f"{NAME}://rules"}]}
    return {"resources": [{"name": "index", "uri": "books://index"}], "nextCursor": "2"}


ANSWERS = {
    "initialize": start,
    "ping": lambda _: {},
    "tools/list": list_tools,
    "tools/call": lambda params: {"content": call(params["name"])},
    "resources/list": list_resources,
    "resources/templates/list": lambda _: {
        "resourceTemplates": [{"name": "book", "uriTemplate": "books://isbn/{isbn}"}]
    },
    "resources/read": lambda p: {"contents": [{"uri": p["uri"], "text": f"{NAME} {p['uri']}"}]},
    "resources/subscribe": lambda params: state["watched"].add(params["uri"]) or {},
    "resources/unsubscribe": lambda params: state["watched"].discard(params["uri"]) or {},
    "prompts/list": lambda _: {"prompts": [{"name": "review", "arguments": [{"name": "title"}]}]},
    "prompts/get": lambda p: {
        "messages": [{"role": "user", "content": text([NAME, p["name"], p.get("arguments")])}]
    },
    "completion/complete": lambda p: {"completion": {"values": [NAME, *p["ref"].values()]}},
}

while line := (backlog and json.dumps(backlog.pop(0))) or sys.stdin.readline():
    request = json.loads(line)
    method, params = request["method"], request.get("params") or {}
    if method == "notifications/roots/list_changed" and "roots" in state["client"]:
        state["roots"] = [root["uri"] for root in ask("roots/list")["roots"]]
    elif "id" not in request:
        continue
    elif params.get("uri", "").endswith("/lost"):
        send(id=request["id"], error={"code": -32002, "message": "It is lost."})
    elif method in ANSWERS:
        send(id=request["id"], result=ANSWERS[method](params))
    else:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
