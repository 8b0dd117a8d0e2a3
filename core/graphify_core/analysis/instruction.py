"""Finding the instruction in a message that also holds pasted text.

A traceback, a forwarded email or a `<context>` block has far more words than the line that says
what to do with it, and those words describe other tools. People put that line before or after the
paste.
"""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import islice, takewhile

_SHORTEST_PASTE = 240  # in characters; shorter prose is read whole, as the request's background
_LONGEST_INSTRUCTION = 500  # at each end of a message
_MOST_LINES = 3
_SAMPLED_SENTENCES = 12

_FENCE = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,200})?>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]{0,40})>")
_REQUEST_TAG = re.compile(r"query|request|task|question|instructions?|prompt|input|user", re.I)
_BULLET = re.compile(r"^\s*(?:[-*\u2022]|\d\d?[.)])\s+")
# A line that a program wrote: indented, quoted, ruled, tabular, a header, or opening with a stamp.
_MACHINE_LINE = re.compile(
    r"""\s\s|\t|[>{}\[\]|$=]|\#\ |-{2}|\d{2,4}[-:/]\d\d[-:/\s]|.*(?:\t|[{};|]\s*$)
    |Traceback\b|[A-Z]{4,8}\b[:\s]|(?:From|To|Cc|Date|Sent|Subject):
    |(?:[a-z][\w.-]*|[\w.]*(?:Error|Exception)):(?:\s|$)""",
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"(?<=[.?!:\u3002])\s+|\n")
# An instruction points to its paste with one of these words, or with a closing colon.
_POINTER = re.compile(r"\b(?:this|that|these|those|it|them|following|below|above)\b|:\s*$", re.I)


class Asks(IntEnum):
    """How much a text asks of a catalog's tools."""

    NOTHING = 0
    VAGUELY = 1  # a request in none of the catalog's words, such as "do the following"
    PERHAPS = 2  # the catalog's words, but no command or question that the parser knows
    CLEARLY = 3


def find_instruction(text: str, asks: Callable[[str], Asks]) -> str:
    """Return the part of a message that says what is wanted, or all of it if it has no paste."""
    if len(text) < _SHORTEST_PASTE and "\n" not in text and "</" not in text:
        return text
    outside = _without_tagged_blocks(_FENCE.sub("\n\n", text)).strip()
    if outside != text.strip() and asks(" ".join(_ends(outside)[::2])) >= Asks.PERHAPS:
        text = outside
    head, body, tail = _ends(text.strip())
    if not (body or tail):
        return text
    # An instruction is the lesser part of a message, unless the rest is plainly a program's output.
    ends = {
        end: asks(end)
        for end, rest in ((head, f"{body}\n{tail}"), (tail, f"{head}\n{body}"))
        if end and (len(end) < len(rest) or _is_machine_text(rest))
    }
    requests = [end for end, how in ends.items() if how is Asks.CLEARLY]
    pointing = [end for end in requests if _POINTER.search(end)]
    chosen = pointing or requests or [end for end, how in ends.items() if how is Asks.PERHAPS]
    rest = "\n".join(part for part in (head, body, tail) if part not in chosen)
    if not chosen or _is_list_of_steps(rest, asks):
        return text
    is_announced = head in pointing and head.endswith(":")
    is_set_apart = bool(pointing) or (bool(requests) and "\n" in text)
    if is_announced or _is_machine_text(rest) or (is_set_apart and len(rest) >= _SHORTEST_PASTE):
        return "\n".join(chosen)
    return text


def _without_tagged_blocks(text: str) -> str:
    """Remove blocks such as `<context>...</context>`, but keep the text of one like `<task>`."""
    last_closed = {tag[1]: tag.start() for tag in _CLOSING_TAG.finditer(text)}
    kept, position = [], 0
    for tag in _OPENING_TAG.finditer(text) if last_closed else ():
        name = tag[1]
        if position <= tag.start() < last_closed.get(name, -1):
            end = text.find(f"</{name}>", tag.end())
            if end >= 0:
                is_request = _REQUEST_TAG.fullmatch(re.split("[_-]", name)[-1])
                kept += [text[position : tag.start()], text[tag.end() : end] if is_request else ""]
                position = end + len(f"</{name}>")
    return "\n\n".join([*kept, text[position:]])


def _ends(text: str) -> tuple[str, str, str]:
    """Split a text into its opening prose, its middle and its closing prose. Any may be empty."""
    opening = "\n".join(_edge(text[:_LONGEST_INSTRUCTION].split("\n")))
    if colon := re.search(r":(?=\s*\n|\s.{100})", opening):
        opening = opening[: colon.end()]
    elif len(opening) == _LONGEST_INSTRUCTION:
        opening = _SENTENCE_END.split(opening)[0]
    rest = text[len(opening) :].lstrip()
    closing = "\n".join(_edge(rest[-_LONGEST_INSTRUCTION:].split("\n")[::-1])[::-1])
    if len(closing) == _LONGEST_INSTRUCTION:
        closing = _SENTENCE_END.split(closing)[-1]
    return opening.strip(), rest[: len(rest) - len(closing)].strip(), closing.strip()


def _edge(lines: list[str]) -> list[str]:
    """Return the first paragraph if a blank line sets it apart, or else the first line of prose."""
    prose = list(takewhile(_is_prose, lines))
    is_paragraph = len(prose) < len(lines) and not lines[len(prose)].strip()
    return prose if is_paragraph and len(prose) <= _MOST_LINES else prose[:1]


def _is_prose(line: str) -> bool:
    return bool(line.strip()) and not _MACHINE_LINE.match(_BULLET.sub("", line))


def _is_machine_text(text: str) -> bool:
    lines = [line for line in text[: _LONGEST_INSTRUCTION * 4].split("\n") if line.strip()]
    written_by_machine = sum(not _is_prose(line) for line in lines)
    return written_by_machine >= max(2, len(lines) / 3)


def _is_list_of_steps(text: str, asks: Callable[[str], Asks]) -> bool:
    """Say whether a text is itself mostly requests, as a task with several steps is."""
    sentences = list(islice(_sentences(text), _SAMPLED_SENTENCES))
    steps = [each for each in sentences if _is_prose(each) and asks(each) is Asks.CLEARLY]
    return 2 * len(steps) >= len(sentences)


def _sentences(text: str) -> Iterator[str]:
    for line in text[: _LONGEST_INSTRUCTION * 4].split("\n"):
        if _is_prose(line):
            yield from filter(None, _SENTENCE_END.split(_BULLET.sub("", line)))
        elif line.strip():
            yield line
