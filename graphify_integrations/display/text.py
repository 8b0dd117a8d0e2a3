"""Making text from catalogs and requests safe to show."""

import re

# Control characters, which a terminal would act on, bidirectional marks and unpaired surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def plain(text: object, limit: int | None = None) -> str:
    """Return text on one line with its control characters spelled out, cut to `limit`."""
    line = " ".join(str(text).split())
    if limit and len(line) > limit:
        line = f"{line[: limit - 3]}..."
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 tool` or `1,200 tools`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
