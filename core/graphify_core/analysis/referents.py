"""The words that values stand for: `PAY-7` for "issue", and `#ops` for "channel"."""

from graphify_core.analysis import grammar
from graphify_core.analysis.catalog import CatalogView, Referent
from graphify_core.analysis.tokens import HEAD, NO_VERB, QUALIFIER, Focus, Span, Token
from graphify_core.analysis.word import Word

# The weights of the words.
_SUBJECT = 0.8  # the entity that an id identifies, in a span that names none itself
_ASIDE = 0.4  # that entity in any other span, and the other words of a link's path
_BY_KIND = 0.5  # a guess from the kind of value alone, such as "email" for an address
_LINKED_SERVER = 0.5  # "post this link in chat" is not a request to the link's server


def read_referents(span: Span, catalog: CatalogView) -> None:
    """Add the words for a span's values. If it names no entity, the first becomes its focus."""
    verb = span.tokens[span.verb] if span.verb != NO_VERB else None
    verbs = (verb.text, *verb.synonyms) if verb else ()
    for position, token in enumerate(span.tokens):
        if token.value and not (token.is_negated or token.is_literal):
            token.referent = catalog.referent(token.raw, token.value, verbs)
            words = _words(token, is_subject=not span.focus.is_entity)
            span.words += words
            if any(word.focus == HEAD for word in words):
                span.focus = Focus({position: HEAD}, True)


def _words(token: Token, *, is_subject: bool) -> list[Word]:
    entity, server, qualifiers, _ = token.referent or Referent()
    is_link = token.value == "url"
    found = [Word(word, (), _ASIDE) for word in qualifiers if word]
    if server:
        found.append(Word(server, (), _LINKED_SERVER if is_link and not is_subject else 1.0))
    if entity:
        weight, focus = (_SUBJECT, HEAD) if is_subject else (_ASIDE, 0.0)
        found.append(Word(entity, (), weight, focus, has_value=True, definite=True))
    elif not server and (entities := grammar.VALUE_ENTITIES.get(token.value)):
        found.append(Word("", entities, _BY_KIND, QUALIFIER if is_subject else 0.0))
    return found
