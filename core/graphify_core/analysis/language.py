"""The interface between the parser and the rules of one language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence
from typing import ClassVar

from graphify_core.analysis.tables import Row
from graphify_core.analysis.tokens import Actions, Focus, Span, Token
from graphify_core.analysis.word import Synonyms, Word

# Says whether some tool of a catalog acts on what a word, or one of its synonyms, names.
IsEntity = Callable[[str, Synonyms], bool]


class Language(ABC):
    """The rules of one language, with its dictionary of synonyms.

    A request may mix languages. A word belongs to the language of its script, and a span to the
    language of its last word. The methods stand in the order in which the parser calls them, and
    those that are not abstract do nothing unless a language needs them.

    Attributes:
        script: The first and last letter of its script; empty for the default language.
        stop_words: The words that never describe a tool.
        assent: The words that approve what was proposed, such as "yes".
        small_talk: A verbose regular expression for greetings, thanks and farewells.
        small_talk_fillers: Words that ask for nothing when they stand beside those.
        small_talk_samples: Sentences that ask for no tool.
    """

    script: ClassVar[tuple[str, str]] = ("", "")
    stop_words: ClassVar[frozenset[str]]
    assent: ClassVar[frozenset[str]]
    small_talk: ClassVar[str]
    small_talk_fillers: ClassVar[frozenset[str]] = frozenset()
    small_talk_samples: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def __init__(self, entries: Sequence[Row]) -> None:
        """Add a user's phrases and synonyms, as space-separated words, to the built-in ones."""

    # Tokens

    def joins(self, first: str, second: str) -> bool:
        """Say whether two adjacent words are to be read as one."""
        return False

    @abstractmethod
    def split_contraction(self, raw: str) -> tuple[str, str] | None:
        """Return the two words that a token such as "don't" holds, or `None` for any other."""

    def annotate(self, tokens: list[Token]) -> None:  # noqa: B027 - optional
        """Mark what depends on neighbouring tokens, such as the phrases of the dictionary."""

    # Spans

    @abstractmethod
    def ends_span(self, tokens: list[Token], position: int, so_far: list[Token]) -> bool:
        """Say whether the word or comma at a position ends the span, whose tokens are `so_far`."""

    @abstractmethod
    def parse_span(self, span: Span) -> None:
        """Set a span's `verb`, `actions` and `is_request`, and mark literal and negated tokens."""

    @abstractmethod
    def find_focus(self, span: Span, is_entity: IsEntity) -> Focus:
        """Find the noun phrase that a span is about."""

    @abstractmethod
    def has_value(self, span: Span, position: int) -> bool:
        """Say whether a value beside a word identifies what the word names, as in "folder 7"."""

    @abstractmethod
    def read_word(self, span: Span, position: int, has_value: bool) -> Sequence[Word]:
        """Return the weighted words that a token gives."""

    # Clauses and requests

    def marks_plural(self, tokens: list[Token]) -> bool:
        """Say whether some tokens ask for several results, whatever the form of the head noun."""
        return False

    def asks_for_number(self, tokens: list[Token]) -> bool:
        """Say whether some tokens that are about several entities ask how many there are."""
        return False

    def refused_actions(self, token: Token) -> Actions:
        """Return the actions that a negated word rules out even if it is not its span's verb."""
        return ()

    @abstractmethod
    def refers_back(self, texts: list[str]) -> bool:
        """Say whether the opening words of a request point to something said earlier."""

    # Indexing and learning

    @abstractmethod
    def terms(self, word: str) -> tuple[str, ...]:
        """Return the terms that a content word of a catalog is indexed under."""

    def translate(self, word: str) -> tuple[str, ...]:
        """Return the best English API word for each part of a word; nothing for English."""
        return ()

    @abstractmethod
    def unknown_verb(
        self, parsed: Sequence[Word], written: Sequence[str], indexed: Container[str]
    ) -> Sequence[str]:
        """Return the word that stands where a command has its verb, unless it is a known word.

        Args:
            parsed: The request's weighted words that have a text; at least one.
            written: All the words of the request as the tokenizer splits it.
            indexed: The terms of the catalog.
        """
