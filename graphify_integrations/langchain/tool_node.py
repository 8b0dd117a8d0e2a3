"""A `ToolNode` for a hand-built graph whose tools are only known in a run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import run_in_executor
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest

from graphify_core.model.errors import ArgumentError
from graphify_core.session.snapshot import Snapshot
from graphify_integrations.langchain.own_tools import refusal
from graphify_integrations.langchain.selector import Selector


def tool_node(selector: Selector, own: Sequence[BaseTool], options: Mapping[str, Any]) -> ToolNode:
    """Return a node that holds only the selector's own tools, and looks the others up."""
    if options.keys() & {"wrap_tool_call", "awrap_tool_call"}:
        raise ArgumentError("tool_node() takes no wrap_tool_call, as it checks each call with one.")

    def route(request: ToolCallRequest, snapshot: Snapshot[Any]) -> ToolCallRequest | ToolMessage:
        name, allow = request.tool_call["name"], selector.allow_for(request.runtime.config)
        if name in snapshot.permitted([name], allow):
            tool = snapshot.entry(name).offered
            if isinstance(tool, BaseTool):  # a bare schema cannot run
                return request.override(tool=tool)
        return refusal(request.tool_call, selector, snapshot, allow)

    def run(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool is not None:
            return handler(request)
        routed = route(request, selector.toolbox.snapshot(request.runtime.config))
        return routed if isinstance(routed, ToolMessage) else handler(routed)

    async def arun(
        request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if request.tool is not None:
            return await handler(request)
        snapshot = await selector.toolbox.asnapshot(request.runtime.config)
        routed = await run_in_executor(None, route, request, snapshot)
        return routed if isinstance(routed, ToolMessage) else await handler(routed)

    return ToolNode(own, wrap_tool_call=run, awrap_tool_call=arun, **options)
