"""A typed edge between two tools."""

from typing import Literal

from graphify_core.model.base import Model

EdgeKind = Literal["contract", "path", "link", "declared", "manual", "curated", "trace"]


class Edge(Model):
    """A reason to offer `source` when `target` is wanted.

    Attributes:
        source: The producer or prerequisite: the tool that runs first.
        target: The consumer: the tool that needs it.
        kind: Where the edge came from.
        field: The argument of `target` that `source` supplies. An edge with a field is followed
            only when the request lacks that value; one without is always followed.
        evidence: One sentence that says why the edge exists.
    """

    source: str
    target: str
    kind: EdgeKind = "manual"
    field: str = ""
    evidence: str = ""


class LearnedEdge(Edge):
    """A trace edge, with the id of the promoted suggestion that made it."""

    suggestion_id: str
