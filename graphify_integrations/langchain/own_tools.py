"""The tools that a session adds of its own, and its replies, in LangChain's forms."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool

from graphify_core.session import meta_tools
from graphify_core.session.allow import Allowed
from graphify_core.session.messages import DISPATCH_NAME, FOUND, ToolCall, unwrap_dispatch
from graphify_core.session.selection import Selection
from graphify_core.session.snapshot import Snapshot
from graphify_integrations.langchain.selector import Selector

Reply = tuple[str, dict[str, Any]]
Query = Annotated[str, "What the tool must do."]
ServerArgument = Annotated[str | None, "Search only this server, or leave it empty for all."]
_CallId = Annotated[str, InjectedToolCallId]

# For a request that must have a tool list, when there is nothing to put in it.
NO_TOOLS = StructuredTool(
    name="no_tools",
    description="A placeholder for an empty tool list. Never call it.",
    args_schema={"type": "object", "properties": {}},
)


def search_tool(
    selector: Selector,
    name: str,
    search: Callable[..., Reply],
    asearch: Callable[..., Awaitable[Reply]],
) -> BaseTool:
    """Return the search tool that runs. Each request describes it anew, for its own caller."""
    is_same_for_all = not (selector.has_policy or selector.toolbox.is_function)
    snapshot = selector.toolbox.first if is_same_for_all else None
    return StructuredTool.from_function(
        search,
        asearch,
        name=name,
        description=meta_tools.search_function(name, snapshot, None)["description"],
        response_format="content_and_artifact",
    )


def search_result(selection: Selection, server: str | None = None) -> Reply:
    """Return the text and artifact of a search's reply. The schemas come with the next request."""
    return meta_tools.search_reply(selection.shown, server=server), {FOUND: list(selection.bound)}


def refusal(
    call: Mapping[str, Any], selector: Selector, snapshot: Snapshot[Any], allow: Allowed | None
) -> ToolMessage:
    """Answer a call to a tool that is unknown or denied, or a generic call that names none."""
    name, is_malformed = call["name"], False
    if selector.loading == "dispatch" and name == DISPATCH_NAME:
        name = unwrap_dispatch(ToolCall(name, call["args"])).name
        # A call that names a usable tool gets here only if its arguments could not be read.
        is_malformed = name == DISPATCH_NAME or bool(snapshot.permitted([name], allow))
    text, nearest = meta_tools.MALFORMED_DISPATCH, list[str]()
    if not is_malformed:
        text, nearest = meta_tools.refusal(name, snapshot, allow, selector.options.search_name)
    return ToolMessage(
        text,
        name=call["name"],
        tool_call_id=call.get("id") or "",
        status="error",
        artifact={FOUND: nearest},
    )


def generic_tool(selector: Selector) -> BaseTool:
    """Return the generic tool for a `ToolNode`. It runs nothing.

    A call that names a tool is replaced by the real call, so this one only has to refuse the rest.
    """

    def answer(
        snapshot: Snapshot[Any], config: RunnableConfig, call_id: str, **given: Any
    ) -> ToolMessage:
        call = {"name": DISPATCH_NAME, "args": given, "id": call_id}
        return refusal(call, selector, snapshot, selector.allow_for(config))

    def refuse(
        config: RunnableConfig, call_id: _CallId, name: Any = None, arguments: Any = None
    ) -> ToolMessage:
        snapshot = selector.toolbox.snapshot(config)
        return answer(snapshot, config, call_id, name=name, arguments=arguments)

    async def arefuse(
        config: RunnableConfig, call_id: _CallId, name: Any = None, arguments: Any = None
    ) -> ToolMessage:
        snapshot = await selector.toolbox.asnapshot(config)
        return await asyncio.to_thread(
            answer, snapshot, config, call_id, name=name, arguments=arguments
        )

    description = meta_tools.DISPATCH_FUNCTION["description"]
    return StructuredTool.from_function(
        refuse, arefuse, name=DISPATCH_NAME, description=description
    )


def is_unknown_tool_reply(reply: object) -> bool:
    """Recognise LangGraph's own answer to an unknown name, which lists every registered tool."""
    is_error = isinstance(reply, ToolMessage) and reply.status == "error"
    return is_error and "is not a valid tool" in str(getattr(reply, "content", ""))
