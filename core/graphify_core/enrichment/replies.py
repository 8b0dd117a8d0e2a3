"""Reading a model's reply, which is untrusted and may be wrapped in prose, broken or cut short."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from graphify_core.ingest.sources.values import as_list

# A tool's lists of text, by key.
Texts = Mapping[str, tuple[str, ...]]

MOST_REPLY_CHARS = 200_000
KEYWORD_CHARS = 60
REQUEST_CHARS = 200

_MOST_OBJECTS = 1_000
_KEY_OF_OBJECT = re.compile(r'(?<!\\)("(?:[^"\\]|\\.)*+")\s*+:\s*+(?=\{)')
# These are invisible, but Persian and the Indic scripts are spelt with them.
_JOINERS = "\u200c\u200d"
_DECODER = json.JSONDecoder(strict=False)


def find_entries(reply: str, names: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return the JSON object that a reply gives under each of some names.

    Each is decoded by itself, so one that is broken or cut off costs no other. The last one for a
    name wins, because a model that thinks aloud ends with its answer.
    """
    reply, found = reply[:MOST_REPLY_CHARS], {}
    end = 0
    for _ in range(_MOST_OBJECTS):
        if not (key := _KEY_OF_OBJECT.search(reply, end)):
            break
        end = key.end()
        try:
            if (name := _DECODER.decode(key[1])) in names:
                found[name], end = _DECODER.raw_decode(reply, end)
        except ValueError:
            continue
        except RecursionError:
            break
    return found


def bounded_texts(value: Any, most: int, most_chars: int) -> tuple[str, ...]:
    """Return the first distinct strings of a list, as printable lines, in sorted order.

    Anything that is not a string, is too long, or has no letter or digit is left out.
    """
    found: dict[str, str] = {}
    for item in as_list(value):
        text = one_line(item) if isinstance(item, str) else ""
        if len(found) < most and len(text) <= most_chars and any(map(str.isalnum, text)):
            found.setdefault(text.casefold(), text)
    return tuple(sorted(found.values()))


def one_line(text: str) -> str:
    """Return text with single spaces, and without control or invisible characters."""
    kept = (char for char in text if char.isprintable() or char.isspace() or char in _JOINERS)
    return " ".join("".join(kept).split())
