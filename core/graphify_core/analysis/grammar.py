"""The word classes that language-neutral code may use.

Names, paths and field names of APIs are English, and other languages are translated into English
API words, so most classes are English. `english/grammar.tsv` lists and describes them.
"""

from graphify_core.analysis.english import inflection, lexicon
from graphify_core.analysis.languages import LANGUAGES
from graphify_core.model.tool import Action

# Classes to which every language adds.
STOP_WORDS = frozenset(word for language in LANGUAGES for word in language.stop_words)
ASSENT = frozenset(word for language in LANGUAGES for word in language.assent)

# Verbs, and the actions that they stand for.
READING: frozenset[Action] = frozenset({"read", "search"})
VERBS = lexicon.VERBS
VERB_STEMS = lexicon.VERB_STEMS
GENERIC_WORDS = lexicon.CLASSES["generic"]
GENERIC_TERMS = lexicon.GENERIC_TERMS
NOMINAL_VERBS = lexicon.NOMINAL_VERBS
PAST = lexicon.PAST
is_adverb = inflection.is_adverb
is_verbal_adjective = lexicon.is_verbal_adjective

# Words that say how much is wanted or returned.
SHAPE_WORDS = lexicon.SHAPE_WORDS
SINGLE_WORDS = lexicon.CLASSES["single"]
COUNT_WORDS = lexicon.CLASSES["count"]
AMOUNT_WORDS = COUNT_WORDS | lexicon.CLASSES["amount"]
LIST_NOUNS = lexicon.CLASSES["list_noun"]
LIST_REQUESTS = lexicon.CLASSES["list_request"]
LIST_VERBS = lexicon.CLASSES["list_verb"]
LIST_HINTS = lexicon.CLASSES["list"] | lexicon.CLASSES["list_hint"]
UNIVERSALS = lexicon.CLASSES["universal"]
BULK_WORDS = lexicon.CLASSES["bulk"]
MASS_NOUNS = lexicon.CLASSES["mass"]

# Words in and around a noun phrase.
COORDINATORS = lexicon.CLASSES["coordinator"]
MODIFIERS = lexicon.MODIFIERS
NOT_DISTINCTIVE = lexicon.CLASSES["not_distinctive"]
NOT_RESOURCES = lexicon.CLASSES["not_resource"]
QUALIFIER_OPENERS = lexicon.PREPOSITIONS | lexicon.CLASSES["relative"]
PARTITIVE = lexicon.PARTITIVE
POSSESSIVE = lexicon.POSSESSIVE

# Words of field names.
VALUE_FIELDS = lexicon.VALUE_FIELDS
VALUE_ENTITIES = lexicon.VALUE_ENTITIES
IDENTIFIER_WORDS = lexicon.IDENTIFIER_WORDS
READABLE_WORDS = lexicon.CLASSES["readable"]
OPAQUE_ID_WORDS = lexicon.CLASSES["opaque_id"]
ENVELOPE_WORDS = lexicon.CLASSES["envelope"]
PAGING_WORDS = lexicon.CLASSES["paging"]
TOTAL_WORDS = lexicon.CLASSES["total"]
PAYLOAD_FIELDS = lexicon.CLASSES["payload"]
NAME_FIELDS = lexicon.CLASSES["name_field"]
