"""Making other people's text safe to show."""

import re

# Controls, which a terminal would obey; marks that reorder a line; and lone surrogates.
_ACTIVE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def plain(text: object, limit: int | None = None) -> str:
    """Return text on one line with its control characters spelled out, cut to `limit`."""
    line = " ".join(str(text).split())
    if limit and len(line) > limit:
        line = f"{line[: limit - 3]}..."
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 tool` or `1,200 tools`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
