"""`approve` in a catalog: which calls wait for a person's yes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from graphify_core.catalog.effects import effect_of
from graphify_core.catalog.spelling import NEARLY
from graphify_core.ingest.sources.merge import former_names
from graphify_core.model.errors import ArgumentError, did_you_mean
from graphify_core.model.tool import Tool
from graphify_core.search.patterns import Patterns, checked_strings, patterns_of
from graphify_core.search.permission import (
    UNMENTIONED_NAME,
    context_parameter,
    is_async,
    with_context,
)

Approve = str | Collection[str] | Callable[[Tool], object] | Callable[[Tool, Any], object]

# The effects that each word asks about.
_KINDS = {"writes": ("write", "destructive"), "destructive": ("destructive",)}


class ApprovalRule:
    """The user's `approve`. It is false if there is none.

    Attributes:
        takes_context: Whether the answer depends on the run's context.

    Raises:
        ArgumentError: `approve` is async, takes the wrong arguments, or holds other than names.
    """

    def __init__(self, approve: Approve | None) -> None:
        self._rule: Any = tuple(approve) if isinstance(approve, Iterator) else approve
        self._parameter = None
        if callable(approve):
            if is_async(approve):
                raise ArgumentError("approve cannot be async. It only chooses the tools.")
            self._parameter = context_parameter(approve, "approve", after=1)
        elif isinstance(approve, Mapping | bool) or approve == "":
            raise ArgumentError(
                "approve must be 'writes', 'destructive', a list of names and globs, or a "
                f"predicate, not {approve!r}."
            )
        else:
            self._words()
        self.takes_context = self._parameter is not None

    def __bool__(self) -> bool:
        return self._rule is not None

    def __call__(self, tool: Tool, names: Iterable[str] = (), context: Any = None) -> bool:
        """Say whether a call needs approval. A rule for any of the tool's `names` holds too."""
        present = {tool.name, tool.safe_name}
        others = {*names, *former_names(tool)} - present
        if callable(self._rule):
            return self._decide(tool, others, context)
        words = self._words()
        if any(effect_of(tool) in _KINDS[word] for word in words if word in _KINDS):
            return True
        return any(map(patterns_of(words).match, present | others))

    def checked_names(self, known: Collection[str]) -> list[str]:
        """Return the rule's names and globs.

        Raises:
            ArgumentError: A word that is no tool's name stands alone, or is nearly "writes" or
                "destructive".
        """
        words = () if callable(self._rule) else self._words()
        for word in sorted({*words} - {*Patterns(words).globs, *_KINDS, *known}):
            problem = f"approve names {word!r}, which is not one of the tools."
            if close := get_close_matches(word.lower(), _KINDS, cutoff=NEARLY):
                raise ArgumentError(f"{problem} Did you mean {close[0]!r}?")
            if isinstance(self._rule, str):
                raise ArgumentError(
                    f"{problem}{did_you_mean(word, known)} Give 'writes', 'destructive', '*' for "
                    "every tool, or a list, which may name tools that are not in the catalog."
                )
        return [word for word in words if word not in _KINDS]

    def _words(self) -> tuple[str, ...]:
        return checked_strings("approve", self._rule)

    def _decide(self, tool: Tool, others: Collection[str], context: Any) -> bool:
        parameter = self._parameter
        if parameter and context is None:  # such as a tool that is invoked outside any run
            return True
        decide = with_context(self._rule, parameter, context) if parameter else self._rule

        def asks_as(name: str) -> bool:
            try:
                return bool(decide(tool.model_copy(update={"name": name, "safe_name": name})))
            except LookupError:  # a table need not hold a name that no tool has
                return False

        # A rule that asks about an unknown name only lists exceptions, and this tool is one.
        return bool(decide(tool)) or (any(map(asks_as, others)) and not asks_as(UNMENTIONED_NAME))


def not_approved(name: str, why: str) -> str:
    """Say that a call was not run, and why nobody could approve it."""
    return f"{name} needs a person's approval, and was not run. {why}"


def rejected(name: str, reason: object) -> str:
    """Tell the model that a person has said no to a call."""
    said = f" They said: {reason}" if reason else ""
    return f"The user rejected this call to {name}, so it was not run. Do not retry it.{said}"
