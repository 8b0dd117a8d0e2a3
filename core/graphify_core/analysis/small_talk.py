"""Messages that ask for nothing, and so must not borrow a subject from earlier turns."""

import re
from functools import cache

from graphify_core.analysis.languages import LANGUAGES

# Remarks that ask for no tool. Their similarity to a catalog shows how much similarity is chance.
SMALL_TALK = tuple(sample for language in LANGUAGES for sample in language.small_talk_samples)

_LONGEST = 200
_FILLERS = frozenset(word for language in LANGUAGES for word in language.small_talk_fillers)


def is_small_talk(text: str) -> bool:
    """Say whether a message is only greetings, thanks and farewells."""
    if len(text) > _LONGEST:
        return False
    rest, phrases = _phrase().subn(" ", " ".join(re.findall(r"\w+", text.casefold())))
    return phrases > 0 and _FILLERS.issuperset(rest.split())


@cache
def _phrase() -> re.Pattern[str]:
    phrases = "|".join(language.small_talk for language in LANGUAGES)
    return re.compile(rf"\b(?:{phrases})\b", re.VERBOSE)
