"""English word classes and verbs, read from the data files in this folder."""

from functools import lru_cache
from pathlib import Path
from typing import cast

from graphify_core.analysis.english.inflection import stem
from graphify_core.analysis.tables import read_rows, read_word_classes
from graphify_core.analysis.tokens import Actions

FOLDER = Path(__file__).parent
CLASSES = read_word_classes(FOLDER / "grammar.tsv")

ANAPHORS = CLASSES["anaphor"]
ASIDES = CLASSES["aside"] | CLASSES["month"]
AUXILIARIES = CLASSES["auxiliary"]
CONJUNCTIONS = CLASSES["conjunction"]
DEFINITE = CLASSES["definite"]
DETERMINERS = CLASSES["determiner"]
GENERIC_TERMS = frozenset(map(stem, CLASSES["generic"]))
IDENTIFIER_WORDS = CLASSES["identifier"]
LEAD_INS = CLASSES["lead_in"]
MODIFIERS = CLASSES["modifier"]
MONTHS = CLASSES["month"]
NAMING = CLASSES["naming"]
NEGATIONS = CLASSES["negation"]
NOMINAL_VERBS = CLASSES["nominal"]
OPENERS = CLASSES["opener"]
PARTICLES = CLASSES["particle"]
PAST = CLASSES["past"]
PREPOSITIONS = CLASSES["preposition"]
QUESTIONS = CLASSES["question"]
TOPIC_OPENERS = CLASSES["topic"]
SAYING = CLASSES["saying"]
SHAPE_WORDS = CLASSES["single"] | CLASSES["list"] | CLASSES["count"]
WISHES = CLASSES["wish"]
STOP_WORDS = (
    DETERMINERS | PREPOSITIONS | CLASSES["pronoun"] | AUXILIARIES | QUESTIONS | CONJUNCTIONS
) | (WISHES | OPENERS | NEGATIONS | ANAPHORS | NAMING | SAYING | CLASSES["filler"])
PARTITIVE = "of"
POSSESSIVE = "s"  # what the tokenizer leaves of "'s"

VERBS = {
    verb: cast(Actions, tuple(actions.split()))
    for actions, verbs in read_rows(FOLDER / "verbs.tsv")
    for verb in verbs.split()
}
VERB_STEMS = {stem(verb): actions for verb, actions in reversed(VERBS.items())}
VALUE_ENTITIES = {kind: tuple(text.split()) for kind, text in read_rows(FOLDER / "referents.tsv")}
VALUE_FIELDS = {kind: tuple(row.split()) for kind, row in read_rows(FOLDER / "values.tsv")}


@lru_cache(1 << 14)
def is_past(word: str) -> bool:
    """Say whether a word looks like the past form of a verb."""
    return word in PAST or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))


def is_verbal_adjective(word: str) -> bool:
    """Say whether a word is made from a known verb, as "archived" and "assignable" are."""
    has_suffix = any(word.endswith(end) and len(word) > len(end) + 3 for end in ("able", "ed"))
    return has_suffix and stem(word) in VERB_STEMS
