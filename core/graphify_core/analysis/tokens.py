"""What the parser works on: tokens, and spans of them. Each step fills in more of their fields."""

from dataclasses import dataclass
from typing import NamedTuple

from graphify_core.analysis.catalog import Referent
from graphify_core.analysis.word import Synonyms, Word
from graphify_core.model.tool import Action

Actions = tuple[Action, ...]  # likeliest first

READ: Actions = ("read",)
NO_VERB = -1
HEAD = 1.0  # the focus of the noun that a span is about
QUALIFIER = 0.5  # the focus of a word that qualifies that noun


@dataclass(slots=True)
class Token:
    """A word, a value or a punctuation mark.

    Attributes:
        text: The lower-case word or the punctuation mark; empty for a value.
        raw: The token as it was typed.
        is_content: Whether it is a word other than a stop word.
        value: The kind of value, such as `email`; empty for anything else.
        is_identifier: Whether it is written like code, and so could be a tool's name.
        is_translated: Whether it is a word of a language other than that of the index terms.
        is_punctuation: Whether it is a punctuation mark.
        synonyms: The API words that the word, or the phrase that starts with it, stands for.
        starts_phrase: Whether it is the first word of a phrase that the vocabulary lists.
        in_phrase: Whether it is a later word of such a phrase.
        is_literal: Whether it is text that the user supplies, such as a title or a message.
        is_negated: Whether the user rules it out.
        referent: For a value, what it stands for in the catalog, if its form tells.
    """

    text: str
    raw: str
    is_content: bool = False
    value: str = ""
    is_identifier: bool = False
    is_translated: bool = False
    is_punctuation: bool = False
    synonyms: Synonyms = ()
    starts_phrase: bool = False
    in_phrase: bool = False
    is_literal: bool = False
    is_negated: bool = False
    referent: Referent | None = None


class Focus(NamedTuple):
    """The noun phrase that a span is about.

    Attributes:
        weights: `HEAD` or `QUALIFIER`, by the position of each of its tokens.
        is_entity: Whether some tool of the catalog acts on what it names.
    """

    weights: dict[int, float]
    is_entity: bool = False


class Span:
    """A stretch of a request with at most one verb.

    Attributes:
        tokens: Its words and values, without punctuation.
        texts: The text of each token.
        is_question: Whether a question mark ends it.
        verb: The position of the verb, or `NO_VERB`.
        actions: The actions that it asks for or implies.
        is_request: Whether it asks for something. Otherwise it is background.
        focus: The noun phrase that it is about.
        verb_is_entity: Whether it has no noun, and its verb names an entity, as in "refund it".
        words: The weighted words that its tokens give.
    """

    def __init__(self, tokens: list[Token], is_question: bool) -> None:
        self.tokens = tokens
        self.texts = [token.text for token in tokens]
        self.is_question = is_question
        self.verb = NO_VERB
        self.actions: Actions = ()
        self.is_request = False
        self.focus = _NO_FOCUS
        self.verb_is_entity = False
        self.words: list[Word] = []


_NO_FOCUS = Focus({})
