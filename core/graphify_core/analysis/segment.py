"""A stretch of a request with at most one verb."""

from dataclasses import dataclass

from graphify_core.analysis.scanner import Token
from graphify_core.analysis.tokenizer import is_korean
from graphify_core.model.tool import Action

READ: tuple[Action, ...] = ("read",)


@dataclass(slots=True)
class Segment:
    """Some tokens, and what the reader of their language found in them.

    Attributes:
        tokens: Its words and values.
        verb: The position of the verb, or -1.
        actions: What it asks to have done or implies, likeliest first.
        asks: Whether it asks for something, and is not only background.
    """

    tokens: list[Token]
    verb: int = -1
    actions: tuple[Action, ...] = ()
    asks: bool = False

    @property
    def is_korean(self) -> bool:
        """Whether it ends in Korean, and so has its verb last."""
        return is_korean(self.tokens[-1].text)
