"""One choice of tools for an agent. It holds the request, so it stays in the process."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from uuid import uuid4

from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.model.limits import MAX_REQUEST_CHARS, shorten
from graphify_core.search.request import Allow, as_predicate, checked_request
from graphify_core.search.result import SearchResult
from graphify_core.session.toolbox import Snapshot

Trigger = Literal["request", "search"]


@dataclass(frozen=True, slots=True, eq=False)
class Selection:
    """A ranking, and what was offered to the model because of it.

    Attributes:
        snapshot: The catalog.
        request: The text that was searched for.
        ranking: The result.
        bound: The safe names of the catalog's tools that the model was given.
        trigger: `request` for a user's turn, `search` for the model's own search.
        calls: The names of the tools that have succeeded in the conversation, oldest first.
        context: The user's earlier turns, oldest first.
        replies: How many of the calls came before each of the model's replies. Only the last
            is read; it is a list so that copies of the selection share it, as they do `calls`.
        id: What ties the records of this selection together.
    """

    snapshot: Snapshot[Any] = field(repr=False)
    request: str = field(repr=False)
    ranking: SearchResult = field(repr=False)
    bound: tuple[str, ...]
    trigger: Trigger = "request"
    calls: list[str] = field(default_factory=list)
    context: tuple[str, ...] = field(default=(), repr=False)
    replies: list[int] = field(default_factory=list)
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def previous(self) -> str | None:
        """The last tool whose result the model had. Calls of one reply do not follow each other."""
        known = self.calls[: self.replies[-1]] if self.replies else self.calls
        return known[-1] if known else None

    def note_reply(self) -> None:
        """Note that the calls from here on belong to a new reply of the model's."""
        self.replies.append(len(self.calls))

    def binding(self, names: Iterable[str]) -> "Selection":
        """Return this selection with the tools that were really offered."""
        return replace(self, bound=tuple(names))


def choose(
    snapshot: Snapshot[Any],
    request: str,
    top_k: int,
    *,
    context: Sequence[str] | None = None,
    history: Sequence[str] | None = None,
    allow: Allow | None = None,
    token_budget: int | None = None,
    trigger: Trigger = "request",
) -> Selection:
    """Rank the tools on offer. Small talk selects nothing, and no request is too long.

    Raises:
        ArgumentError: An argument has the wrong type or is out of range.
    """
    notes = []
    if isinstance(request, str) and len(request) > MAX_REQUEST_CHARS:
        request = shorten(request)
        notes.append("request_shortened")
    allowed, offered = as_predicate(allow), snapshot.tools
    search = checked_request(
        request,
        top_k,
        context=context,
        history=history,
        allow=lambda tool: tool.safe_name in offered and (allowed is None or allowed(tool)),
        token_budget=token_budget,
    )
    calls = [tool.name for tool in map(snapshot.find, search.history) if tool]
    earlier = tuple(search.context)
    if is_small_talk(request) and not snapshot.find(request.strip()):
        search = replace(search, query="", context=(), history=())
        notes.append("small_talk")
    ranking = snapshot.graph.pipeline.search(search)
    ranking = replace(ranking, notes=(*ranking.notes, *notes))
    bound = tuple(row.tool.safe_name for row in ranking.hits)
    return Selection(snapshot, request, ranking, bound, trigger, calls, earlier)
