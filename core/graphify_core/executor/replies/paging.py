"""Telling the model that a reply is one page of more, and how to get the next."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from graphify_core.executor.arguments.alternatives import alternatives
from graphify_core.executor.replies.shortening import Cut
from graphify_core.executor.styles import to_text, wire_name
from graphify_core.ingest.sources.download import printable
from graphify_core.ingest.sources.values import as_mapping
from graphify_core.model.operation import Argument

_COUNT_HEADER = re.compile(r"(.*-)?(total(-?(count|results|items|records))?|(item|result)-count)")
_PAGES_HEADER = re.compile(r".*(total-?pages|page-?count)")
_MORE_HEADER = re.compile(
    r"retry-after|content-range|x-pagination|(.*-)?(next(-?(page|cursor|offset|token|marker))*"
    r"|cursor(-?after)?|continuation(-?token)?|has-?more)"
)
# The names that APIs give their paging arguments, in lower case and without separators.
_SIZE = re.compile(r"(page)?(limit|size)|perpage|pagelen|max(results|items|records)?|top|count")
_OFFSET = re.compile(r"(page)?offset|skip|start(at|index)|firstresult")
_PAGE = re.compile(r"page(number|num|no|index)?")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_IS_NEXT = re.compile(r"""\brel\s*=\s*["']?([\w.-]+\s+)*next(?![\w.-])""", re.I)
_VALUE_CHARS = 2_000
_MOST_HEADERS = 6


@dataclass(frozen=True, slots=True)
class Paging:
    """The paging of one call.

    Attributes:
        offered: The arguments that the model fills in.
        schemas: Their schemas, by name.
        values: The values that were sent, by name.
    """

    offered: list[Argument]
    schemas: Mapping[str, Any]
    values: Mapping[str, Any]

    def next_page(self, response: httpx.Response) -> str:
        """Return the `Link` header's next page, as the arguments that lead there."""
        links = _LINK.findall(response.headers.get("Link", ""))
        target = next((url for url, rest in links if _IS_NEXT.search(rest[:200])), None)
        if target is None:
            return ""
        try:
            url = response.url.join(target)
        except (httpx.InvalidURL, ValueError):
            return "There is a next page."
        sent = response.request.url.params
        changed = {key: url.params[key] for key in url.params if url.params[key] != sent.get(key)}
        names = {wire_name(each): each.name for each in self.offered if each.location == "query"}
        usable = {key: f"{names[key]}={value}" for key, value in changed.items() if key in names}
        # A page size alone would lead to the same page again.
        if not all(_SIZE.fullmatch(_letters(key)) for key in usable):
            changes = ", ".join(usable.values())[:_VALUE_CHARS]
            return f"There is a next page: call again with {changes} set."
        # The rest of the query may hold the client's credentials.
        query = f"?{httpx.QueryParams(changed)}" if changed else ""
        return f"There is a next page, at {(printable(url) + query)[:_VALUE_CHARS]}"

    def advice(self, cut: Cut) -> str:
        """Say how to get the items that were cut from a list, without skipping any.

        The text is empty if the operation's arguments offer no way.
        """
        size, offset, page = map(self._named, (_SIZE, _OFFSET, _PAGE))
        count = self._page_size(size, cut.kept) if size else 0
        changes = [f"{size}={count}"] if count else []
        if offset:
            changes.append(f"{offset}={self._number(offset, 0) + cut.kept}")
        elif not count:
            return ""
        elif page:
            first = self._first_page(page)
            # A server may cap the page size, so the size is taken from the reply.
            seen = max(self._number(page, first) - first, 0) * cut.total + cut.kept
            changes.append(f"{page}={first + seen // count}")
        else:
            return (
                f"For the rest, call again with {changes[0]} set, and page on from that reply. "
                "A cursor in this reply would skip what is left out."
            )
        return f"For the next items, call again with {', '.join(changes)} set."

    def _named(self, pattern: re.Pattern[str]) -> str:
        for argument in self.offered:
            name = _letters(wire_name(argument))
            is_match = argument.location in ("query", "body") and pattern.fullmatch(name)
            if is_match and self._takes_numbers(argument.name, may_be_cursor=pattern is not _SIZE):
                return argument.name
        return ""

    def _takes_numbers(self, name: str, *, may_be_cursor: bool) -> bool:
        """Tell a number from a cursor or a flag of the same name, such as `page` or `$count`."""
        kinds = {option.get("type") for option in alternatives(self.schemas.get(name))}
        if kinds & {"integer", "number"}:
            return True
        if known := self._known(name):
            return known.isdecimal()
        return None in kinds or ("string" in kinds and not may_be_cursor)

    def _page_size(self, name: str, most: int) -> int:
        """Return the largest size up to `most` that the schema allows, or 0 if there is none."""
        schema = next(iter(alternatives(self.schemas.get(name))), {})
        if "enum" in schema:
            sizes = (_count(to_text(choice), 0) for choice in schema["enum"])
            return max((size for size in sizes if size <= most), default=0)
        size = int(min(most, schema.get("maximum", most)))
        return size if size >= max(schema.get("minimum", 1), 1) else 0

    def _first_page(self, name: str) -> int:
        """Return the number of the first page, which some APIs count from 0."""
        schema = as_mapping(self.schemas.get(name))
        is_from_zero = 0 in (schema.get("default", schema.get("minimum")), self.values.get(name))
        return 0 if is_from_zero else 1

    def _known(self, name: str) -> str:
        """Return the value that was sent, or else the default, as text."""
        value = self.values.get(name, as_mapping(self.schemas.get(name)).get("default"))
        return "" if value is None else to_text(value)

    def _number(self, name: str, otherwise: int) -> int:
        return _count(self._known(name), otherwise)


def _count(text: str, otherwise: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 20 else otherwise


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def header_notes(response: httpx.Response, count: int | None) -> list[str]:
    """Return the headers that give a total, a cursor or a time to wait.

    Those that only confirm that the reply's `count` items are all there is are left out.
    """
    notes = []
    for name, value in response.headers.items():
        is_telling = (
            (_COUNT_HEADER.fullmatch(name) and value != str(count))
            or (_PAGES_HEADER.fullmatch(name) and value not in ("0", "1"))
            or (_MORE_HEADER.fullmatch(name) and value.lower() != "false")
        )
        if is_telling and value:
            notes.append(f"{name.title()}: {value[:_VALUE_CHARS]}")
    return notes[:_MOST_HEADERS]


def item_count(data: Any) -> int | None:
    """Return the length of a reply's list, or of the longest list among its fields."""
    if data is None:
        return None
    lists = data.values() if isinstance(data, dict) else [data]
    return max((len(each) for each in lists if isinstance(each, list)), default=None)
