"""Bytes of JSON or YAML to plain JSON data, within the limits."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from graphify_core.ingest.sources.values import as_list
from graphify_core.model import limits
from graphify_core.model.catalog import Notice
from graphify_core.model.errors import LimitError, SourceError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML 1.2, which OpenAPI asks for: dates, `off`, `no` and `012` are strings.
_WORDS = {
    spelling(word): value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (str.lower, str.title, str.upper)
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,40})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_TAG = re.compile(r"!|tag:yaml\.org,2002:[a-z]+")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?A-Za-z]")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")

# Gives the value of a repeated key from the key and its two values. Without one, the last wins.
OnRepeat = Callable[[str, Any, Any], Any] | None


class EmptyFileError(SourceError):
    """A file holds nothing but space and comments."""


def parse(raw: bytes, location: str, notices: list[Notice], on_repeat: OnRepeat = None) -> Any:
    """Parse a file as JSON or, unless its name ends in `.json`, as YAML."""
    if _MARKUP.match(raw):
        raise SourceError(f"{location} is an HTML or XML page. Give the JSON or YAML file itself.")
    if sum(map(raw.count, (b",", b"[", b"{"))) > limits.MAX_VALUES:
        raise _too_many(location)
    try:
        return _parse_json(raw, location, notices, on_repeat)
    except RecursionError:
        raise _too_deep(location) from None
    except (LimitError, SourceError):
        raise
    except ValueError as error:
        is_blank = isinstance(error, json.JSONDecodeError) and not error.doc.strip()
        if location.lower().endswith(".json") and not is_blank:
            raise SourceError(f"{location} is not valid JSON: {_problem(error)}") from None
    # Block YAML has no commas, and parsing it up to the limit would take a minute.
    if raw.count(b"\n") + raw.count(b": ") > limits.MAX_VALUES:
        raise _too_many(location)
    try:
        return _YamlBuilder(location, notices, on_repeat).build(raw)
    except yaml.YAMLError as error:
        # Newer builds of libyaml have a limit of their own, which their look-ahead meets first.
        if "nesting depth" in str(error):
            raise _too_deep(location) from None
        raise SourceError(f"{location} is not valid JSON or YAML: {_problem(error)}") from None


def _problem(error: Exception) -> str:
    """Say what a parser found and where, without quoting the file."""
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg} (line {error.lineno}, column {error.colno}). Correct the file there."
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        place = f"line {mark.line + 1}, column {mark.column + 1}"
        fix = "Correct the file there: indent with spaces, not tabs, and quote text with ': ' in it"
        return f"{error.problem} ({place}). {fix}."
    if isinstance(error, (UnicodeDecodeError, yaml.reader.ReaderError)):
        offset = error.start if isinstance(error, UnicodeDecodeError) else error.position
        return f"byte {offset} is not text ({error.reason}). Save the file as UTF-8."
    return "a number has too many digits. Put it in quotes."


def _too_deep(location: str) -> LimitError:
    return LimitError(
        f"{location} is nested more than {limits.MAX_NESTING} levels deep, which is the limit. "
        "Move deep schemas behind a $ref."
    )


def _too_many(location: str) -> LimitError:
    return LimitError(
        f"{location} holds more than {limits.MAX_VALUES:,} values, which is the limit. "
        "Split it into several sources."
    )


def _repeated_key(location: str, key: str) -> Notice:
    return Notice(location, f"the key {key!r} is repeated in one object; the last is used")


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None


def _parse_json(raw: bytes, location: str, notices: list[Notice], on_repeat: OnRepeat) -> Any:
    repeated: dict[str, None] = {}

    def to_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs) and on_repeat:
            found = {}
            for key, value in pairs:
                found[key] = on_repeat(key, found[key], value) if key in found else value
        elif len(found) < len(pairs):
            counts = Counter(key for key, _ in pairs)
            repeated.update({key: None for key in found if counts[key] > 1})
        return found

    data = json.loads(raw, object_pairs_hook=to_object, parse_float=_finite, parse_constant=_finite)
    level = [data] if isinstance(data, (dict, list)) else []
    for _ in range(limits.MAX_NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise _too_deep(location)
    notices.extend(_repeated_key(location, key) for key in repeated)
    if _SURROGATE.search(raw):
        # Half of an escaped pair is legal JSON, but can be neither printed nor saved.
        return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return data


@dataclass(slots=True)
class _Node:
    """A YAML value, with the size and height that it has once its aliases are written out."""

    value: Any
    anchor: str | None = None
    size: int = limits.VALUE_CHARS
    height: int = 0
    key: str | None = None
    has_merged: bool = False


class _YamlBuilder:
    """Builds data from parser events.

    PyYAML's own composer recurses in C with no limit, and its constructor follows YAML 1.1.
    """

    def __init__(self, location: str, notices: list[Notice], on_repeat: OnRepeat) -> None:
        self._location = location
        self._on_repeat = on_repeat
        self._notices = notices
        self._open = [_Node([])]
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0
        self._event: Any = None

    def build(self, raw: bytes) -> Any:
        for count, event in enumerate(iter(_LOADER(raw).get_event, None)):
            if count > limits.MAX_VALUES:
                raise _too_many(self._location)
            self._event = event
            self._read(event)
        documents = [document for document in self._open[0].value if document is not None]
        if not documents:
            raise EmptyFileError(f"{self._location} is empty. Give a JSON or YAML file.")
        if len(documents) > 1:
            found = f"holds {len(documents)} YAML documents"
            raise SourceError(f"{self._location} {found}. Give a file with exactly one document.")
        return documents[0]

    def _read(self, event: Any) -> None:
        if (tag := getattr(event, "tag", None)) and not _PLAIN_TAG.fullmatch(tag):
            raise self._error(f"the YAML tag {tag!r} is not plain data. Write the value out")
        if isinstance(event, yaml.ScalarEvent):
            size = limits.VALUE_CHARS + len(event.value)
            self._add(_Node(self._scalar(event), event.anchor, size))
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > limits.MAX_NESTING:
                raise _too_deep(self._location)
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Node(empty, event.anchor, height=1))
        elif isinstance(event, yaml.CollectionEndEvent):
            self._add(self._open.pop())
        elif isinstance(event, yaml.AliasEvent):
            self._add(self._alias(str(event.anchor)))

    def _scalar(self, event: Any) -> Any:
        text, parent = event.value, self._open[-1]
        is_key = parent.key is None and type(parent.value) is dict
        if is_key or event.style or (event.tag or "").endswith(("!", ":str")):
            return text
        if number := _NUMBER.fullmatch(text):
            return _finite(text) if number.lastindex else int(text)
        return _WORDS.get(text, text)

    def _alias(self, anchor: str) -> _Node:
        node = self._anchors.get(anchor)
        if node is None:
            raise self._error(f"*{anchor} is used before its anchor is complete. Use a $ref")
        self._aliased += node.size
        if self._aliased > limits.MAX_ALIAS_CHARS:
            raise LimitError(
                f"{self._location}: its YAML aliases expand to more than "
                f"{limits.MAX_ALIAS_CHARS:,} characters, which is the limit. Use $ref instead."
            )
        if len(self._open) - 1 + node.height > limits.MAX_NESTING:
            raise _too_deep(self._location)
        return node

    def _add(self, node: _Node) -> None:
        if node.anchor:
            self._anchors[node.anchor] = node
        parent = self._open[-1]
        parent.size += node.size
        if node.height >= parent.height:
            parent.height = node.height + 1
        if type(parent.value) is list:
            parent.value.append(node.value)
        elif parent.key is not None:
            self._set(parent, parent.key, node.value)
            parent.key = None
        elif node.height:
            raise self._error("a key is a list or an object. Put it in quotes")
        else:
            parent.key = str(node.value)

    def _set(self, parent: _Node, key: str, value: Any) -> None:
        target = parent.value
        if key == "<<" and all(isinstance(merged, dict) for merged in as_list(value)):
            for merged in as_list(value):
                target.update({name: merged[name] for name in merged if name not in target})
            parent.has_merged = True
            return
        if key in target and not parent.has_merged and self._on_repeat:
            value = self._on_repeat(key, target[key], value)
        elif key in target and not parent.has_merged:
            self._notices.append(_repeated_key(self._place(), key))
        target[key] = value

    def _place(self) -> str:
        return f"{self._location}, line {self._event.start_mark.line + 1}"

    def _error(self, message: str) -> SourceError:
        return SourceError(f"{self._place()}: {message}.")
