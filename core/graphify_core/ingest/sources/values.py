"""Converting parsed values, any of which may have the wrong type, to the type that is needed."""

import html
import math
import re
from collections.abc import Mapping
from typing import Any

_BLOCKS = "p|div|br|hr|ul|ol|li|dl|dt|dd|h[1-6]|pre|table|thead|tbody|tr|blockquote|details|summary"
_INLINE = "a|b|i|u|s|em|strong|code|tt|span|sub|sup|small|font|img|td|th|kbd|var|abbr|center|nobr"
# Only known tags count, so that a placeholder such as <owner> survives, as does `<b>` in backticks.
_TAG = re.compile(
    rf"(`[^`<\n]{{0,80}}<[^`\n]{{1,80}}`)|</?(?:({_BLOCKS})|({_INLINE}))(?:\s[^<>]*)?/?>", re.I
)
_IS_HTML = re.compile(r"</[a-z][a-z0-9]*>|<(?:br|p|li)\s?/?>|<img\s", re.I)
_SCRIPT = re.compile(r"<(script|style)\b[^<>]*>[^<]*</\1>|<!--[^<>]*-->", re.I)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,6}|#x[0-9a-fA-F]{1,5});")
_LINK = re.compile(r"!?\[([^\[\]\n]+)\]\([^()\s]+\)")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_BLANK_LINES = re.compile(r"\n[^\S\n]*\n\s*")
_SENTENCE_END = re.compile(r"[.!?。](?=\s)")


def as_mapping(value: Any) -> Mapping[str, Any]:
    """Return the value if it is a mapping, or else an empty one."""
    # The check against the abstract class is slow, and most values are a dict or absent.
    is_mapping = type(value) is dict or (value is not None and isinstance(value, Mapping))
    return value if is_mapping else {}


def as_list(value: Any) -> list[Any]:
    """Return the value as a list; a single value becomes a list of one."""
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None else [value]


def as_name(value: Any) -> str:
    """Return a string or number as one printable line, and anything else as an empty string."""
    if not (isinstance(value, str) or type(value) in (int, float)):
        return ""
    text = str(value)
    return text.strip() if text.isprintable() else " ".join(_UNPRINTABLE.sub("", text).split())


def as_names(value: Any) -> tuple[str, ...]:
    """Return the distinct names in a list of strings, or of objects that have a `name`."""
    if not value:
        return ()
    names = (as_name(as_mapping(item).get("name", item)) for item in as_list(value))
    return tuple(dict.fromkeys(filter(None, names)))


def as_flag(value: Any) -> bool:
    """Tell whether the value is true, in any of the ways that people write it."""
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes", "on"))


def plain_text(value: Any) -> str:
    """Return a description without HTML, link targets or control characters."""
    if isinstance(value, list):
        value = "\n".join(line for line in value if isinstance(line, str))
    if not isinstance(value, str):
        return as_name(value)
    if "<" in value and _IS_HTML.search(value):
        value = _BLANK_LINES.sub("\n\n", _TAG.sub(_without_tag, _SCRIPT.sub("", value)))
    if "&" in value:
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    if "](" in value:
        value = _LINK.sub(r"\1", value)
    return (value if value.isprintable() else _UNPRINTABLE.sub("", value)).strip()


def _without_tag(match: re.Match[str]) -> str:
    code, block, inline = match.groups()
    if code:
        return code
    if block:
        return "\n"
    return " " if inline.lower() in ("td", "th") else ""


def shorten(text: str, limit: int) -> str:
    """Cut text to `limit` characters, at the end of a sentence where there is one."""
    if len(text) <= limit:
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text, limit // 5, limit + 1)]
    return text[: ends[-1]] if ends else text[: limit - 1].rsplit(" ", 1)[0] + "…"


def finite_or_none(text: str) -> float | None:
    """Parse a float. NaN and infinity become `None`, because JSON cannot store them."""
    number = float(text)
    return number if math.isfinite(number) else None
