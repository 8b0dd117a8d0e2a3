"""`GraphifyRetriever`: tools as documents, with the evidence in their metadata."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, Unpack

from langchain_core.callbacks import Callbacks
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, ensure_config, run_in_executor
from pydantic import Field, PrivateAttr

from graphify_core.catalog.adapted import AdaptedTools
from graphify_core.catalog.catalog import GraphSource, Metadata, ToolCatalog, ToolSource
from graphify_core.catalog.policy import Allow, Policy
from graphify_core.catalog.view import View
from graphify_core.graph import ToolGraph
from graphify_core.ingest.options import GraphOptions
from graphify_core.model.errors import ArgumentError, did_you_mean
from graphify_core.search.request import positive
from graphify_core.session.evidence import offered_rows
from graphify_core.session.selection import Selection, choose
from graphify_integrations.catalog import catalog_for
from graphify_integrations.langchain.approval import Gate, approving, gate_of
from graphify_integrations.langchain.overrides import arguments_for
from graphify_integrations.langchain.runs import apublish, publish
from graphify_integrations.langchain.tools import adapt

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
        view: The call's tools, once they have been asked for.
    """

    retriever: BaseRetriever
    config: RunnableConfig | None
    options: dict[str, Any]
    selections: list[Selection] = field(default_factory=list)
    view: View | None = None


_calls: ContextVar[_Call | None] = ContextVar("graphify_retriever_call", default=None)
# The tools of the call that returned each living document, by the document's id.
_origins: dict[int, View] = {}


class GraphifyRetriever(BaseRetriever):
    """Finds the tools that fit a request, and returns each as a `Document`.

    A call takes `k`, `context`, `history`, `allow` and `token_budget`, which mean what they do in
    `ToolGraph.retrieve_with_scores`. Its `allow` narrows the retriever's own.

    A document's metadata has `name`, `safe_name`, `rank`, `score`, `score_breakdown`,
    `semantic_evidence`, `edge_evidence`, `selected`, `ambiguous` and `notes`.

    A subclass can override `_get_relevant_documents` or `_aget_relevant_documents`. A call's
    options apply even if the override does not pass them on, and the trace counts the tools that
    it returns. Runs started from `run_manager.get_child()` are siblings of the retriever's run.

    Args:
        graph: A `ToolGraph`, or a function that returns the current one.
        tools: A `ToolCatalog`, or the tools behind the graph. Those that it lacks are indexed.

    Attributes:
        k: The most documents to return.
        allow: As for `ToolCatalog`. Its context is the call's `RunnableConfig`.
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
    catalog: Any = Field(default=None, exclude=True, repr=False)
    _adapted: AdaptedTools[Any] = PrivateAttr(default_factory=lambda: AdaptedTools(adapt))

    def __init__(
        self,
        *,
        graph: GraphSource | None = None,
        tools: ToolCatalog | ToolSource | None = None,
        **fields: Any,
    ) -> None:
        _refuse_unknown(fields, ("graph", "tools", *type(self).model_fields))
        positive("k", fields.get("k", 1))
        if fields.get("token_budget") is not None:
            positive("token_budget", fields["token_budget"])
        if isinstance(fields.get("allow"), Iterator):
            fields["allow"] = list(fields["allow"])
        policy = Policy(fields.get("allow"))
        if "catalog" not in fields:
            if graph is None and tools is None:
                raise ArgumentError("Give graph=, or use GraphifyRetriever.from_tools(tools).")
            fields["catalog"] = catalog_for(tools, graph, None, None)
            _refuse_providers_tools(tools, fields["catalog"])
        fields["catalog"].check_denials(policy)
        super().__init__(**fields)

    @classmethod
    def from_tools(
        cls,
        tools: ToolCatalog | ToolSource,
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
            tools: A `ToolCatalog`, or the `tools` to make one of. A function of the context is
                given the call's `RunnableConfig`.
            k: The most documents to return.
            graph: A graph to use, whose tools have these tools' names or safe names.
            allow: A predicate on a `Tool`, or the names of the tools that may be returned.
            token_budget: The most tokens that their schemas may cost.
            callbacks: Handlers for this retriever's runs.
            metadata: What you state about a tool, by its name.
            **options: See `GraphOptions`.
        """
        catalog = catalog_for(tools, graph, metadata, options)
        _refuse_providers_tools(tools, catalog)
        return cls(
            catalog=catalog, k=k, allow=allow, token_budget=token_budget, callbacks=callbacks
        )

    @property
    def graph(self) -> ToolGraph:
        """The graph that is searched. If `tools` takes a config, it has every call's so far."""
        graph: ToolGraph = self.catalog.graph
        return graph

    def tools_for(self, documents: Iterable[Document]) -> list[Any]:
        """Return the tools behind some documents, for `bind_tools` or `create_agent`.

        Each is the original, or a copy under its safe name if a provider would refuse its own.
        A tool that `allow` denies by now is left out. With `approve`, each is a tool that asks.

        Raises:
            ArgumentError: The retriever has only a graph, or a document is not one of its tools.
        """
        tools: list[Any] = []
        names: set[str] = set()
        current = None
        for document in documents:
            if (view := _origins.get(id(document))) is None:
                config = ensure_config()
                current = current or self.catalog.view(config).narrowed(Policy(self.allow), config)
                view = current
            entry = view.snapshot.entry(document.metadata.get("name", ""))
            if view.find(entry.tool.safe_name):
                names.add(entry.tool.safe_name)
                tool, gate = self._adapted.of(entry), partial(self._gate, view, names)
                tools.append(approving(tool, gate) if view.approve else tool)
        return tools

    def _gate(self, view: View, names: set[str], config: RunnableConfig) -> Gate:
        """A reviewer's edit reaches only the tools that were handed out together."""
        if not self._needs_call():
            view = self.catalog.view(config).narrowed(Policy(self.allow), config)
        return replace(gate_of(view, self._adapted.of), editable=names)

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
            call.view = await self.catalog.aview(ensure_config(config))
            documents = await method(input, **_arguments(method, kwargs, config))
            if not call.selections:
                await run_in_executor(None, self._choose, input, {})
        config = self._config(config, kwargs)
        selection = _offering(call.selections[-1], documents)
        await apublish(selection, config, documents, name=self.get_name(), own=self.callbacks)
        return documents

    def _get_relevant_documents(self, query: str, **kwargs: Any) -> list[Document]:
        documents = _documents(self._choose(query, kwargs))
        if self._needs_call() and (call := self._current_call()).view:
            view = call.view.narrowed(Policy(self.allow), ensure_config(call.config))
            for document in documents:
                _origins[id(document)] = view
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

    def _needs_call(self) -> bool:
        """Say whether the tools, or who may use them, are only known in a call."""
        policies = (self.catalog.policy, self.catalog.approval, Policy(self.allow))
        return self.catalog.needs_run or any(each.takes_context for each in policies)

    def _current_call(self) -> _Call:
        call = _calls.get()
        return call if call and call.retriever is self else _Call(self, None, {})

    def _choose(self, query: str, passed: dict[str, Any]) -> Selection:
        _refuse_unknown(passed, (*_PER_CALL, *_LANGCHAINS_OWN))
        call = self._current_call()
        given = call.options | passed
        # An override may narrow the caller's `allow`, and never loses it.
        policies = (self.allow, call.options.get("allow"), passed.get("allow"))
        config = ensure_config(call.config)
        view = call.view = call.view or self.catalog.view(config)
        for allow in filter(lambda each: each is not None, policies):
            view = view.narrowed(Policy(allow), config)
        selection = choose(
            view.snapshot,
            query,
            self.k if given.get("k") is None else positive("k", given["k"]),
            context=given.get("context"),
            history=given.get("history"),
            allow=view.allow,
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


def _refuse_providers_tools(given: object, catalog: ToolCatalog) -> None:
    """A catalog may hold such tools for other adapters. In a plain list they would be lost."""
    if given is not catalog and catalog.first and catalog.first.unindexed:
        raise ArgumentError(
            "A provider's own tool cannot be retrieved. Bind it beside those that are."
        )


def _refuse_unknown(given: Iterable[str], known: tuple[str, ...]) -> None:
    """Refuse a mistyped option, which LangChain would ignore."""
    for key in given:
        if key not in known:
            hint = " Did you mean 'k'?" if key == "top_k" else did_you_mean(key, known)
            raise ArgumentError(f"{key!r} is not an option of GraphifyRetriever.{hint}")
