"""`ToolSelectorRunnable`: a chat model that is given the right tools on each call."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

from graphify_core.session.conversation import checked_chooser, permitted, used
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, run_in_executor
from langchain_core.tools import BaseTool

from graphify_core.ingest.options import GraphOptions
from graphify_core.ingest.sources.names import digest
from graphify_core.model.errors import ArgumentError
from graphify_core.session.allow import Policy, checked_policy
from graphify_core.session.lru import LRUCache
from graphify_core.session.record import flat_keys, selection_record
from graphify_core.session.selection import Selection
from graphify_core.session.snapshot import Entry
from graphify_core.session.toolbox import GraphSource, Metadata, Toolbox, ToolSource
from graphify_integrations.langchain.callback import callbacks_of
from graphify_integrations.langchain.guard import guarded
from graphify_integrations.langchain.messages import turns_of
from graphify_integrations.langchain.runs import apublish, publish
from graphify_integrations.langchain.tools import (
    BINDABLE,
    forced_names,
    is_withheld,
    names_of,
    warn_of_absent,
)

Model = Runnable[LanguageModelInput, AIMessage]

_FOR_TOOLS = ("tool_choice", "parallel_tool_calls", "strict")


class ToolSelectorRunnable(RunnableLambda[LanguageModelInput, AIMessage]):
    """Selects tools for the latest user message, binds them to a model, and calls it.

    It takes the place of `model.bind_tools(tools)` in a hand-built graph, needs only
    langchain-core, and keeps no state: the tools of recent turns are worked out from the messages.
    Keywords of a call, such as `tool_choice`, go to `bind_tools`.

    Args:
        model: A chat model that has no tools bound yet.
        tools: The tools, or a function that returns the current ones. A provider's own tools, and
            tools that `graph` does not hold, are always bound.
        top_k: The most tools to select for a turn.
        graph: A graph to use, or a function that returns the current one.
        allow: The names of the tools that may be bound, and run through `tools`, or a predicate
            on a `Tool` and, if it takes one, the call's `RunnableConfig`.
        always_include: The names of tools to bind on every call.
        max_tools: The most selected tools to keep bound; four times `top_k` by default.
        token_budget: The most tokens that one selection's schemas may cost.
        metadata: What you state about a tool, by its name.
        **options: See `GraphOptions`.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.

    Example:
        >>> ToolSelectorRunnable(model, tools, top_k=5).invoke("cancel order 7").tool_calls
    """

    def __init__(
        self,
        model: BaseChatModel,
        tools: ToolSource,
        *,
        top_k: int = 5,
        graph: GraphSource | None = None,
        allow: Policy | None = None,
        always_include: Iterable[str | BaseTool] = (),
        max_tools: int | None = None,
        token_budget: int | None = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> None:
        if not hasattr(model, "bind_tools") or tools is None:
            raise ArgumentError("Give a chat model that has bind_tools, and then its tools.")
        self._model = model
        self._chooser = checked_chooser(top_k, max_tools, token_budget)
        self._policy = checked_policy(allow)
        self._has_policy = allow is not None
        self._turns: LRUCache[str] = LRUCache()
        self._always = names_of(always_include)
        self._toolbox = Toolbox(BINDABLE, tools, graph, metadata, options)
        # A lambda that returns a Runnable has it called, which the base class's types leave out.
        bind: Any = self._bind
        abind: Any = self._abind
        super().__init__(bind, afunc=abind, name=type(self).__name__)

    @property
    def tools(self) -> list[BaseTool]:
        """The current tools under the names that the model is given, for a `ToolNode`.

        Each refuses to run where `allow` denies it. Bare schemas cannot run, and are left out.
        """
        snapshot = self._toolbox.snapshot()
        entries = map(snapshot.entry, snapshot.tools)
        indexed = [self._guarded(each) for each in entries if isinstance(each.offered, BaseTool)]
        others = map(BINDABLE.adopt, snapshot.unindexed)
        return [*indexed, *(each for each in others if isinstance(each, BaseTool))]

    def _guarded(self, entry: Entry[BaseTool]) -> BaseTool:
        if not self._has_policy:
            return entry.offered
        return guarded(entry.offered, lambda config: self._policy(config)(entry.tool))

    def _bind(self, input: LanguageModelInput, config: RunnableConfig, **kwargs: Any) -> Model:
        selection, model = self._select(input, config, kwargs)
        publish(selection, config, own=callbacks_of(self._model))
        return model

    async def _abind(
        self, input: LanguageModelInput, config: RunnableConfig, **kwargs: Any
    ) -> Model:
        selection, model = await run_in_executor(None, self._select, input, config, kwargs)
        await apublish(selection, config, own=callbacks_of(self._model))
        return model

    def _select(
        self, input: LanguageModelInput, config: RunnableConfig, settings: dict[str, Any]
    ) -> tuple[Selection, Model]:
        snapshot, allow, chooser = self._toolbox.snapshot(), self._policy(config), self._chooser
        turns, forced = turns_of(_messages(input)), forced_names(settings.get("tool_choice"))
        selection = chooser.choose(snapshot, turns, allow)
        if turns[-1].key:  # a turn's model calls share an id, so that learning counts the turn once
            turn = (turns[-1].key, digest(turns[-1].request), snapshot.fingerprint)
            selection = replace(
                selection, id=self._turns.get(turn) or self._turns.put(turn, selection.id)
            )
        warn_of_absent(self._always, snapshot, snapshot.unindexed)
        wanted = [*selection.bound, *used(snapshot, turns[-1], allow), *forced]
        grown = chooser.grow(chooser.replay(snapshot, turns, allow), wanted)
        selection = selection.binding(permitted(snapshot, [*self._always, *dict(grown)], allow))
        if is_withheld(forced, snapshot, allow):
            settings = {**settings, "tool_choice": None}
        tools = [*snapshot.unindexed, *(snapshot.entry(name).offered for name in selection.bound)]
        model: Model
        if tools:
            model = self._model.bind_tools(tools, **settings)
        else:  # providers refuse an empty list of tools, and settings about tools without one
            model = self._model.bind(**{k: v for k, v in settings.items() if k not in _FOR_TOOLS})
        return selection, model.with_config(metadata=flat_keys(selection_record(selection)))


def _messages(input: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(input, PromptValue):
        return input.to_messages()
    if not isinstance(input, str | list | tuple):
        raise ArgumentError(
            f"Expected a string or a list of messages, not {type(input).__name__}. "
            "In a graph's node, pass state['messages']."
        )
    return convert_to_messages([input] if isinstance(input, str) else input)
