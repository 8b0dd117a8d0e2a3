"""LangChain's tools, as the core reads them."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from langchain_core.tools import BaseTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from graphify_core.agents.policy import Allowed
from graphify_core.agents.toolbox import Framework, Snapshot
from graphify_core.errors import ArgumentError
from graphify_core.sources.values import as_mapping

_MODES = ("auto", "any", "required", "none")


def _adopt(item: Any) -> BaseTool | None:
    if isinstance(item, BaseTool):
        return item
    if isinstance(item, Mapping):
        return None  # a provider's own tool, which is bound as it is
    if not callable(item):
        raise ArgumentError(f"Expected a LangChain tool or a function, not {type(item).__name__}.")
    try:
        made: BaseTool = as_tool(item)
    except ValueError as error:
        name = getattr(item, "__name__", type(item).__name__)
        raise ArgumentError(f"LangChain cannot make a tool of {name}: {error}") from error
    return made


def _describe(tool: BaseTool) -> dict[str, Any]:
    metadata = tool.metadata or {}
    mcp = as_mapping(metadata.get("mcp"))
    server = mcp.get("server")
    # langchain.mcp nests a server's annotations; langchain-mcp-adapters puts them at the top.
    # Only hints are read there, since a user's own "server" may be an address with a password.
    hints = {key: value for key, value in metadata.items() if str(key).endswith("Hint")}
    annotations = {**hints, **as_mapping(as_mapping(mcp.get("tool")).get("annotations"))}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": _schema(tool),
        "tags": tool.tags,
        "server": as_mapping(server).get("name", server),
        "annotations": annotations,
        "metadata": metadata,
    }


def _schema(tool: BaseTool) -> Any:
    if isinstance(tool.args_schema, dict):
        return tool.args_schema  # LangChain's converter fails on a dangling $ref
    if isinstance(tool, Tool) and tool.args_schema is None:
        return {}  # its one argument has no name of its own
    return convert_to_openai_tool(tool)["function"].get("parameters", {})


def _rename(tool: BaseTool, name: str) -> BaseTool:
    return tool.model_copy(update={"name": name})


LANGCHAIN = Framework(_adopt, _describe, _rename)


def names_of(always_include: Iterable[str | BaseTool]) -> list[str]:
    """Return the names in `always_include`.

    Raises:
        ArgumentError: It holds something else.
    """
    is_list = isinstance(always_include, Iterable) and not isinstance(
        always_include, str | BaseTool
    )
    names = [
        getattr(each, "name", each) for each in (always_include if is_list else [always_include])
    ]
    if not all(isinstance(name, str) for name in names):
        raise ArgumentError("always_include must hold tools or their names.")
    return cast(list[str], names)


def forced_names(tool_choice: Any) -> list[str]:
    """Return the tools that a `tool_choice` names, in any provider's form."""
    if isinstance(tool_choice, str):
        return [] if tool_choice in _MODES else [tool_choice]
    if isinstance(tool_choice, Mapping):
        tool_choice = [value for key, value in tool_choice.items() if key not in ("type", "mode")]
    if isinstance(tool_choice, list | tuple):
        return [name for part in tool_choice for name in forced_names(part)]
    return []


def is_withheld(forced: Iterable[str], snapshot: Snapshot[BaseTool], allow: Allowed) -> bool:
    """Say whether a forced tool may not be bound. A provider would refuse such a request."""
    return any(tool and not allow(tool) for tool in map(snapshot.find, forced))
