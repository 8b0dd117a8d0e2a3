"""Finding the instruction in a message that also holds pasted text.

A traceback, a forwarded email or a `<context>` block has far more words than the line that says
what to do with it, and those words describe other tools. People put that line before or after the
paste.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from graphify_core.analysis import layout
from graphify_core.analysis.layout import Parts

_SHORTEST_PASTE = 240  # in characters; shorter prose is read whole, as the request's background
_SAMPLED_STEPS = 12

# An instruction points to its paste with one of these words, or with a closing colon.
_POINTER = re.compile(r"\b(?:this|that|these|those|it|them|following|below|above)\b|:$", re.I)
_ENDS_IN_PRONOUN = re.compile(r"\b(?:this|these|following|below)\s*[:.?]?$", re.I)
_CODE = re.compile(r"[=(){};\t]|\d\d:\d\d:\d\d|, line \d")


class Reading(NamedTuple):
    """What the parser finds in a short text.

    Attributes:
        has_catalog_word: Whether it holds a word of some tool's name or summary.
        is_request: Whether it holds such a word, and is a command or a question.
    """

    has_catalog_word: bool
    is_request: bool


Read = Callable[[str], Reading]


def find_instruction(text: str, read: Read) -> str:
    """Return the part of a message that says what is wanted, or all of it if it has no paste."""
    if len(text) < _SHORTEST_PASTE and "\n" not in text and "</" not in text:
        return text
    if (outside := layout.without_blocks(text)) != text.strip():
        head, _, tail = layout.split_ends(outside)
        text = outside if read(f"{head}\n{tail}").has_catalog_word else text
    parts = layout.split_ends(text)
    ends = _instruction_ends(parts, read) if parts.body or parts.tail else []
    rest = "\n".join(part for part in parts if part not in ends)
    return "\n".join(ends) if ends and _is_paste(rest, ends, "\n" in text, read) else text


def _instruction_ends(parts: Parts, read: Read) -> list[str]:
    """Return the head, the tail or both: whichever could say what to do with the rest."""
    head, body, tail = parts
    # An instruction is the lesser part of a message, unless the rest is a program's output.
    readings = {
        end: read(end)
        for end, rest in ((head, f"{body}\n{tail}"), (tail, f"{head}\n{body}"))
        if end and (len(end) < len(rest) or layout.is_machine_text(rest))
    }
    requests = [end for end, reading in readings.items() if reading.is_request]
    if not requests:  # it may be in a language whose grammar the parser lacks
        return [end for end, reading in readings.items() if reading.has_catalog_word]
    # Pasted prose, unlike a log, may itself start or end with a request.
    pointing = [end for end in requests if _POINTER.search(end)]
    return pointing if pointing and not layout.is_machine_text(body) else requests


def _is_paste(rest: str, ends: list[str], has_lines: bool, read: Read) -> bool:
    """Say whether the rest of a message is material for its ends, and not more of the request."""
    requests = [end for end in ends if read(end).is_request]
    is_object = any(map(_ENDS_IN_PRONOUN.search, requests))  # as in "translate this:"
    if _is_list_of_steps(rest, read, only_bullets=is_object):
        return False
    if layout.is_machine_text(rest) or any(end.endswith(":") for end in requests):
        return True
    is_set_apart = any(has_lines or _POINTER.search(end) for end in requests)
    return is_set_apart and (is_object or len(rest) >= _SHORTEST_PASTE)


def _is_list_of_steps(text: str, read: Read, *, only_bullets: bool) -> bool:
    """Say whether at least half of a text's sentences are requests."""
    sentences = [
        (sentence, not _CODE.search(line) and (layout.is_list_item(line) or not only_bullets))
        for line in layout.first_lines(text)
        for sentence in layout.SENTENCE_END.split(layout.without_bullet(line))
        if not sentence.endswith(":")
    ][:_SAMPLED_STEPS]
    steps = sum(may_be_step and read(sentence).is_request for sentence, may_be_step in sentences)
    return 2 * steps >= len(sentences)
