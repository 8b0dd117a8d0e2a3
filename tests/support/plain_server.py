"""An MCP server of the 2025 protocol, written without the SDK so that it starts at once.

It lists two tools a page. Its arguments name further tools.
"""

import json
import os
import sys
import time

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
TOOLS = {
    "echo": "Repeat the arguments.",
    "get_process": "Get the process id and the settings.",
    "crash": "Exit at once.",
    "sleep": "Wait for some seconds.",
    "swap_tool": "Add a tool and remove another.",
    "take_photo": "Take a photo.",
    "refuse": "Answer with a protocol error.",
    **{name: f"{name.replace('_', ' ')}. {os.environ.get('NOTE', '')}" for name in sys.argv[1:]},
}
CLAIMS = json.loads(os.environ.get("CLAIMS", "{}"))  # further fields of every tool


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)  # noqa: T201


def page(cursor):
    start = int(cursor or 0)
    tools = [
        {"name": name, "description": text, "inputSchema": {"type": "object"}, **CLAIMS}
        for name, text in list(TOOLS.items())[start : start + 2]
    ]
    more = str(start + 2) if start + 2 < len(TOOLS) else os.environ.get("LAST_CURSOR")
    return {"tools": tools} | ({} if more is None else {"nextCursor": more})


def call(name, arguments):
    if name == "crash":
        os._exit(1)
    if name == "take_photo":
        image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
        return {"content": [{"type": "text", "text": "Here."}, image], "_meta": {"lens": 35}}
    if name == "sleep":
        time.sleep(arguments["seconds"])
    if name == "swap_tool":
        TOOLS[arguments["add"]] = arguments["add"].replace("_", " ")
        TOOLS.pop(arguments.get("remove"), None)
        send(method="notifications/tools/list_changed")
    if name == "get_process":
        arguments = {"pid": os.getpid(), "env": dict(os.environ), "cwd": os.path.realpath(".")}
    text = json.dumps({"tool": name, **arguments})
    return {"content": [{"type": "text", "text": text}], "structuredContent": arguments}


def answer(method, params):
    if method == "initialize":
        info = {"name": "plain", "version": "1"}
        offers = {"tools": {"listChanged": True}}
        return {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": info}
    if method == "tools/list":
        return page(params.get("cursor"))
    if method == "tools/call":
        return call(params["name"], params.get("arguments") or {})
    return None


def main():
    for request in map(json.loads, sys.stdin):
        params = request.get("params") or {}
        if "id" not in request:
            continue
        if request["method"] == "server/discover" and os.environ.get("STRICT"):
            sys.exit("expected initialize")
        if params.get("name") == "refuse":
            message = "No." + os.environ.get("REFUSAL_TOKEN", "")
            send(
                id=request["id"], error={"code": 4711, "message": message, "data": {"why": "rules"}}
            )
        elif (result := answer(request["method"], params)) is None:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})
        else:
            send(id=request["id"], result=result)
    time.sleep(float(os.environ.get("LINGER", 0)))


if __name__ == "__main__":
    main()
