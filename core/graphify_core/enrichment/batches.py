"""Dividing tools into the batches that a model is asked about, with siblings together."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from graphify_core.model.tool import Tool

_MOST_TOOLS = 20
_FEWEST_TOOLS = 4
# Tools times the text asked for each, which keeps a reply near 3,000 tokens. The first language
# counts double.
_REPLY_BUDGET = 60


def batch_size(language_count: int) -> int:
    """Return how many tools one reply has room for."""
    return max(_FEWEST_TOOLS, min(_MOST_TOOLS, _REPLY_BUDGET // (language_count + 1)))


def batches(tools: Iterable[Tool], size: int) -> list[list[Tool]]:
    """Return batches of at most `size` tools.

    The tools of a server stay together if they fit, then those of a module, then of a resource.
    """
    found: list[list[Tool]] = []
    for family in _families(sorted(tools, key=_lineage), size, depth=0):
        if found and len(found[-1]) + len(family) <= size:
            found[-1] += family
        else:
            found.append(family)
    return found


def _lineage(tool: Tool) -> tuple[str, str, str, str]:
    server = tool.server
    return server, tool.metadata.module or "", tool.resource, tool.name


def _families(tools: list[Tool], size: int, depth: int) -> Iterator[list[Tool]]:
    for _, members in groupby(tools, key=lambda tool: _lineage(tool)[depth]):
        family = list(members)
        if len(family) <= size:
            yield family
        else:
            yield from _families(family, size, depth + 1)
