"""An MCP server on standard input and output, for versions 1 and 2 of the SDK."""

from mcp import server
from mcp.types import ToolAnnotations

app = (getattr(server, "MCPServer", None) or server.FastMCP)("depot")


@app.tool(annotations=ToolAnnotations(readOnlyHint=True))
def find_pallet(label: str) -> str:
    """Find a pallet by its label."""
    return f"{label} is in bay 4"


@app.tool(annotations=ToolAnnotations(destructiveHint=True))
def scrap_pallet(label: str) -> str:
    """Scrap a pallet."""
    raise ValueError("it is loaded")


@app.tool()
def book_truck(day: str) -> str:
    """Book a truck."""
    return "booked"


if __name__ == "__main__":
    app.run()
