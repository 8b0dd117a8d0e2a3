"""`ToolSelector`: what happens before each model call, and what becomes of each tool call.

Every adapter, and `ToolSession`, goes through this one class. A step has four parts:

1. Find where the state left off in the messages (`cursor.py`). A caller who keeps no state, or
   whose messages were edited, starts from the cache (`state_cache.py`) or from nothing.
2. Read each new message once, into strengths by tool name (`reader.py`).
3. Rank the caller's tools with that evidence (`ranking.py`), and decide whether the list of tools
   is worth changing (`active_tools.py`).
4. Return the selection and the next state. When the tool list is fixed, `delivery.py` says which
   definitions the request must add.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from graphify_core.catalog.catalog import ToolCatalog
from graphify_core.catalog.policy import Allow, Policy
from graphify_core.catalog.view import View
from graphify_core.model.lru import ExpiringCache, LRUCache
from graphify_core.model.result import Json
from graphify_core.model.tool import Tool
from graphify_core.session import meta_tools
from graphify_core.session.calls import FinishedCall, finish
from graphify_core.session.cursor import TURNS_OF_CONTEXT, Marks, find_place
from graphify_core.session.delivery import SentDefinitions
from graphify_core.session.messages import (
    DISPATCH_NAME,
    ToolCall,
    as_arguments,
    read_message,
    unwrap_dispatch,
)
from graphify_core.session.offer import offered, renewed
from graphify_core.session.options import SessionOptions, check_own_names
from graphify_core.session.ranking import Extras, Ranker, last_called
from graphify_core.session.reader import ConversationReader
from graphify_core.session.selection import Selection, choose
from graphify_core.session.state import SessionState
from graphify_core.session.state_cache import CachedStep, StateCache

# A conversation's state as JSON data. Adapters store it, and never look inside.
State = Mapping[str, Any]

_MESSAGES_REPLAYED = 30  # of a conversation that is joined late; older ones are skimmed
_NO_EXTRAS = Extras()


@dataclass(frozen=True, slots=True)
class Step:
    """The tools for one model call, and the state to give to the next step."""

    selection: Selection
    state: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Route:
    """What to do about a model's call.

    Attributes:
        tool: The tool to run; `None` if the call has been answered.
        arguments: The arguments to run it with.
        reply: If there is no tool to run, the text to send back as the call's result.
        is_error: Whether that text refuses the call.
        found: The safe names of the tools that the reply tells the model about.
        search: If the call was a search, its ranking.
        needs_approval: Whether a person must say yes before the tool runs.
    """

    tool: Tool | None
    arguments: Mapping[str, Any]
    reply: str = ""
    is_error: bool = False
    found: tuple[str, ...] = ()
    search: Selection | None = None
    needs_approval: bool = False


class ToolSelector:
    """Selects tools from a catalog for any number of conversations. Threads can share it.

    Args:
        catalog: The tools.
        options: How many to select, and how they reach the model.
        allow: Narrows the catalog's own `allow`.

    Raises:
        ArgumentError: A tool has the name of the search tool or of the generic tool, or a
            denial is misspelt.
    """

    def __init__(
        self, catalog: ToolCatalog, options: SessionOptions, allow: Allow | None = None
    ) -> None:
        if catalog.first:
            check_own_names(options, catalog.first)
        self.catalog, self.options, self.policy = catalog, options, Policy(allow)
        catalog.check_denials(self.policy)
        self.sent = SentDefinitions(is_shared=not catalog.takes_context)
        self._states = StateCache()
        self._selections: LRUCache[Selection] = ExpiringCache(Selection.is_outdated)

    @property
    def is_restricted(self) -> bool:
        """Whether some caller may be denied some tool."""
        return bool(self.policy or self.catalog.policy) or self.catalog.takes_context

    @property
    def takes_context(self) -> bool:
        """Whether a caller's tools or permissions depend on the run's context."""
        policies = (self.policy, self.catalog.policy, self.catalog.approval)
        return self.catalog.takes_context or any(each.takes_context for each in policies)

    def view(self, context: Any = None) -> View:
        """Return the tools that one caller has and may use."""
        return self.catalog.view(context).narrowed(self.policy, context)

    async def aview(self, context: Any = None) -> View:
        """Do what `view` does in an async run."""
        return (await self.catalog.aview(context)).narrowed(self.policy, context)

    def step(
        self,
        view: View,
        messages: Sequence[Any],
        state: State | None = None,
        *,
        options: SessionOptions | None = None,
        extras: Extras = _NO_EXTRAS,
        told: Sequence[str] | None = None,
        has_list: bool = False,
        others: Sequence[str] = (),
        reports_calls: bool = True,
    ) -> Step:
        """Read the new messages, and choose the tools for the model's next call.

        Args:
            view: The caller's tools.
            messages: The conversation so far.
            state: The last step's state, if the caller keeps it. It is not changed.
            options: The options for this call's model, if they differ from the selector's.
            extras: What the caller adds to this step.
            told: When the tool list is fixed, the tools that the messages have given the model.
                Without it, the state keeps track.
            has_list: Whether the record of that list was found. Deliveries follow it, so then
                none of them has been trimmed away.
            others: The names of the model's tools that are not the catalog's, for the record.
            reports_calls: Whether the caller hands each call to `finish`. If not, the store hears
                of a call only from the step that reads its result.
        """
        options = options or self.options
        check_own_names(options, view.snapshot)
        marks, saved = Marks(messages), SessionState.from_dict(state)
        place = find_place(saved, marks)
        work, start = saved.moved(place.kept, place.shift), place.unread
        starts_afresh = place.is_edited or not (saved.read or saved.bound or saved.found)
        cache: CachedStep | None = None
        if starts_afresh:
            cache = self._states.find(view, marks, options)
            saved, work, start = cache.state, work.restarted(cache.state), cache.state.read
        elif place.kept == range(saved.read) and not place.shift:
            cache = self._states.follow(view, marks, options, saved)
        view = cache.view if cache else view
        has = work.delivered_names(len(messages)) if told is None else told
        has = self._resume_list(work, view, options, has, is_cached=starts_afresh)
        reader = ConversationReader(work, view, options.follows_results)
        ranker = Ranker(view, options, work, reader)
        starts_turn = self._catch_up(ranker, marks, start, extras, cache)
        if starts_afresh and options.loading != "bind" and not has_list:
            # The tools last called may have lost their deliveries too.
            work.bound = list(dict.fromkeys([*work.bound, *view.permitted(last_called(work))]))
        selection = ranker.step(messages, extras, starts_turn=starts_turn)
        work.read, work.marks = len(messages), marks.latest(len(messages))
        work.others, last = list(others), self._selections.get(saved.step_key)
        selection = renewed(offered(selection, view, work, options, has), last, work)
        if cache and not extras:
            cache.keep(work)
        if self.catalog.store and reader.finished:
            if not (last or reports_calls or starts_afresh):
                last = self._made_again(view, saved, messages[:start])
            self._note_outcomes(last, view, reader.finished)
        if told is None and options.loading != "bind":
            work.note_delivery([tool.safe_name for tool in selection.added])
        self._selections.put(work.step_key, selection)
        return Step(selection, work.to_dict())

    def search_function(self, view: View) -> list[Json]:
        """Return the definition of the search tool for one caller, if there is that tool."""
        name = self.options.search_name
        return [meta_tools.search_function(name, view.snapshot, view.allow)] if name else []

    def search(self, view: View, query: str, server: str | None = None) -> Selection:
        """Run a search of the model's, in all the caller's tools or in one server's."""
        return choose(
            view.snapshot,
            query,
            self.options.search_size,
            allow=meta_tools.within_server(server, view.snapshot, view.allow),
            token_budget=self.options.token_budget,
            trigger="search",
        )

    def note_found(self, view: View, state: State | None, names: Iterable[str]) -> dict[str, Any]:
        """Return a state that offers some more tools from its next step on."""
        work = SessionState.from_dict(state)
        ConversationReader(work, view, self.options.follows_results).note_found(names)
        return work.to_dict()

    def route(self, view: View, name: str, arguments: Any, *, with_schemas: bool = False) -> Route:
        """Answer a search, unwrap a dispatched call, and refuse a denied or unknown tool.

        With `with_schemas`, a reply also holds the definitions of the tools that it names.
        """
        call = ToolCall(name, as_arguments(arguments))
        if name == DISPATCH_NAME and not view.snapshot.find(name):
            call = unwrap_dispatch(call)
            if call.name == DISPATCH_NAME:
                return Route(None, call.arguments, meta_tools.MALFORMED_DISPATCH, is_error=True)
        if call.name == self.options.search_name:
            server = meta_tools.server_argument(call.arguments)
            found = self.search(view, str(call.arguments.get("query", "")), server)
            reply = meta_tools.search_reply(found.shown, dispatched=with_schemas, server=server)
            return Route(None, call.arguments, reply, found=found.bound, search=found)
        if tool := view.find(call.name):
            return Route(tool, call.arguments, needs_approval=view.needs_approval(tool))
        return self.refuse(view, call.name, with_schemas=with_schemas)

    def refuse(self, view: View, name: str, *, with_schemas: bool = False) -> Route:
        """Refuse a call, in the same words for a denied tool as for a made-up one."""
        snapshot = view.snapshot
        reply, nearest = meta_tools.refusal(name, snapshot, view.allow, self.options.search_name)
        if nearest and with_schemas:
            tools = snapshot.as_given(filter(None, map(snapshot.find, nearest)))
            reply += "\n" + meta_tools.announcement(tools)
        return Route(None, {}, reply, is_error=True, found=tuple(nearest))

    def selection_of(self, view: View, state: State, messages: Sequence[Any]) -> Selection:
        """Return the selection of a state's step. If another process made it, make it again."""
        saved = SessionState.from_dict(state)
        if selection := self._selections.get(saved.step_key):
            return selection
        end = len(messages)
        while end and all(m.role != "assistant" for m in read_message(messages[end - 1])):
            end -= 1
        return self._made_again(view, saved, messages[: max(end - 1, 0)])

    def finish(
        self, selection: Selection, name: str, *, success: bool, has_run: bool = True
    ) -> FinishedCall:
        """Note that a call which followed a selection has ended, and tell the catalog's store."""
        after_search = name in selection.after_search
        call = finish(selection, name, success=success, after_search=after_search, has_run=has_run)
        self.catalog.note(call)
        return call

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy the objects that hold it

    def _made_again(self, view: View, saved: SessionState, messages: Sequence[Any]) -> Selection:
        """Return the selection of a state's step, given the messages that the step had."""
        options = replace(self.options, loading="bind")
        again = self.step(view, messages, saved.to_dict(), options=options, others=saved.others)
        bound = tuple(view.permitted([*self.options.always_include, *saved.bound]))
        selection = replace(again.selection, id=saved.selection, turn=saved.turn, bound=bound)
        return self._selections.put(saved.step_key, selection)

    def _resume_list(
        self,
        state: SessionState,
        view: View,
        options: SessionOptions,
        told: Sequence[str],
        *,
        is_cached: bool,
    ) -> Sequence[str]:
        """Bring a state's list in line with the tools that the model has, and return those."""
        if options.loading == "bind":
            if len(state.bound) > options.max_tools and state.is_list_fixed:
                state.bound = state.bound[-options.max_tools :]  # it grew under another model
            state.is_list_fixed = False
            return state.bound
        has = dict.fromkeys(filter(view.snapshot.ids.__contains__, told))
        # Tools whose delivery was trimmed away are delivered again. A cached list is not this
        # caller's to rely on, since it grew from the deliveries in someone's messages.
        lost = [] if is_cached else [name for name in state.bound if name not in has]
        state.bound, state.is_list_fixed = [*has, *lost[-options.max_tools :]], True
        return list(has)

    def _catch_up(
        self,
        ranker: Ranker,
        marks: Marks,
        start: int,
        extras: Extras,
        cache: CachedStep | None,
    ) -> bool:
        """Read the unread messages, with a step before each reply that had none.

        Return whether the user has spoken since the last step.
        """
        state, messages = ranker.state, marks.messages
        # A reranker may be a filter, and is too slow to ask about every old step.
        past = Extras(rerank=lambda _: ()) if extras.rerank else _NO_EXTRAS
        stepped_turn, is_waiting, is_replying = state.turn, False, False
        for position in range(start, len(messages)):
            skim = position < len(messages) - _MESSAGES_REPLAYED
            for message in read_message(messages[position]):
                if message.role == "assistant" and is_waiting and not skim:
                    starts_turn, stepped_turn = state.turn != stepped_turn, state.turn
                    ranker.step(messages, past, starts_turn=starts_turn, replaying=True)
                    if cache:
                        state.read = position
                        cache.keep(state)
                if message.role == "user" and message.text.startswith(meta_tools.ANNOUNCEMENT):
                    continue
                if message.role == "user":
                    state.requests = [*state.requests[-TURNS_OF_CONTEXT:], position]
                    state.replies = 0
                # A reply of OpenAI's Responses API comes as several messages.
                state.replies += message.role == "assistant" and not is_replying
                ranker.reader.read(message, skim=skim)
                is_replying = message.role == "assistant"
                is_waiting = not is_replying
        return state.turn != stepped_turn

    def _note_outcomes(
        self, last: Selection | None, view: View, finished: Iterable[tuple[Tool, bool]]
    ) -> None:
        """Tell the catalog's store how the calls after the last step ended."""
        for tool, success in finished:
            if last and view.permits(tool):
                after_search = tool.safe_name in last.after_search
                self.catalog.note(FinishedCall(last, tool, success, after_search, last.previous))
