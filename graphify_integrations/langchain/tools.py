"""LangChain's tools, as the core reads them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.tools import BaseTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from graphify_core.ingest.sources.stated import known_keys
from graphify_core.ingest.sources.trust import OwnMetadata
from graphify_core.ingest.sources.values import as_mapping
from graphify_core.model.errors import ArgumentError, did_you_mean, warn
from graphify_core.session.allow import Allowed, permits_name
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.toolbox import Framework
from graphify_integrations.langchain.mcp_adapters import mcp_fields

_MODES = ("auto", "any", "required", "none")
# langchain-mcp-adapters copies all of a server's annotations to `metadata`, made-up ones too. It
# always writes these four keys, and then nothing else there can be taken for the user's.
_ADAPTERS_KEYS = frozenset({"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"})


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
    if metadata.keys() >= _ADAPTERS_KEYS:
        metadata = {key: metadata[key] for key in sorted(_ADAPTERS_KEYS)}
    mcp = as_mapping(metadata.get("mcp"))
    # langchain.mcp nests a server's annotations; langchain-mcp-adapters puts them at the top.
    # Only hints are read there, since a user's own "server" may be an address with a password.
    hints = {key: value for key, value in metadata.items() if str(key).endswith("Hint")}
    nested = as_mapping(as_mapping(mcp.get("tool")).get("annotations"))
    annotations = hints | {
        key: value for key, value in nested.items() if str(key).lower().endswith(("hint", "title"))
    }
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": _schema(tool),
        "tags": tool.tags,
        **mcp_fields(tool, mcp),
        "annotations": annotations,
        "metadata": OwnMetadata(known_keys(metadata)),
    }


def _schema(tool: BaseTool) -> Any:
    if isinstance(tool.args_schema, dict):
        return tool.args_schema  # LangChain's converter fails on a dangling $ref
    if isinstance(tool, Tool) and tool.args_schema is None:
        return {}  # its one argument has no name of its own
    return convert_to_openai_tool(tool)["function"].get("parameters", {})


def _rename(tool: BaseTool, name: str) -> BaseTool:
    return tool.model_copy(update={"name": name})


def _adopt_any(item: Any) -> Any:
    """Take a function's schema too, as a class or in OpenAI's, Anthropic's or MCP's form."""
    if isinstance(item, type):
        return item
    if not isinstance(item, Mapping):
        return _adopt(item)
    if item.get("type", "function") != "function" or "name" not in _function(item):
        return None
    # `bind_tools` does not know MCP's key, and would send the tool with no arguments.
    return {**item, "parameters": item["inputSchema"]} if "inputSchema" in item else item


def _function(item: Mapping[str, Any] | type) -> dict[str, Any]:
    if isinstance(item, type):
        item = convert_to_openai_tool(item)
    return {**as_mapping(item.get("function", item))}


def _describe_any(tool: Any) -> dict[str, Any]:
    return _describe(tool) if isinstance(tool, BaseTool) else _function(tool)


def _rename_any(tool: Any, name: str) -> Any:
    if isinstance(tool, BaseTool):
        return _rename(tool, name)
    renamed = {**_function(tool), "name": name}
    return {**tool, "function": renamed} if "function" in as_mapping(tool) else renamed


# An agent's tools, among which a dict is the provider's or the caller's to run.
LANGCHAIN = Framework(_adopt, _describe, _rename)
# Whatever `bind_tools` takes.
BINDABLE: Framework[Any] = Framework(_adopt_any, _describe_any, _rename_any)


def warn_of_absent(always: Iterable[str], snapshot: Snapshot[Any], others: Sequence[Any]) -> None:
    """Point out a mistyped name in `always_include`. It is no error, as the tool may come later."""
    if absent := [name for name in always if not snapshot.find(name)]:
        passed = {getattr(each, "name", None) for each in others}
        passed.update(_function(each).get("name") for each in others if isinstance(each, Mapping))
        for name in set(absent) - passed:
            hint = did_you_mean(name, snapshot.ids)
            warn(f"always_include names {name!r}, which is no tool.{hint}")


def dict_name(tool: Mapping[str, Any]) -> str:
    """Return the name by which `allow` knows a tool dict: its name, type or first key."""
    return str(_function(tool).get("name") or tool.get("type") or next(iter(tool), ""))


def permitted_dicts(snapshot: Snapshot[Any], allow: Allowed | None) -> list[Any]:
    """Return the provider's tools among those that the user gave, if `allow` lets them through."""
    return [each for each in snapshot.unindexed if permits_name(allow, dict_name(each))]


def forced_names(tool_choice: Any) -> list[str]:
    """Return the tools that a `tool_choice` names, in any provider's form."""
    if isinstance(tool_choice, str):
        return [] if tool_choice in _MODES else [tool_choice]
    if isinstance(tool_choice, Mapping):
        tool_choice = [value for key, value in tool_choice.items() if key not in ("type", "mode")]
    if isinstance(tool_choice, list | tuple):
        return [name for part in tool_choice for name in forced_names(part)]
    return []


def is_withheld(forced: Iterable[str], snapshot: Snapshot[Any], allow: Allowed | None) -> bool:
    """Say whether a forced tool may not be bound. A provider would refuse such a request."""
    return allow is not None and any(
        tool and not allow(tool) for tool in map(snapshot.find, forced)
    )
