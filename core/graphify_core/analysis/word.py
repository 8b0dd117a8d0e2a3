"""A word of a parsed request, with its weight and its role."""

from typing import NamedTuple

# The English API words that a word or phrase stands for, best first.
Synonyms = tuple[str, ...]


class Word(NamedTuple):
    """A word of a request that can describe a tool.

    Attributes:
        text: The lower-case word; empty when only its synonyms are to be searched for.
        synonyms: API words that it may stand for, best first.
        weight: How much it says about the tool, from 0 to 1.
        focus: 1 for the noun that the clause is about, less for the words that qualify that noun.
        verb: Whether it is the verb of its clause.
        has_value: Whether a value stands beside it, as in "folder 20417".
        capitals: Whether it was typed in capitals, and so may be an initialism.
        past: Whether it tells what has already happened, as in "the stopped server".
        definite: Whether it names something that exists already, as in "my gist".
        topic: Whether it only says what something is about, as in "a note about the outage".
        modifier: Whether it is in lower case and directly before a noun, as in "the postgres pod".
    """

    text: str
    synonyms: Synonyms = ()
    weight: float = 1.0
    focus: float = 0.0
    verb: bool = False
    has_value: bool = False
    capitals: bool = False
    past: bool = False
    definite: bool = False
    topic: bool = False
    modifier: bool = False
