"""`GraphifyRetriever`: tools as documents, with the evidence in their metadata."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

from langchain_core.callbacks import Callbacks
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, ensure_config, run_in_executor
from pydantic import Field

from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import ArgumentError, did_you_mean
from graphify_core.search.request import Allow, as_predicate, positive
from graphify_core.session.evidence import offered_rows
from graphify_core.session.selection import Selection, choose
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.toolbox import GraphSource, Metadata, Toolbox, ToolSource
from graphify_integrations.langchain.overrides import arguments_for
from graphify_integrations.langchain.runs import apublish, publish
from graphify_integrations.langchain.tools import BINDABLE

_PER_CALL = ("k", "context", "history", "allow", "token_budget")
_LANGCHAINS_OWN = ("verbose", "run_id", "run_manager")


@dataclass(slots=True)
class _Call:
    """One `invoke`. It travels beside a subclass's override, which need not pass anything on.

    Attributes:
        retriever: The retriever that was invoked.
        config: The call's config.
        options: The call's `k`, `allow` and the like.
        selections: The rankings made so far. The last is traced.
        snapshot: The call's tools, once they have been asked for.
    """

    retriever: BaseRetriever
    config: RunnableConfig | None
    options: dict[str, Any]
    selections: list[Selection] = field(default_factory=list)
    snapshot: Snapshot[Any] | None = None


_calls: ContextVar[_Call | None] = ContextVar("graphify_retriever_call", default=None)
# The tools of the call that returned each living document, by the document's id.
_origins: dict[int, Snapshot[Any]] = {}


class GraphifyRetriever(BaseRetriever):
    """Finds the tools that fit a request, and returns each as a `Document`.

    A call takes `k`, `context`, `history`, `allow` and `token_budget`, which mean what they do in
    `ToolGraph.retrieve_with_scores`. Its `allow` narrows the retriever's own.

    Args:
        graph: A `ToolGraph`, or a function that returns the current one.
        tools: The tools behind it, for `tools_for`. Those that the graph lacks are indexed.

    Attributes:
        k: The most documents to return.
        allow: A predicate on a `Tool`, or the names of the tools that may be returned.
        token_budget: The most tokens that their schemas may cost. The first always stays.
        callbacks: Handlers for this retriever's runs, such as a `ToolSelectorCallback`.

    Raises:
        ArgumentError: An argument is unknown or out of range, or a tool is a provider's own.

    Example:
        >>> retriever = GraphifyRetriever.from_tools(tools, k=5)
        >>> model.bind_tools(retriever.tools_for(retriever.invoke("cancel order 7")))
    """

    k: int = 5
    allow: Any = None
    token_budget: int | None = None
    callbacks: Callbacks = Field(default=None, exclude=True)
    # A field, because `configurable_fields` rebuilds a retriever from its fields.
    toolbox: Any = Field(default=None, exclude=True, repr=False)

    def __init__(
        self, *, graph: GraphSource | None = None, tools: ToolSource | None = None, **fields: Any
    ) -> None:
        _refuse_unknown(fields, ("graph", "tools", *type(self).model_fields))
        positive("k", fields.get("k", 1))
        if fields.get("token_budget") is not None:
            positive("token_budget", fields["token_budget"])
        if isinstance(fields.get("allow"), Iterator):
            fields["allow"] = list(fields["allow"])
        as_predicate(fields.get("allow"))
        if "toolbox" not in fields:
            if graph is None and tools is None:
                raise ArgumentError("Give graph=, or use GraphifyRetriever.from_tools(tools).")
            fields["toolbox"] = Toolbox(BINDABLE, tools, graph)
        if (first := fields["toolbox"].first) and first.unindexed:
            raise ArgumentError(
                "A provider's own tool cannot be retrieved. Bind it beside those that are."
            )
        super().__init__(**fields)

    @classmethod
    def from_tools(
        cls,
        tools: ToolSource,
        *,
        k: int = 5,
        graph: GraphSource | None = None,
        allow: Allow | None = None,
        token_budget: int | None = None,
        callbacks: Callbacks = None,
        metadata: Metadata | None = None,
        **options: Unpack[GraphOptions],
    ) -> Self:
        """Index LangChain tools, functions or tool dicts.

        Args:
            tools: The tools, or a sync or async function that returns the current ones and may
                take the call's `RunnableConfig`.
            k: The most documents to return.
            graph: A graph to use, whose tools have these tools' names or safe names.
            allow: A predicate on a `Tool`, or the names of the tools that may be returned.
            token_budget: The most tokens that their schemas may cost.
            callbacks: Handlers for this retriever's runs.
            metadata: What you state about a tool, by its name.
            **options: See `GraphOptions`.
        """
        toolbox = Toolbox(BINDABLE, tools, graph, metadata, options)
        return cls(
            toolbox=toolbox, k=k, allow=allow, token_budget=token_budget, callbacks=callbacks
        )

    @property
    def graph(self) -> ToolGraph:
        """The graph that is searched. If `tools` takes a config, it has every call's so far."""
        graph: ToolGraph = self.toolbox.graph
        return graph

    def tools_for(self, documents: Iterable[Document]) -> list[Any]:
        """Return the tools behind some documents, for `bind_tools` or `create_agent`.

        Each is the original, or a copy under its safe name if a provider would refuse its own.
        A tool that `allow` denies by now is left out.

        Raises:
            ArgumentError: The retriever has only a graph, or a document is not one of its tools.
        """
        found = list(documents)
        origins = [_origins.get(id(each)) if self.toolbox.needs_run else None for each in found]
        current = None if all(origins) else self.toolbox.snapshot(ensure_config())
        entries = (
            snapshot.entry(each.metadata.get("name", ""))
            for each, origin in zip(found, origins, strict=True)
            if (snapshot := origin or current)
        )
        allow = as_predicate(self.allow)
        return [entry.offered for entry in entries if allow is None or allow(entry.tool)]

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        """Return the tools for a request, best first, and trace the evidence."""
        method = self._get_relevant_documents
        with self._calling(config, kwargs) as call:
            documents = method(input, **_arguments(method, kwargs, config))
            selection = call.selections[-1] if call.selections else self._choose(input, {})
        config = self._config(config, kwargs)
        selection = _offering(selection, documents)
        publish(selection, config, documents, name=self.get_name(), own=self.callbacks)
        return documents

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        """Do what `invoke` does, off the event loop."""
        method = self._aget_relevant_documents
        with self._calling(config, kwargs) as call:
            call.snapshot = await self.toolbox.asnapshot(ensure_config(config))
            documents = await method(input, **_arguments(method, kwargs, config))
            if not call.selections:
                await run_in_executor(None, self._choose, input, {})
        config = self._config(config, kwargs)
        selection = _offering(call.selections[-1], documents)
        await apublish(selection, config, documents, name=self.get_name(), own=self.callbacks)
        return documents

    def _get_relevant_documents(self, query: str, **kwargs: Any) -> list[Document]:
        documents = _documents(self._choose(query, kwargs))
        if self.toolbox.needs_run and (snapshot := self._current_call().snapshot):
            for document in documents:
                _origins[id(document)] = snapshot
                weakref.finalize(document, _origins.pop, id(document))
        return documents

    async def _aget_relevant_documents(self, query: str, **kwargs: Any) -> list[Document]:
        method = self._get_relevant_documents
        arguments = _arguments(method, kwargs, self._current_call().config)
        return await run_in_executor(None, method, query, **arguments)

    @contextmanager
    def _calling(self, config: RunnableConfig | None, given: dict[str, Any]) -> Iterator[_Call]:
        options = {key: given[key] for key in _PER_CALL if key in given}
        if isinstance(options.get("allow"), Iterator):
            given["allow"] = options["allow"] = list(options["allow"])
        call = _Call(self, config, options)
        token = _calls.set(call)
        try:
            yield call
        finally:
            _calls.reset(token)

    def _current_call(self) -> _Call:
        call = _calls.get()
        return call if call and call.retriever is self else _Call(self, None, {})

    def _choose(self, query: str, passed: dict[str, Any]) -> Selection:
        _refuse_unknown(passed, (*_PER_CALL, *_LANGCHAINS_OWN))
        call = self._current_call()
        given = call.options | passed
        # An override may narrow the caller's `allow`, and never loses it.
        policies = (self.allow, call.options.get("allow"), passed.get("allow"))
        checks = list(filter(None, map(as_predicate, policies)))
        call.snapshot = call.snapshot or self.toolbox.snapshot(ensure_config(call.config))
        selection = choose(
            call.snapshot,
            query,
            self.k if given.get("k") is None else positive("k", given["k"]),
            context=given.get("context"),
            history=given.get("history"),
            allow=(lambda tool: all(check(tool) for check in checks)) if checks else None,
            token_budget=given.get("token_budget", self.token_budget),
        )
        call.selections.append(selection)
        return selection

    def _config(self, config: RunnableConfig | None, given: dict[str, Any]) -> RunnableConfig:
        merged = ensure_config(config)
        merged["tags"] = [*merged["tags"], *(self.tags or ())]
        merged["metadata"] = {
            **merged["metadata"],
            **self._get_ls_params(),
            **(self.metadata or {}),
        }
        merged["run_id"] = given.get("run_id") or merged.get("run_id")
        return merged


def _arguments(
    method: Callable[..., Any], given: dict[str, Any], config: RunnableConfig | None
) -> dict[str, Any]:
    arguments = arguments_for(method, given, config)
    _refuse_unknown(given, (*_PER_CALL, *_LANGCHAINS_OWN, *arguments))
    return arguments


def _offering(selection: Selection, documents: Iterable[Document]) -> Selection:
    """Return a selection with the tools that were returned, which an override may have changed."""
    tools = (selection.snapshot.find(str(each.metadata.get("name"))) for each in documents)
    return selection.binding(tool.safe_name for tool in tools if tool)


def _documents(selection: Selection) -> list[Document]:
    return [
        Document(text, id=evidence["name"], metadata=evidence)
        for text, evidence in offered_rows(selection)
    ]


def _refuse_unknown(given: Iterable[str], known: tuple[str, ...]) -> None:
    """Refuse a mistyped option, which LangChain would ignore."""
    for key in given:
        if key not in known:
            hint = " Did you mean 'k'?" if key == "top_k" else did_you_mean(key, known)
            raise ArgumentError(f"{key!r} is not an option of GraphifyRetriever.{hint}")
