"""One model call through a `ToolSession`. The middleware and the Runnable share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from graphify_core.model.errors import ArgumentError
from graphify_core.session.allow import Allowed, CheckedPolicy, Policy
from graphify_core.session.messages import DISPATCH_NAME
from graphify_core.session.meta_tools import search_function
from graphify_core.session.options import SessionOptions, name_refused
from graphify_core.session.resume import StateCache
from graphify_core.session.selection import Selection
from graphify_core.session.session import ToolSession
from graphify_core.session.snapshot import Snapshot
from graphify_core.session.state import SessionState
from graphify_core.session.toolbox import Toolbox
from graphify_integrations.langchain.definitions import as_text, bindable, name_of, undeferred
from graphify_integrations.langchain.fixed_list import FixedList
from graphify_integrations.langchain.messages import fingerprint
from graphify_integrations.langchain.model_call import Catalog, ModelCall
from graphify_integrations.langchain.providers import channel_for, chat_models, is_openai
from graphify_integrations.langchain.queries import Texts
from graphify_integrations.langchain.tools import forced_names, is_withheld
from graphify_integrations.langchain.transcript import TranscriptCache

Loading = Literal["auto", "append", "dispatch", "bind"]

_FOR_TOOLS = ("tool_choice", "parallel_tool_calls", "strict")
_LONGEST_LIST = 128  # OpenAI's chat API takes no more tools


@dataclass(frozen=True, slots=True)
class Step:
    """A model call after selection.

    Attributes:
        call: The request to send.
        selection: The selection behind it.
        state: The session's state afterwards.
        fixed_list: What the reply must be passed through; `None` if the tools were bound.
    """

    call: ModelCall
    selection: Selection
    state: SessionState
    fixed_list: FixedList | None


class Selector:
    """Resumes a session for each model call. Conversations and threads can share it.

    Args:
        toolbox: The tools.
        options: The sessions' options.
        allow: The user's policy.
        loading: How tools are delivered.
        most_asked: The larger of `top_k` and `max_tools`, where the user gave them.

    Raises:
        ArgumentError: An argument is not valid, or a tool has the name of one that is added here.
    """

    def __init__(
        self,
        toolbox: Toolbox[Any],
        options: SessionOptions,
        allow: Policy | None,
        loading: Loading,
        most_asked: int | None,
    ) -> None:
        if loading not in get_args(Loading):
            raise ArgumentError(
                f"loading must be 'auto', 'append', 'dispatch' or 'bind', not {loading!r}."
            )
        if (name := options.search_name) and toolbox.first and toolbox.first.find(name):
            raise name_refused(name)
        if loading == "dispatch" and DISPATCH_NAME in (name, *toolbox.seen):
            raise _dispatch_name_taken()
        self.toolbox, self.options, self.loading = toolbox, options, loading
        self.has_policy = allow is not None
        self.policy = CheckedPolicy(allow)
        self._wants_long_list = (most_asked or 0) > _LONGEST_LIST
        self._states, self._transcripts = StateCache(), TranscriptCache()

    def allow_for(self, context: Any, withheld: Sequence[str] = ()) -> Allowed | None:
        """Return the predicate for what one caller may use; `None` if that is everything."""
        allow, hidden = self.policy(context), frozenset(withheld)
        if not hidden:
            return allow
        return lambda tool: tool.safe_name not in hidden and (allow is None or allow(tool))

    def session(
        self, snapshot: Snapshot[Any], allow: Allowed | None, state: SessionState | None = None
    ) -> ToolSession:
        """Return a session to search or route with, outside a model call."""
        return ToolSession.resume(snapshot.bare, self.options, allow, state or SessionState())

    def step(
        self,
        call: ModelCall,
        catalog: Catalog,
        conversation: Sequence[Any],
        queries: Texts,
        saved: Mapping[str, Any] | None = None,
    ) -> Step:
        """Select for a model call, and add the tools to its request.

        Args:
            call: The request, with only the tools that are not indexed.
            catalog: The indexed tools.
            conversation: The messages to select from, which the request may hold only some of.
            queries: Further texts to search with.
            saved: The session's state, if the caller keeps it.

        Raises:
            ArgumentError: The model cannot take tools as `loading` asks.
        """
        # Two callers may send the same messages, and neither may inherit the other's tools.
        scope = catalog.snapshot.fingerprint if self.toolbox.is_function else None
        state, key = self._states.find(conversation, scope, fingerprint)
        if saved:
            state = SessionState.from_dict(saved)
        elif self.has_policy or self.toolbox.is_function:
            state.fixed = None
        self._check_names(catalog.snapshot)
        forced = forced_names(call.tool_choice)
        if is_withheld(forced, catalog.snapshot, catalog.allow):
            call, forced = replace(call, tool_choice=None), []
        models = chat_models(call.model, call.config)
        options, fixed_list = self._within_limit(call, models, len(forced)), None
        if channel := channel_for(models, self.loading):
            options = replace(options, loading=channel.loading)
            fixed_list = FixedList(call, catalog, options, channel, self._transcripts)
            fixed_list.resume(state)
        elif state.fixed is not None:  # the list may have grown while another model answered
            state.bound = state.bound[-options.max_tools :]
        session = ToolSession.resume(catalog.snapshot.bare, options, catalog.allow, state)
        selection = session.select(conversation, queries=queries, require=forced)
        if fixed_list:
            call = fixed_list.request(selection.bound, forced, state)
        else:
            call = replace(call, tools=self._bound(call.tools, catalog, selection.bound))
        if not call.tools:  # providers refuse settings about tools in a request that has none
            settings = {k: v for k, v in call.settings.items() if k not in _FOR_TOOLS}
            call = replace(call, tool_choice=None, settings=settings)
        self._states.keep(key, state)
        return Step(call, selection, state, fixed_list)

    def _check_names(self, snapshot: Snapshot[Any]) -> None:
        """Refuse a later tool that would take the place of the search tool or the generic tool."""
        if (name := self.options.search_name) and snapshot.find(name):
            raise name_refused(name)
        if self.loading == "dispatch" and snapshot.find(DISPATCH_NAME):
            raise _dispatch_name_taken()

    def _within_limit(self, call: ModelCall, models: list[Any], forced: int) -> SessionOptions:
        """Leave room for the request's other tools, unless the model may take a longer list."""
        options = self.options
        others = len(call.tools) + call.later_tools + len(options.always_include) + forced
        room = max(_LONGEST_LIST - others - (1 if self.loading == "dispatch" else 0), 1)
        is_exempt = self._wants_long_list or others >= _LONGEST_LIST
        if options.max_tools <= room or (is_exempt and not any(map(is_openai, models))):
            return options
        return replace(options, max_tools=room, top_k=options.top_k and min(options.top_k, room))

    def _bound(self, others: Sequence[Any], catalog: Catalog, names: Sequence[str]) -> list[Any]:
        """Return the whole tool list, whose search tool names the areas of this caller."""
        tools = list(others)
        for at, tool in enumerate(others):
            if (name := self.options.search_name) and name_of(tool) == name:
                tools[at] = bindable(
                    as_text(search_function(name, catalog.snapshot, catalog.allow))
                )
        return tools + [undeferred(catalog.tool_for(name)) for name in names]


def _dispatch_name_taken() -> ArgumentError:
    return ArgumentError(
        f"loading='dispatch' adds a tool named {DISPATCH_NAME!r}. Rename the one you have."
    )
