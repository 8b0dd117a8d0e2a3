"""A conversation as selection sees it, and the tool list that grows along it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphify_core.analysis.small_talk import is_small_talk
from graphify_core.model.errors import ArgumentError
from graphify_core.search.request import positive
from graphify_core.session.policy import Allowed
from graphify_core.session.selection import Selection, choose
from graphify_core.session.toolbox import Snapshot

# The tools of a thread in the order they were bound, each with the step that last wanted it.
Bound = list[tuple[str, int]]

_TURNS_OF_CONTEXT = 10
_TURNS_REPLAYED = 5
_TURNS_OF_TOOLS = 4


@dataclass(slots=True)
class Turn:
    """A user's message and what followed it.

    Attributes:
        request: The message's text.
        key: What tells the message from another with the same text.
        called: The names of the tools that the model called, less those known to have failed.
        found: The safe names of the tools that its own searches found.
        is_request: False for a summary of earlier turns, which only gives context.
    """

    request: str
    key: str = ""
    called: list[str] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    is_request: bool = True


@dataclass(frozen=True, slots=True)
class Chooser:
    """How many tools a turn and a thread may have. Build one with `checked_chooser`."""

    top_k: int
    max_tools: int
    token_budget: int | None

    def choose(self, snapshot: Snapshot[Any], turns: Sequence[Turn], allow: Allowed) -> Selection:
        """Select for the last turn, in the light of the turns before it."""
        *earlier, turn = turns or [Turn("")]
        recent = earlier[-_TURNS_OF_CONTEXT:]
        selection = choose(
            snapshot,
            turn.request if turn.is_request else "",
            self.top_k,
            context=[each.request for each in recent if not is_small_talk(each.request)],
            history=[name for each in earlier for name in each.called if snapshot.find(name)],
            allow=allow,
            token_budget=self.token_budget,
        )
        selection.calls.extend(tool.name for tool in map(snapshot.find, turn.called) if tool)
        return selection

    def replay(self, snapshot: Snapshot[Any], turns: Sequence[Turn], allow: Allowed) -> Bound:
        """Return what the turns before the last were given, for a thread that keeps no state."""
        bound: Bound = []
        for end in range(1, len(turns))[-_TURNS_REPLAYED:]:
            bound = self.grow(bound, self.choose(snapshot, turns[:end], allow).bound)
            bound = self.grow(bound, used(snapshot, turns[end - 1], allow))
        return bound

    def grow(self, bound: Bound, wanted: Iterable[str]) -> Bound:
        """Add tools at the end, so that prompt caches survive. Past the cap, the stalest go."""
        steps = dict(bound)
        now = max(steps.values(), default=0) + 1
        steps.update(dict.fromkeys(wanted, now))
        # Of tools equally stale, the last was ranked lowest, and dropping it spares more prefix.
        stale = sorted(
            (name for name in reversed(steps) if steps[name] < now), key=steps.__getitem__
        )
        for name in stale[: max(len(steps) - self.max_tools, 0)]:
            del steps[name]
        return list(steps.items())


def checked_chooser(top_k: int, max_tools: int | None, token_budget: int | None) -> Chooser:
    """Check the counts.

    Raises:
        ArgumentError: One is out of range.
    """
    top_k = positive("top_k", top_k)
    cap = top_k * _TURNS_OF_TOOLS if max_tools is None else positive("max_tools", max_tools)
    if cap < top_k:
        raise ArgumentError(f"max_tools ({cap}) cannot be less than top_k ({top_k}).")
    budget = None if token_budget is None else positive("token_budget", token_budget)
    return Chooser(top_k, cap, budget)


def permitted(snapshot: Snapshot[Any], names: Iterable[str], allow: Allowed) -> list[str]:
    """Return the safe names of those tools that are on offer and allowed, each once."""
    tools = map(snapshot.find, names)
    return list(dict.fromkeys(tool.safe_name for tool in tools if tool and allow(tool)))


def used(snapshot: Snapshot[Any], turn: Turn, allow: Allowed) -> list[str]:
    """Return the safe names of the allowed tools that a turn found or called."""
    return permitted(snapshot, (*turn.found, *turn.called), allow)
