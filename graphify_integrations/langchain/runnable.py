"""`ToolSelectorRunnable`: a chat model that is given the right tools on each call."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import (
    Runnable,
    RunnableConfig,
    RunnableLambda,
    ensure_config,
    run_in_executor,
)
from langchain_core.tools import BaseTool

from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import ArgumentError
from graphify_core.session.allow import Policy
from graphify_core.session.lru import LRUCache
from graphify_core.session.options import checked_options
from graphify_core.session.record import flat_keys
from graphify_core.session.snapshot import Entry, Snapshot
from graphify_core.session.toolbox import GraphSource, Metadata, Toolbox, ToolSource
from graphify_integrations.langchain.callback import callbacks_of
from graphify_integrations.langchain.guard import guarded
from graphify_integrations.langchain.messages import as_messages
from graphify_integrations.langchain.model_call import Catalog, Definitions, ModelCall
from graphify_integrations.langchain.own_tools import (
    Query,
    Reply,
    ServerArgument,
    generic_tool,
    search_result,
    search_tool,
)
from graphify_integrations.langchain.providers import channel_for
from graphify_integrations.langchain.queries import Queries, Texts, aask, ask, checked_queries
from graphify_integrations.langchain.replies import FixedListCall
from graphify_integrations.langchain.runs import apublish, publish
from graphify_integrations.langchain.selector import Loading, Selector, Step
from graphify_integrations.langchain.tools import (
    BINDABLE,
    permitted_dicts,
    warn_of_absent,
)

if TYPE_CHECKING:
    from langgraph.prebuilt import ToolNode

Model = Runnable[LanguageModelInput, AIMessage]

_CATALOGS_KEPT = 16


class ToolSelectorRunnable(RunnableLambda[LanguageModelInput, AIMessage]):
    """Selects tools from the whole conversation, binds them to a model, and calls it.

    It takes the place of `model.bind_tools(tools)` in a hand-built graph, and needs only
    langchain-core and the messages. Keywords of a call, such as `tool_choice`, go to `bind_tools`.

    Args:
        model: A chat model that has no tools bound yet.
        tools: The tools, or a sync or async function that returns the current ones and may take
            the call's `RunnableConfig`. A provider's own tools are bound whenever `allow` permits.
        top_k: The most tools that one step or one search selects. Without it, a step fills the
            slots of `max_tools`, and a search finds five tools.
        graph: A graph to use, or a function that returns the current one. A tool that it lacks is
            indexed.
        allow: The names of the tools that may be bound, and run through `tools`, or a predicate
            on a `Tool` and, if it takes one, the call's `RunnableConfig`.
        always_include: The names of tools to bind on every call.
        max_tools: The most selected tools to keep bound; 20, or four times `top_k`.
        token_budget: The most tokens that one selection's schemas may cost.
        search_tools: `True` adds a search tool, and a string also names it. `None` adds none, and
            `False` also stops a tool from being offered because a result names it.
        loading: How new tools reach the model. `"bind"` changes the tool list. `"append"` sends
            them in the provider's own message, and `"dispatch"` runs them through one generic
            tool; both keep the list fixed. `"auto"` appends where the model can, and else binds.
        queries: A sync or async function of the messages. It is called before each model
            call, and returns further text to search with: a string, a list or `None`.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.

    Example:
        >>> ToolSelectorRunnable(model, tools).invoke("cancel order 7").tool_calls
    """

    def __init__(
        self,
        model: BaseChatModel,
        tools: ToolSource,
        *,
        top_k: int | None = None,
        graph: GraphSource | None = None,
        allow: Policy | None = None,
        always_include: Iterable[str | BaseTool] = (),
        max_tools: int | None = None,
        token_budget: int | None = None,
        search_tools: bool | str | None = None,
        loading: Loading = "auto",
        queries: Queries | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        if not hasattr(model, "bind_tools") or tools is None:
            raise ArgumentError("Give a chat model that has bind_tools, and then its tools.")
        self._model = model
        checked = checked_options(
            top_k=top_k,
            max_tools=max_tools,
            token_budget=token_budget,
            always_include=always_include,
            search_tools=search_tools,
        )
        self._toolbox = Toolbox(BINDABLE, tools, graph, metadata, options)
        self._selector = Selector(self._toolbox, checked, allow, loading, max_tools or top_k)
        self._definitions: LRUCache[Definitions] = LRUCache(_CATALOGS_KEPT)
        self._queries = checked_queries(queries)
        self._search = [self._search_tool(checked.search_name)] if checked.search_name else []
        self._generic = [generic_tool(self._selector)] if loading == "dispatch" else []
        if loading == "append" and isinstance(model, BaseChatModel):
            channel_for([model], loading)  # raises now, and not at the first call
        # A lambda that returns a Runnable has it called, which the base class's types leave out.
        bind: Any = self._bind
        abind: Any = self._abind
        super().__init__(bind, afunc=abind, name=type(self).__name__)

    @property
    def graph(self) -> ToolGraph:
        """The graph that is searched. If `tools` takes a config, it has every call's so far."""
        return self._toolbox.graph

    @property
    def tools(self) -> list[BaseTool]:
        """The current tools under the names that the model is given, for a `ToolNode`.

        Each refuses to run where `allow` denies it. Bare schemas cannot run, and are left out.
        The search tool and the generic tool come last, if there are any.

        Raises:
            ArgumentError: The tools differ from run to run, and no graph's node is running.
        """
        config = ensure_config()
        if self._toolbox.needs_run and not config["configurable"]:
            raise ArgumentError("These tools are only known in a run. Use tool_node() to run them.")
        entries = (self._toolbox.snapshot(config).entries or {}).values()
        indexed = [self._guarded(each) for each in entries if isinstance(each.offered, BaseTool)]
        return [*indexed, *self._search, *self._generic]

    def tool_node(self, **options: Any) -> "ToolNode":
        """Return a LangGraph `ToolNode` that looks each call up among its own run's tools.

        Unlike `ToolNode(runnable.tools)`, it follows tools that change or differ between tenants.

        Args:
            **options: Further arguments of `ToolNode`, such as `handle_tool_errors`.
        """
        from graphify_integrations.langchain.tool_node import tool_node

        return tool_node(self._selector, [*self._search, *self._generic], options)

    def _search_tool(self, name: str) -> BaseTool:
        def found(
            query: str, server: str | None, config: RunnableConfig, snapshot: Snapshot[Any]
        ) -> Reply:
            allow = self._selector.allow_for(config)
            selection = self._selector.session(snapshot, allow).search(query, server=server)
            publish(selection, ensure_config(), own=callbacks_of(self._model))
            return search_result(selection, server)

        def search(query: Query, config: RunnableConfig, server: ServerArgument = None) -> Reply:
            return found(query, server, config, self._toolbox.snapshot(config))

        async def asearch(
            query: Query, config: RunnableConfig, server: ServerArgument = None
        ) -> Reply:
            snapshot = await self._toolbox.asnapshot(config)
            return await run_in_executor(None, found, query, server, config, snapshot)

        return search_tool(self._selector, name, search, asearch)

    def _guarded(self, entry: Entry[BaseTool]) -> BaseTool:
        def allows(config: RunnableConfig) -> bool:
            allow = self._selector.allow_for(config)
            return allow is None or allow(entry.tool)

        return guarded(entry.offered, allows) if self._selector.has_policy else entry.offered

    def _bind(self, input: LanguageModelInput, config: RunnableConfig, **kwargs: Any) -> Model:
        messages = _messages(input)
        queries = ask(self._queries, as_messages(messages)) if self._queries else None
        snapshot = self._toolbox.snapshot(config)
        step, model = self._select(snapshot, messages, queries, config, kwargs)
        own, found = callbacks_of(self._model), step.state.after_search
        publish(step.selection, config, own=own, after_search=found)
        return model

    async def _abind(
        self, input: LanguageModelInput, config: RunnableConfig, **kwargs: Any
    ) -> Model:
        messages = _messages(input)
        queries = await aask(self._queries, as_messages(messages)) if self._queries else None
        snapshot = await self._toolbox.asnapshot(config)
        step, model = await run_in_executor(
            None, self._select, snapshot, messages, queries, config, kwargs
        )
        own, found = callbacks_of(self._model), step.state.after_search
        await apublish(step.selection, config, own=own, after_search=found)
        return model

    def _select(
        self,
        snapshot: Snapshot[Any],
        messages: Sequence[Any],
        queries: Texts,
        config: RunnableConfig,
        settings: dict[str, Any],
    ) -> tuple[Step, Model]:
        selector = self._selector
        if not self._toolbox.takes_context:
            passed = [*snapshot.unindexed, *self._search]
            warn_of_absent(selector.options.always_include, snapshot, passed)
        allow, choice = selector.allow_for(config), settings.pop("tool_choice", None)
        others = [*permitted_dicts(snapshot, allow), *self._search]
        known = self._definitions.get(snapshot) or self._definitions.put(snapshot, {})
        step = selector.step(
            ModelCall(self._model, messages, others, choice, settings, config),
            Catalog(snapshot, allow, lambda name: snapshot.entry(name).offered, known),
            messages,
            queries,
        )
        keys = flat_keys(replace(step.selection, recorded_hits=0).record())
        model = _bound(step.call).with_config(metadata=keys)
        if step.fixed_list:
            model = FixedListCall(model, step.call.messages, step.fixed_list)
        return step, model


def _bound(call: ModelCall) -> Model:
    model: BaseChatModel = call.model
    if not call.tools:  # providers refuse an empty list
        return model.bind(**call.settings)
    choice = {} if call.tool_choice is None else {"tool_choice": call.tool_choice}
    return model.bind_tools(call.tools, **choice, **call.settings)


def _messages(input: LanguageModelInput) -> Sequence[Any]:
    if isinstance(input, PromptValue):
        return input.to_messages()
    if not isinstance(input, str | list | tuple):
        raise ArgumentError(
            f"Expected a string or a list of messages, not {type(input).__name__}. "
            "In a graph's node, pass state['messages']."
        )
    return [input] if isinstance(input, str) else input
