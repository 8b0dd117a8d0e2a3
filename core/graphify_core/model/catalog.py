"""What reading a source gives, before anything is derived or indexed."""

from dataclasses import dataclass

from graphify_core.model.edge import Edge
from graphify_core.model.tool import Tool


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that was skipped or repaired while loading.

    Attributes:
        location: The file, and the place in it.
        message: What was wrong and what was done.
    """

    location: str
    message: str

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


@dataclass(frozen=True, slots=True)
class Catalog:
    """Uniquely named tools, the edges that their source states, and what was repaired."""

    tools: tuple[Tool, ...] = ()
    edges: tuple[Edge, ...] = ()
    notices: tuple[Notice, ...] = ()
