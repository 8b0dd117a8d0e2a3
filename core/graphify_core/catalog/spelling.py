"""Finding a misspelt name in a denial or in `approve`, which would leave its tool unguarded.

An unknown name is no error in itself. It may be an agent's own tool, or one that comes later.
"""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import lru_cache

from rapidfuzz.distance import OSA, Indel

from graphify_core.model.errors import ArgumentError, warn
from graphify_core.search.patterns import Patterns

NEARLY = 0.85  # of difflib's similarity


def check_spelling(
    option: str, given: Iterable[str], known: Collection[str], is_unguarded: Callable[[str], bool]
) -> None:
    """Refuse a name that is one slip away from an unguarded tool's, and warn of a similar one.

    Args:
        option: The option that holds the names, for the message.
        given: Its names and globs.
        known: Every name that the tools go by.
        is_unguarded: Says whether the option leaves the tool of a known name free to run.

    Raises:
        ArgumentError: The names differ only in case, separators and at most one letter.
    """
    names = set(given)
    for name in sorted(names.difference(Patterns(names).globs, known)):
        problem = f"{option} names {name!r}, which is not one of the tools."
        letters = _letters(name)
        slips = (each for each in known if OSA.distance(letters, _letters(each)) <= 1)
        if meant := min(filter(is_unguarded, slips), default=None):
            raise ArgumentError(
                f"{problem} Did you mean {meant!r}? For a tool that is not in the catalog yet, "
                f"write the glob {name + '*'!r}."
            )
        # difflib is slow, and its similarity is never above this one.
        near = [each for each in known if Indel.normalized_similarity(name, each) >= NEARLY]
        similar = get_close_matches(name, near, cutoff=NEARLY)
        if meant := next(filter(is_unguarded, similar), None):
            warn(f"{problem} Did you mean {meant!r}?")


@lru_cache(1 << 16)  # each new session with an `allow` of its own asks about every name again
def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
