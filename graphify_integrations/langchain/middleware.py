"""`ToolSelectorMiddleware`: the right few tools for each model call of a `create_agent` agent."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    TracePolicy,
    omit_payload,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config, run_in_executor
from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime
from langgraph.types import Command

from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import ArgumentError
from graphify_core.model.tool import Tool
from graphify_core.session.allow import Allowed, Policy
from graphify_core.session.calls import finish, harmless
from graphify_core.session.lru import LRUCache
from graphify_core.session.messages import DISPATCH_NAME
from graphify_core.session.options import checked_options
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.toolbox import GraphSource, Metadata, Toolbox, ToolSource
from graphify_integrations.langchain.binding import STATE_KEY, Binder, Plan, found_by_search
from graphify_integrations.langchain.callback import callbacks_in, callbacks_of, report, reporting
from graphify_integrations.langchain.guard import guarded, is_guarded
from graphify_integrations.langchain.messages import is_pause, succeeded
from graphify_integrations.langchain.own_tools import (
    Query,
    ServerArgument,
    is_unknown_tool_reply,
    refusal,
    search_result,
    search_tool,
)
from graphify_integrations.langchain.queries import Queries, aask, ask, checked_queries
from graphify_integrations.langchain.runs import apublish, publish
from graphify_integrations.langchain.selector import Loading, Selector
from graphify_integrations.langchain.tools import LANGCHAIN, permitted_dicts

Reply = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    graphify_binding: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class ToolSelectorMiddleware(AgentMiddleware[_State, Any, Any]):
    """Selects tools before each model call, from the whole conversation so far.

    Tools that it was not given, such as other middleware's, pass through.

    Args:
        tools: The agent's tools, or a sync or async function that returns the current ones and may
            take the runtime context. With `graph`, it may be left out.
        top_k: The most tools that one step or one search selects. Without it, a step fills the
            slots of `max_tools`, and a search finds five tools.
        graph: A graph to use, or a function that returns the current one. Its tools have the
            agent's tools' names or safe names. Any of `tools` that it lacks is indexed.
        allow: The names of the tools that may be found, bound and run, or a predicate on a
            `Tool` and, if it takes one, the runtime context.
        always_include: The names of tools to bind on every call.
        max_tools: The most selected tools that a thread keeps; 20, or four times `top_k`.
        token_budget: The most tokens that one selection's schemas may cost.
        search_tools: Whether the model may search for more tools, or a name for that tool.
        loading: How new tools reach the model. `"bind"` changes the tool list. `"append"` sends
            them in the provider's own message, and `"dispatch"` runs them through one generic
            tool; both keep the list fixed. `"auto"` appends where the model can, and else binds.
        queries: A sync or async function of the agent's state. It is called before each model
            call, and returns further text to search with: a string, a list or `None`.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.

    Example:
        >>> create_agent(model, tools=tools, middleware=[ToolSelectorMiddleware(tools)])
    """

    state_schema = _State
    # By default a middleware's span uploads every registered tool, metadata and all.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(
        self,
        tools: ToolSource | None = None,
        *,
        top_k: int | None = None,
        graph: GraphSource | None = None,
        allow: Policy | None = None,
        always_include: Iterable[str | BaseTool] = (),
        max_tools: int | None = None,
        token_budget: int | None = None,
        search_tools: bool | str = True,
        loading: Loading = "auto",
        queries: Queries | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        super().__init__()
        if tools is None and graph is None:
            raise ArgumentError("Give the tools to select from, a graph, or both.")
        checked = checked_options(
            top_k=top_k,
            max_tools=max_tools,
            token_budget=token_budget,
            always_include=always_include,
            search_tools=search_tools,
        )
        toolbox = Toolbox(LANGCHAIN, tools, graph, metadata, options, adds=tools is not None)
        self._selector = Selector(toolbox, checked, allow, loading, max_tools or top_k)
        self._queries = checked_queries(queries)
        self._binder = Binder(self._selector, has_tools=tools is not None)
        self._watchers: LRUCache[list[BaseCallbackHandler]] = LRUCache()
        self.tools = [self._search_tool(checked.search_name)] if checked.search_name else []

    @property
    def graph(self) -> ToolGraph:
        """The graph that is searched. If `tools` takes a context, it has every run's so far."""
        return self._selector.toolbox.graph

    @property
    def guarded_tools(self) -> list[Any]:
        """The current tools, each of which refuses to run where `allow` denies it.

        Give them to an agent that hands its tools on, as deepagents does to its subagents.

        Raises:
            ArgumentError: There is no `tools`, or it can only be called in a run.
        """
        toolbox = self._selector.toolbox
        if toolbox.needs_run:
            raise ArgumentError(
                "These tools are only known in a run, and a subagent inherits none of them. "
                "To let one use them, give it this middleware."
            )
        snapshot = toolbox.snapshot()
        if snapshot.entries is None:
            raise ArgumentError("Only a graph was given. Pass tools= too, to get tools back.")
        tools = [
            guarded(entry.offered, partial(self._allows, entry.tool))
            for entry in snapshot.entries.values()
        ]
        # A provider runs its own tools, so one that could be denied must not be handed on.
        policy = self._selector.policy
        return [*tools, *([] if policy.takes_context else permitted_dicts(snapshot, policy(None)))]

    def _allows(self, tool: Tool, config: RunnableConfig) -> bool:
        """Ask `allow` with the context of the running agent, which a subagent inherits."""
        policy, context = self._selector.policy, _running_context()
        if policy.takes_context and context is None:
            return False
        allow = policy(context)
        return allow is None or allow(tool)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        """Call the model with the thread's tools."""
        config = ensure_config()
        queries = ask(self._queries, request.state) if self._queries else None
        snapshot = self._binder.snapshot(request.tools, getattr(request.runtime, "context", None))
        while True:
            plan = self._binder.plan(request, snapshot, config, queries)
            if plan.step.selection.is_new:
                publish(plan.step.selection, config, own=self._models_callbacks(plan))
            try:
                return _finished(handler(plan.request), plan)
            except ValueError as error:
                if not self._binder.leave_to_provider(error, plan):
                    raise

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        """Call the model with the thread's tools, selecting off the event loop."""
        config = ensure_config()
        queries = await aask(self._queries, request.state) if self._queries else None
        context = getattr(request.runtime, "context", None)
        snapshot = await self._binder.asnapshot(request.tools, context)
        while True:
            plan = await run_in_executor(
                None, self._binder.plan, request, snapshot, config, queries
            )
            if plan.step.selection.is_new:
                await apublish(plan.step.selection, config, own=self._models_callbacks(plan))
            try:
                return _finished(await handler(plan.request), plan)
            except ValueError as error:
                if not self._binder.leave_to_provider(error, plan):
                    raise

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Reply]
    ) -> Reply:
        """Run a tool if it is allowed, and record how the call ends."""
        snapshot = self._binder.snapshot(request.runtime.tools, request.runtime.context)
        routed = self._route(request, snapshot)
        try:
            with reporting(request.tool_call["id"]):
                reply = handler(routed) if routed else None
        except Exception as error:
            if not is_pause(error):
                self._report(request, snapshot, success=False)
            raise
        return self._conclude(request, snapshot, reply)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]
    ) -> Reply:
        """Run a tool if it is allowed, and record how the call ends."""
        snapshot = await self._binder.asnapshot(request.runtime.tools, request.runtime.context)
        routed = await run_in_executor(None, self._route, request, snapshot)
        try:
            with reporting(request.tool_call["id"]):
                reply = await handler(routed) if routed else None
        except Exception as error:
            if not is_pause(error):
                await run_in_executor(None, self._report, request, snapshot, success=False)
            raise
        return await run_in_executor(None, self._conclude, request, snapshot, reply)

    def _models_callbacks(self, plan: Plan) -> list[BaseCallbackHandler]:
        """Keep a model's own callbacks for its turn, as LangChain tells them of no tool call."""
        return self._watchers.put(plan.binding["selection"], callbacks_of(plan.request.model))

    def _watching(self, state: Any) -> list[BaseCallbackHandler] | None:
        return self._watchers.get(state.get(STATE_KEY, {}).get("selection"))

    def _route(
        self, request: ToolCallRequest, snapshot: Snapshot[BaseTool]
    ) -> ToolCallRequest | None:
        """Return the request with the tool that its name means, or `None` if it may not run."""
        name, binder = request.tool_call["name"], self._binder
        if snapshot.find(name) is None:
            # A generic call is still there only if it names no tool.
            is_generic = name == DISPATCH_NAME and self._selector.loading == "dispatch"
            passes = not is_generic and binder.passes(name, request.runtime.tools, snapshot)
            return request if passes else None
        entry = snapshot.entry(name)
        allow = self._selector.allow_for(request.runtime.context)
        # Approval rules know a tool by its safe name, so it runs under no other.
        if name != entry.tool.safe_name or (allow is not None and not allow(entry.tool)):
            return None
        registered = (tool.name for tool in request.runtime.tools)
        is_renamed = entry.own_name != entry.tool.safe_name and entry.own_name in registered
        if is_renamed or binder.supplies(entry):
            return request.override(tool=entry.offered)
        return request

    def _conclude(
        self, request: ToolCallRequest, snapshot: Snapshot[BaseTool], reply: Reply | None
    ) -> Reply:
        # An unknown name is passed on first, because a later middleware may supply its tool.
        if reply is None or (request.tool is None and is_unknown_tool_reply(reply)):
            allow = self._findable(request.runtime)
            self._report(request, snapshot, success=False, refused=True)
            return refusal(request.tool_call, self._selector, snapshot, allow)
        name = request.tool_call["name"]
        # The model's request need not have shown this tool: another middleware can hide or add one.
        if snapshot.find(name) is None and not is_guarded(request.tool):
            self._binder.foreign.warn_of_unguarded([name])
        self._report(request, snapshot, success=succeeded(reply))
        return reply

    def _report(
        self,
        request: ToolCallRequest,
        snapshot: Snapshot[BaseTool],
        *,
        success: bool,
        refused: bool = False,
    ) -> None:
        with harmless("Recording a call"):
            runtime, name = request.runtime, request.tool_call["name"]
            manager = CallbackManager.configure(
                runtime.config.get("callbacks"), self._watching(request.state)
            )
            if not (callbacks_in(manager) and STATE_KEY in request.state):
                return
            if (tool := snapshot.find(name)) or refused:
                selection = self._binder.selection_of(request.state, snapshot, runtime.context)
                found = tool is not None and tool.safe_name in found_by_search(
                    request.state[STATE_KEY]
                )
                report(finish(selection, name, success=success, after_search=found), manager)

    def _findable(self, runtime: ToolRuntime[Any, Any]) -> Allowed | None:
        withheld = runtime.state.get(STATE_KEY, {}).get("withheld", ())
        return self._selector.allow_for(runtime.context, withheld)

    def _search_tool(self, name: str) -> BaseTool:
        def found(
            query: str,
            server: str | None,
            runtime: ToolRuntime[Any, Any],
            snapshot: Snapshot[BaseTool],
        ) -> tuple[str, dict[str, Any]]:
            session = self._selector.session(snapshot, self._findable(runtime))
            selection = session.search(query, server=server)
            publish(selection, ensure_config(), own=self._watching(runtime.state))
            return search_result(selection, server)

        def search(
            query: Query, runtime: ToolRuntime[Any, Any], server: ServerArgument = None
        ) -> tuple[str, dict[str, Any]]:
            snapshot = self._binder.snapshot(runtime.tools, runtime.context)
            return found(query, server, runtime, snapshot)

        async def asearch(
            query: Query, runtime: ToolRuntime[Any, Any], server: ServerArgument = None
        ) -> tuple[str, dict[str, Any]]:
            snapshot = await self._binder.asnapshot(runtime.tools, runtime.context)
            return await run_in_executor(None, found, query, server, runtime, snapshot)

        return search_tool(self._selector, name, search, asearch)


def _running_context() -> Any:
    try:
        return getattr(get_runtime(), "context", None)
    except (RuntimeError, KeyError):  # outside any run, or in one that is no graph's
        return None


def _finished(response: ModelResponse[Any], plan: Plan) -> ExtendedModelResponse[Any]:
    if fixed_list := plan.step.fixed_list:
        result = list(response.result)
        replies = [(at, each) for at, each in enumerate(result) if isinstance(each, AIMessage)]
        for at, reply in replies:
            is_first = at == replies[0][0]
            result[at] = fixed_list.finished(reply) if is_first else fixed_list.unwrapped(reply)
        response = replace(response, result=result)
    return ExtendedModelResponse(response, Command(update={STATE_KEY: plan.binding}))
