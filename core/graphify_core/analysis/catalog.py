"""What the parser needs to know of a catalog."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from graphify_core.analysis.word import Synonyms


class Referent(NamedTuple):
    """What a value in a request, such as a link or an id, stands for in a catalog.

    Attributes:
        entity: The kind of thing that it identifies, such as `issue`; empty if that is unknown.
        server: The word for the server or product that it belongs to; empty if that is unknown.
        qualifiers: Other words of the catalog that it holds, such as those of a link's path.
        id: The value itself, or the last segment of a link; empty for an unknown site's link.
    """

    entity: str = ""
    server: str = ""
    qualifiers: tuple[str, ...] = ()
    id: str = ""


class CatalogView(Protocol):
    """The questions that the parser asks."""

    def is_entity(self, text: str, synonyms: Synonyms) -> bool:
        """Say whether a word, or one of its best synonyms, is the resource of some tool."""

    def knows(self, text: str, synonyms: Synonyms) -> bool:
        """Say whether a name or summary holds a word, or one of its best synonyms."""

    def referent(self, raw: str, kind: str, verbs: Sequence[str]) -> Referent | None:
        """Return what a value stands for, if its form tells. `verbs` are its verb and synonyms."""
