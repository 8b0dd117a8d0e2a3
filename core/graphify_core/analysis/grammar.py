"""The closed word classes and the verbs, read from the data files."""

from collections.abc import Iterator
from importlib.resources import files
from typing import cast

from graphify_core.analysis.tokenizer import stem
from graphify_core.model.tool import Action


def data_rows(name: str) -> Iterator[tuple[str, str]]:
    """Yield the two columns of each row of a packaged data file."""
    text = files(__package__).joinpath("data", name).read_text(encoding="utf-8")
    for line in text.splitlines():
        if line and not line.startswith("#"):
            left, right = line.split("\t")
            yield left, right


_ROWS = list(data_rows("grammar.tsv"))


def _class(*names: str) -> frozenset[str]:
    return frozenset(word for name, row in _ROWS if name in names for word in row.split())


DETERMINERS = _class("determiner")
DEFINITE = _class("definite")
PREPOSITIONS = _class("preposition")
AUXILIARIES = _class("auxiliary")
QUESTIONS = _class("question")
ASKING = _class("asking")
CONJUNCTIONS = _class("conjunction")
OPENERS = _class("opener")
LEADING_IN = _class("leading_in")
PARTICLES = _class("particle")
WISHES = _class("wish")
NEGATIONS = _class("negation")
ANAPHORS = _class("anaphor")
ASSENT = _class("assent")
PAST = _class("past")
ASIDES = _class("aside", "month")
MONTHS = _class("month")
NAMING = _class("naming")
SAYING = _class("saying")
SINGLE_WORDS = _class("single")
LIST_WORDS = _class("list")
COUNT_WORDS = _class("count")
MASS_NOUNS = _class("mass")
BULK_WORDS = _class("bulk")
IDENTIFIER_WORDS = _class("identifier")
NOMINAL_VERBS = _class("nominal")
ENVELOPE_WORDS = _class("envelope")
MODIFIERS = _class("modifier")
KOREAN_QUESTIONS = _class("korean_question")
KOREAN_PARTICLES = _class("korean_particle")
KOREAN_ENDINGS = _class("korean_ending")

SHAPE_WORDS = SINGLE_WORDS | LIST_WORDS | COUNT_WORDS
GENERIC_WORDS = _class("generic")
GENERIC_TERMS = frozenset(map(stem, GENERIC_WORDS))
STOP_WORDS = _class(
    *("determiner", "preposition", "pronoun", "auxiliary", "question", "conjunction", "wish"),
    *("opener", "negation", "anaphor", "naming", "saying", "filler", "korean_question"),
)

VERBS: dict[str, tuple[Action, ...]] = {
    verb: cast(tuple[Action, ...], tuple(actions.split()))
    for actions, verbs in data_rows("verbs.tsv")
    for verb in verbs.split()
}
VERB_STEMS = {stem(verb): actions for verb, actions in reversed(VERBS.items())}
READING: frozenset[Action] = frozenset({"read", "search"})
