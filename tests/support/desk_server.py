"""A help desk made with the MCP SDK, over streamable HTTP and SSE. It prints its port."""

import socket
import sys

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

TOKEN = "desk-7f3a9c1e5b"
desk = MCPServer("desk", log_level="ERROR")


class Ticket(BaseModel):
    ticket_id: str
    title: str


@desk.tool(annotations=ToolAnnotations(read_only_hint=True))
async def find_ticket(title: str, context: Context) -> Ticket:
    """Find a ticket by its title."""
    await context.report_progress(1, 2, "half way")
    return Ticket(ticket_id="T-1", title=title)


@desk.tool(annotations=ToolAnnotations(destructive_hint=True))
def delete_ticket(ticket_id: str) -> str:
    """Delete a ticket."""
    raise ToolError("it is still open")


@desk.tool()
async def enable_billing(context: Context) -> str:
    """Turn on the billing tools."""
    desk.add_tool(lambda: "sent", name="send_invoice", description="Send an invoice.")
    await context.notify_tools_changed()
    return "enabled"


def main():
    streamable, sse = desk.streamable_http_app(), desk.sse_app()

    async def app(scope, receive, send):
        answer = sse if scope.get("path", "").startswith(("/sse", "/messages")) else streamable
        if (
            scope["type"] == "http"
            and f"Bearer {TOKEN}".encode() not in dict(scope["headers"]).values()
        ):
            answer = PlainTextResponse("Who are you?", 401)
        await answer(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print(listener.getsockname()[1], flush=True)  # noqa: T201
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    main()
