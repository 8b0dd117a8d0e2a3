"""LlamaIndex's tools, as the core reads them."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from llama_index.core.tools import (
    BaseTool,
    FunctionTool,
    ToolMetadata,
    ToolOutput,
    adapt_to_async_tool,
)
from pydantic import BaseModel, ConfigDict

from graphify_core.ingest.sources.server_names import server_of_command, server_of_session
from graphify_core.model.errors import ArgumentError
from graphify_core.model.result import Json
from graphify_core.session.toolbox import Framework

_MCP_ADAPTER = "llama_index.tools.mcp."


class RelayedTool(FunctionTool):
    """Runs another tool under some name, and can say how an agent's call to it ended.

    It is a `FunctionTool` because agents hand their `Context` to no other kind.
    """

    def __init__(
        self, tool: BaseTool, name: str, on_end: Callable[[bool], Any] | None = None
    ) -> None:
        self._tool = adapt_to_async_tool(tool)
        self._name = name
        self._on_end = on_end
        self.requires_context = getattr(tool, "requires_context", False)
        self.ctx_param_name = getattr(tool, "ctx_param_name", None)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_tool"), name)

    @property
    def metadata(self) -> ToolMetadata:
        """The other tool's metadata, with this name."""
        return replace(self._tool.metadata, name=self._name)

    def __call__(self, *args: Any, **kwargs: Any) -> ToolOutput:
        """Run the tool."""
        return self._tool.call(*args, **kwargs)

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        """Run the tool."""
        return self._tool.call(*args, **kwargs)

    async def acall(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        """Run the tool as an agent does."""
        try:
            output = await self._tool.acall(*args, **kwargs)
        except Exception as error:
            # A tool that waits for a person is run again later. The class is not public.
            if self._on_end and type(error).__name__ != "WaitingForEvent":
                await self._on_end(False)
            raise
        if self._on_end:
            # An MCP server reports its errors inside an ordinary result.
            flags = (getattr(output.raw_output, key, None) for key in ("is_error", "isError"))
            await self._on_end(not (output.is_error or any(flag is True for flag in flags)))
        return output


def metadata_of(function: Json) -> ToolMetadata:
    """Return a function's name, description and JSON Schema as a tool's metadata."""

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow", defer_build=True)

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return dict(deepcopy(function["parameters"]))  # a model's client may write to it

    return ToolMetadata(function["description"], function["name"], Arguments)


def _adopt(item: Any) -> BaseTool:
    if isinstance(item, BaseTool):
        return item
    if not callable(item):
        raise ArgumentError(f"Expected a LlamaIndex tool or a function, not {type(item).__name__}.")
    return FunctionTool.from_defaults(item)


def _describe(tool: BaseTool) -> dict[str, Any]:
    metadata = tool.metadata
    if not metadata.name:
        raise ArgumentError(f"A {type(tool).__name__} has no name. Give it one in its metadata.")
    description = metadata.description or ""
    if description.startswith(f"{metadata.name}("):
        description = description.partition("\n")[2]  # the signature, which the schema repeats
    return {
        "name": metadata.name,
        "description": description.strip(),
        "inputSchema": metadata.get_parameters_dict(),
        **getattr(tool, "mcp_fields", {}),
        "server": _mcp_server(tool),
    }


def _mcp_server(tool: BaseTool) -> str:
    """Return the server of a tool from llama-index-tools-mcp, which only its closure knows."""
    function = getattr(tool, "real_fn", None)
    function = inspect.unwrap(function) if callable(function) else None
    if not (inspect.isfunction(function) and function.__module__.startswith(_MCP_ADAPTER)):
        return ""
    client = getattr(inspect.getclosurevars(function).nonlocals.get("self"), "client", None)
    if command := getattr(client, "command_or_url", None):
        return server_of_command([str(word) for word in (command, *getattr(client, "args", ()))])
    return server_of_session(client)


LLAMA_INDEX: Framework[BaseTool] = Framework(_adopt, _describe, RelayedTool)
