"""Groups of tools that no signal can tell apart."""

from collections import defaultdict
from itertools import pairwise

from graphify_core.index.index import Index


def lookalikes(index: Index) -> tuple[tuple[str, ...], ...]:
    """Group the tools that the index holds in exactly the same way, the largest group first."""
    postings = index.postings
    arrays = (index.actions, index.shapes, index.many, index.ids_taken, index.deprecated)
    groups: dict[object, list[str]] = defaultdict(list)
    for name, (start, end), *facts in zip(
        index.ids,
        pairwise(postings.tool_starts.tolist()),
        *(array.tolist() for array in arrays),
        strict=True,
    ):
        cells = (postings.term_ids[start:end].tobytes(), postings.values[start:end].tobytes())
        groups[*cells, *facts].append(name)
    alike = (tuple(names) for names in groups.values() if len(names) > 1)
    return tuple(sorted(alike, key=len, reverse=True))
