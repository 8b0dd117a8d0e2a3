"""The layout of a message: its blocks, its ends, and which lines a program wrote."""

import re
from itertools import dropwhile, takewhile
from typing import NamedTuple

from graphify_core.analysis.small_talk import is_small_talk

_LONGEST_END = 500  # in characters
_MOST_LINES_IN_END = 3
_SAMPLE = 2000  # how many characters of a paste show what kind of text it is

_FENCE = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,200})?>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]{0,40})>")
# The tags whose text is the user's own words: inline markup, and wrappers such as `<user_query>`.
_OWN_WORDS_TAG = re.compile(
    r"[a-z]|em|strong|span|code|user.message"
    r"|(?:.*[_-])?(?:query|request|task|question|instructions?|prompt|input|user)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^\s*(?:[-*\u2022]|\d\d?[.)])\s+(?:\[[ xX]?\]\s+)?")
_MACHINE_LINE = re.compile(
    r"""\s\s|\t|[>{}\[\]|$=]|\#\ |-{2}                  # indented, quoted or ruled
    |.*(?:\t|[{};|]\s*$)                                # a row of a table, or a line of code
    |\d{2,4}[-:/]\d\d[-:/\s]|.{0,24}\d\d:\d\d:\d\d      # opening with a time
    |(?:Traceback|TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|FAIL(?:ED)?)\b
    |(?:From|To|Cc|Date|Sent|Subject|[a-z][\w.-]*|[\w.]*(?:Error|Exception)):(?:\s|$)""",
    re.VERBOSE,
)
# A colon that ends a line, or that much text follows.
_ANNOUNCING_COLON = re.compile(r":(?=\s*\n|\s.{100})")
SENTENCE_END = re.compile(r"(?<=[.?!:\u3002])\s+")


class Parts(NamedTuple):
    """A text cut in three. Any part may be empty.

    Attributes:
        head: Its opening prose.
        body: What lies between.
        tail: Its closing prose.
    """

    head: str
    body: str
    tail: str


def without_blocks(text: str) -> str:
    """Remove fenced blocks, and tagged ones such as `<context>...</context>`."""
    text = _FENCE.sub("\n\n", text)
    last_closed = {tag[1]: tag.start() for tag in _CLOSING_TAG.finditer(text)}
    kept, position = [], 0
    for tag in _OPENING_TAG.finditer(text) if last_closed else ():
        name = tag[1]
        if position <= tag.start() and tag.end() <= last_closed.get(name, -1):
            end = text.find(f"</{name}>", tag.end())
            inside = text[tag.end() : end] if _OWN_WORDS_TAG.fullmatch(name) else "\n\n"
            kept += [text[position : tag.start()], f" {inside} "]
            position = end + len(f"</{name}>")
    return "".join([*kept, text[position:]]).strip()


def split_ends(text: str) -> Parts:
    """Cut the first and last lines of prose off a text, passing over greetings and thanks."""
    text = _without_small_talk(text)
    head = "\n".join(_outer_lines(text[:_LONGEST_END].split("\n")))
    if colon := _ANNOUNCING_COLON.search(head):
        head = head[: colon.end()]
    elif len(head) == _LONGEST_END:
        head = SENTENCE_END.split(head)[0]
    rest = text[len(head) :].lstrip("\r\n")
    tail = "\n".join(reversed(_outer_lines(rest[-_LONGEST_END:].split("\n")[::-1])))
    if len(tail) == _LONGEST_END:
        tail = SENTENCE_END.split(tail)[-1]
    return Parts(head.strip(), rest[: len(rest) - len(tail)].rstrip(), tail.strip())


def first_lines(text: str) -> list[str]:
    """Return the lines at the start of a text that are not blank."""
    return [line for line in text[:_SAMPLE].split("\n") if line.strip()]


def is_machine_text(text: str) -> bool:
    """Say whether a good part of a text is logs, code, tables or headers."""
    lines = first_lines(text)
    return sum(not _is_prose(line) for line in lines) >= max(2, len(lines) / 3)


def is_list_item(line: str) -> bool:
    """Say whether a line has a bullet or a number."""
    return _BULLET.match(line) is not None


def without_bullet(line: str) -> str:
    """Return a line without its indent, bullet, number or checkbox."""
    return _BULLET.sub("", line).strip()


def _is_prose(line: str) -> bool:
    return bool(line.strip()) and not _MACHINE_LINE.match(_BULLET.sub("", line))


def _outer_lines(lines: list[str]) -> list[str]:
    """Return the first paragraph if a blank line sets it apart, or else the first line of prose."""
    prose = list(takewhile(_is_prose, lines))
    is_paragraph = len(prose) < len(lines) and not lines[len(prose)].strip()
    return prose if is_paragraph and len(prose) <= _MOST_LINES_IN_END else prose[:1]


def _without_small_talk(text: str) -> str:
    def says_nothing(line: str) -> bool:
        return not line.strip() or is_small_talk(line)

    text = "\n".join(dropwhile(says_nothing, text.split("\n", _MOST_LINES_IN_END)))
    lines = list(dropwhile(says_nothing, reversed(text.rsplit("\n", _MOST_LINES_IN_END))))
    return "\n".join(reversed(lines)).strip()
