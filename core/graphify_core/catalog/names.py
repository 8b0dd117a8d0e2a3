"""The names of the tools that a catalog has met, over all its callers."""

from collections.abc import Collection, Mapping
from threading import Lock

from graphify_core.catalog.definitions import Definition
from graphify_core.ingest.sources.merge import ORIGINAL_NAME, former_names
from graphify_core.model.tool import Tool

_NONE: frozenset[str] = frozenset()


class KnownNames:
    """Threads can share it.

    Attributes:
        seen: The framework's name for every tool that was indexed or left out.
        others: The other names that a rule could know a tool by, by its safe name.
    """

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.others: dict[str, frozenset[str]] = {}
        self._lock = Lock()

    def add(self, tools: Mapping[Definition, Tool | None]) -> None:
        """Note one caller's tools, each with the graph's tool for it unless it is left out."""
        with self._lock:
            self.seen.update(each.own_name for each in tools)
            for each, tool in tools.items():
                if tool is None:
                    continue
                known = self.others.setdefault(tool.safe_name, _NONE)
                has_one_name = each.own_name == each.name_at_server == tool.name == tool.safe_name
                if not has_one_name or ORIGINAL_NAME in tool.annotations:
                    names = other_names(tool, each.own_name, each.name, each.name_at_server)
                    self.others[tool.safe_name] = known | names

    def all(self) -> set[str]:
        """Return every name that a rule could know a tool by."""
        with self._lock:
            return self.seen.union(self.others, *self.others.values())

    def drop(self, gone: Collection[Definition], kept: Collection[Definition]) -> None:
        """Forget the names of tools that have left the index, unless one that stays has them."""
        with self._lock:
            self.seen -= {each.own_name for each in gone} - {each.own_name for each in kept}
            for name in {each.safe_name for each in gone} - {each.safe_name for each in kept}:
                self.others.pop(name, None)


def other_names(tool: Tool, *more: str) -> frozenset[str]:
    """Return a tool's present and former names, and some more, without its safe name."""
    return frozenset((tool.name, *former_names(tool), *more)) - {tool.safe_name}
