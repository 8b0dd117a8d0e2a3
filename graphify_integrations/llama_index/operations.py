"""A graph's OpenAPI operations as LlamaIndex tools."""

from typing import Any

from llama_index.core.tools import AsyncBaseTool, BaseTool, ToolMetadata, ToolOutput

from graphify_core.executor import MAX_CHARS, Client, Result, Runner, runners_for
from graphify_core.graph import ToolGraph
from graphify_integrations.llama_index.tools import metadata_of


class _OperationTool(AsyncBaseTool):
    """A `FunctionTool` can mark a failure only by raising."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._metadata = metadata_of(
            {
                "name": runner.tool.safe_name,
                "description": runner.description,
                "parameters": runner.parameters,
            }
        )

    @property
    def metadata(self) -> ToolMetadata:
        return self._metadata

    def call(self, /, *values: Any, **named: Any) -> ToolOutput:
        arguments = self._by_name(values, named)
        return self._output(arguments, self._runner.run(arguments))

    __call__ = call

    async def acall(self, /, *values: Any, **named: Any) -> ToolOutput:
        arguments = self._by_name(values, named)
        return self._output(arguments, await self._runner.arun(arguments))

    def _by_name(self, values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """LlamaIndex's `call_tool` passes a lone argument by position."""
        names = self._runner.parameters["properties"] if values else ()
        return dict(zip(names, values, strict=False)) | named

    def _output(self, arguments: dict[str, Any], result: Result) -> ToolOutput:
        return ToolOutput(
            tool_name=self._runner.tool.safe_name,
            content=result.text,
            raw_input={"kwargs": arguments},
            raw_output=result.text,
            is_error=result.is_error,
        )


def openapi_tools(
    graph: ToolGraph,
    client: Client,
    *,
    read_only: bool = False,
    api: str | None = None,
    max_chars: int = MAX_CHARS,
) -> list[BaseTool]:
    """Return a tool for each operation, under its safe name, that sends through your client.

    A call that fails gives a `ToolOutput` with `is_error` set.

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
        >>> retriever = GraphifyObjectRetriever.from_tools(tools, graph=graph)
    """
    runners = runners_for(graph, client, read_only=read_only, api=api, max_chars=max_chars)
    return [_OperationTool(runner) for runner in runners]
