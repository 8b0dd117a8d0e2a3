"""Parsing YAML 1.2 into plain JSON data, within the limits, and writing it back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from graphify_core.ingest.sources.problems import (
    EmptyFileError,
    repeated_key,
    too_deep,
    too_many_values,
)
from graphify_core.ingest.sources.values import as_list, finite_or_none
from graphify_core.model import limits
from graphify_core.model.catalog import Notice
from graphify_core.model.errors import LimitError, SourceError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# libyaml refuses a block scalar whose text starts with a tab, which is valid. PyYAML's own parser
# reads it, but is much slower.
_TAB_IN_BLOCK_SCALAR = "found a tab character where an indentation space is expected"
# YAML 1.2, which OpenAPI asks for: dates, `off`, `no` and `012` are strings.
_WORDS = {
    spelling(word): value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (str.lower, str.title, str.upper)
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,40})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_TAG = re.compile(r"!|tag:yaml\.org,2002:[a-z]+")

_OnRepeat = Callable[[str, Any, Any], Any] | None


def parse_yaml(raw: bytes, location: str, notices: list[Notice], on_repeat: _OnRepeat) -> Any:
    """Parse a file of one YAML document. See `parsing.parse` for the arguments."""
    # Estimate the number of values first, because parsing up to the limit would take a minute.
    if raw.count(b"\n") + raw.count(b": ") > limits.MAX_VALUES:
        raise too_many_values(location)
    try:
        return _build(raw, location, notices, on_repeat)
    except yaml.YAMLError as error:
        # Newer versions of libyaml have their own depth limit, which they may reach before ours.
        if "nesting depth" in str(error):
            raise too_deep(location) from None
        raise SourceError(f"{location} is not valid JSON or YAML: {_problem(error)}") from None


class _Dumper(yaml.SafeDumper):
    """Quotes a string such as `1e3`, which is a number in YAML 1.2 but not in PyYAML's 1.1."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(_NUMBER.pattern + "$"), None)


def dump_yaml(data: Any, *, allow_unicode: bool, width: int) -> str:
    """Return JSON data as YAML that `parse_yaml` reads back unchanged, with its keys in order."""
    return yaml.dump(data, None, _Dumper, allow_unicode=allow_unicode, sort_keys=False, width=width)


def split_comments(text: str) -> list[tuple[str, str]]:
    """Return each line of a valid YAML text as what precedes its comment, and that comment."""
    lines = text.splitlines()
    value_ends: dict[int, int] = {}  # by line; a `#` inside a value starts no comment
    for token in yaml.scan(text, _LOADER):
        if isinstance(token, yaml.ScalarToken):
            first, last = token.start_mark.line, token.end_mark.line
            value_ends |= {number: len(lines[number]) for number in range(first, last)}
            value_ends[last] = token.end_mark.column
    parts = []
    for number, line in enumerate(lines):
        start = line.find("#", value_ends.get(number, 0))
        parts.append((line, "") if start < 0 else (line[:start], line[start:]))
    return parts


def _build(raw: bytes, location: str, notices: list[Notice], on_repeat: _OnRepeat) -> Any:
    earlier = len(notices)
    try:
        return _YamlBuilder(location, notices, on_repeat).build(_LOADER(raw))
    except yaml.MarkedYAMLError as error:
        if error.problem != _TAB_IN_BLOCK_SCALAR:
            raise
    del notices[earlier:]
    return _YamlBuilder(location, notices, on_repeat).build(yaml.SafeLoader(raw))


def _problem(error: yaml.YAMLError) -> str:
    """Say what the parser found and where, without quoting the file."""
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        place = f"line {mark.line + 1}, column {mark.column + 1}"
        fix = "Correct the file there: indent with spaces, not tabs, and quote text with ': ' in it"
        return f"{error.problem} ({place}). {fix}."
    if isinstance(error, yaml.reader.ReaderError):
        return f"byte {error.position} is not text ({error.reason}). Save the file as UTF-8."
    return "it cannot be parsed."


@dataclass(slots=True)
class _Node:
    """A YAML value, with the size and nesting depth that it has once its aliases are expanded."""

    value: Any
    anchor: str | None = None
    size: int = limits.VALUE_CHARS
    height: int = 0
    key: str | None = None
    is_key_quoted: bool = False
    has_merged: bool = False


class _YamlBuilder:
    """Builds data from parser events.

    PyYAML's own composer recurses in C with no limit, and its constructor follows YAML 1.1.
    """

    def __init__(self, location: str, notices: list[Notice], on_repeat: _OnRepeat) -> None:
        self._location = location
        self._on_repeat = on_repeat
        self._notices = notices
        self._open = [_Node([])]
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0
        self._event: Any = None

    def build(self, parser: Any) -> Any:
        for count, event in enumerate(iter(parser.get_event, None)):
            if count > limits.MAX_VALUES:
                raise too_many_values(self._location)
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
                raise too_deep(self._location)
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
            return finite_or_none(text) if number.lastindex else int(text)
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
            raise too_deep(self._location)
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
            parent.is_key_quoted = bool(getattr(self._event, "style", None))

    def _set(self, parent: _Node, key: str, value: Any) -> None:
        target = parent.value
        is_merge = key == "<<" and not parent.is_key_quoted
        if is_merge and all(isinstance(merged, dict) for merged in as_list(value)):
            for merged in as_list(value):
                target.update({name: merged[name] for name in merged if name not in target})
            parent.has_merged = True
            return
        if key in target and not parent.has_merged and self._on_repeat:
            value = self._on_repeat(key, target[key], value)
        elif key in target and not parent.has_merged:
            self._notices.append(repeated_key(self._place(), key))
        target[key] = value

    def _place(self) -> str:
        return f"{self._location}, line {self._event.start_mark.line + 1}"

    def _error(self, message: str) -> SourceError:
        return SourceError(f"{self._place()}: {message}.")
