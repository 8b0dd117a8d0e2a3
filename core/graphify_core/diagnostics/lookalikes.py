"""Groups of tools that no signal can tell apart."""

from collections import defaultdict

from graphify_core.index.fields import FieldReader
from graphify_core.index.index import Index
from graphify_core.ingest.semantics.wording import read_wording


def lookalikes(index: Index) -> tuple[tuple[str, ...], ...]:
    """Group the tools that the index holds in exactly the same way, the largest group first."""
    reader = FieldReader(index.vocabulary)
    facts = (index.actions, index.shapes, index.many, index.ids_taken, index.deprecated)
    groups: dict[object, list[str]] = defaultdict(list)
    for tool, *own in zip(index.tools, *(each.tolist() for each in facts), strict=True):
        fields = reader.read(tool, read_wording(tool))
        terms = tuple((field, " ".join(sorted(found))) for field, found in fields)
        groups[terms, *own].append(tool.name)
    alike = (tuple(names) for names in groups.values() if len(names) > 1)
    return tuple(sorted(alike, key=len, reverse=True))
