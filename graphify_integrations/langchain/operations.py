"""A graph's OpenAPI operations as LangChain tools."""

from typing import Any

from langchain_core.tools import BaseTool, ToolException
from pydantic import PrivateAttr

from graphify_core.executor import MAX_CHARS, Client, Result, Runner, runners_for
from graphify_core.graph import ToolGraph


class _OperationTool(BaseTool):
    """A `StructuredTool` would take an argument named `config` for its own."""

    # Private, so that no trace or repr reaches the client.
    _runner: Runner = PrivateAttr()

    def _run(self, /, **arguments: Any) -> str:
        return _text(self._runner.run(arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        return _text(await self._runner.arun(arguments))


def _text(result: Result) -> str:
    if result.is_error:
        raise ToolException(result.text)
    return result.text


def _tool(runner: Runner) -> BaseTool:
    tool = _OperationTool(
        name=runner.tool.safe_name,
        description=runner.description,
        args_schema=runner.parameters,
        handle_tool_error=True,
    )
    tool._runner = runner
    return tool


def openapi_tools(
    graph: ToolGraph,
    client: Client,
    *,
    read_only: bool = False,
    api: str | None = None,
    max_chars: int = MAX_CHARS,
) -> list[BaseTool]:
    """Return a tool for each operation, under its safe name, that sends through your client.

    A call that fails gives a `ToolMessage` whose status is `error`.

    Args:
        graph: A graph built from an OpenAPI description.
        client: Holds the base URL, with any path such as `/api/v1`, and the credentials.
            An `httpx.Client` serves sync and async calls, an `httpx.AsyncClient` only async ones.
        read_only: Leave out every operation whose method is not GET, HEAD, OPTIONS or QUERY.
        api: The title of the description to use, when the graph holds several.
        max_chars: The most characters of a response to return. The rest is not read.

    Raises:
        ArgumentError: An argument is wrong, or the graph has no operations.

    Example:
        >>> tools = openapi_tools(graph, httpx.Client(base_url="https://example.com/api/v1"))
        >>> create_agent(model, tools, middleware=[ToolSelectorMiddleware(tools, graph=graph)])
    """
    runners = runners_for(graph, client, read_only=read_only, api=api, max_chars=max_chars)
    return [_tool(runner) for runner in runners]
