"""A tool that asks `allow` before it runs, for a `ToolNode` that knows nothing of policies."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import PrivateAttr

from graphify_core.session.meta_tools import unavailable


class _Guarded(BaseTool):
    _tool: BaseTool = PrivateAttr()
    _allows: Callable[[RunnableConfig], bool] = PrivateAttr()

    # LangGraph reads these two to find the arguments that it injects.
    @property
    def func(self) -> Any:
        return getattr(self._tool, "func", None) or getattr(self._tool, "coroutine", None)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self._tool.get_input_schema(config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        tool, given = self._route(input, config)
        return tool.invoke(given, config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        tool, given = self._route(input, config)
        return await tool.ainvoke(given, config, **kwargs)

    def _run(self, /, **arguments: Any) -> Any:
        return self.invoke(arguments)

    def _route(self, input: Any, config: RunnableConfig | None) -> tuple[BaseTool, Any]:
        """A refusal is a tool's run too, so that callbacks record a failed call."""
        if self._allows(ensure_config(config)):
            return self._tool, input

        def refuse() -> None:
            raise ToolException(unavailable(self.name))

        refusal = StructuredTool(
            name=self.name, func=refuse, args_schema={"properties": {}}, handle_tool_error=True
        )
        is_call = isinstance(input, Mapping) and input.get("type") == "tool_call"
        return refusal, {**input, "args": {}} if is_call else {}


def guarded(tool: BaseTool, allows: Callable[[RunnableConfig], bool]) -> BaseTool:
    """Return a tool that runs another if a call's config allows it, and else gives an error."""
    guard = _Guarded(
        name=tool.name,
        description=tool.description,
        args_schema=tool.args_schema,
        return_direct=tool.return_direct,
    )
    guard._tool, guard._allows = tool, allows
    return guard
