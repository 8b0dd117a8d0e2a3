"""Promoted suggestions, in the form that a graph uses and a collection saves."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from graphify_core.model.base import Model

KEY_BYTES = 32

Kind = Literal["preference", "edge"]


class Promotion(Model):
    """A suggestion as it stood when it was promoted. Later outcomes do not change it.

    Attributes:
        id: The suggestion's id.
        tool: The tool that is preferred, or that needs `previous`.
        previous: For an edge, the tool that runs first.
        terms: For a preference, how many successful requests held each hashed term.
    """

    id: str
    tool: str
    previous: str | None = None
    terms: dict[str, Annotated[int, Field(gt=0, lt=2**63)]] = Field(default_factory=dict)

    @property
    def tools(self) -> tuple[str, ...]:
        """The tools that it cannot do without."""
        return (self.tool,) if self.previous is None else (self.previous, self.tool)


class Learned(Model):
    """The promotions of one store.

    Attributes:
        key: The hashing key in hexadecimal. A request cannot be compared with them without it.
        promotions: The promotions, by id.
    """

    key: str = Field(pattern=f"^[0-9a-f]{{{2 * KEY_BYTES}}}$", repr=False)
    promotions: tuple[Promotion, ...] = ()

    def including(self, promotions: Iterable[Promotion]) -> "Learned":
        """Return these with more promotions, which replace any with the same id."""
        by_id = {each.id: each for each in (*self.promotions, *promotions)}
        return Learned(key=self.key, promotions=tuple(by_id[id_] for id_ in sorted(by_id)))
