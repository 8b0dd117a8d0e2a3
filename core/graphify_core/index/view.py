"""A catalog as the parser sees it: its entities, and what links and ids stand for."""

import re
from collections.abc import Sequence

from graphify_core.analysis import grammar
from graphify_core.analysis.catalog import Referent
from graphify_core.analysis.tokenizer import singular, words
from graphify_core.analysis.values import value_kind
from graphify_core.analysis.word import Synonyms
from graphify_core.index.expander import QueryExpander
from graphify_core.index.id_forms import IdForms
from graphify_core.index.scopes import Scopes

_LINK = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(?P<host>[^/:?#]*)(?::\d+)?(?P<path>[^?#]*)")
_MOST_SEGMENTS = 12
_SITE_SECTIONS = frozenset({"about", "blog", "docs", "guides", "help", "legal", "news", "support"})


class IndexView:
    """The `CatalogView` of an index."""

    def __init__(self, expander: QueryExpander, scopes: Scopes, id_forms: IdForms) -> None:
        self._expander, self._scopes, self._id_forms = expander, scopes, id_forms
        self.is_entity = expander.is_entity

    def knows(self, text: str, synonyms: Synonyms) -> bool:
        """Say whether a word, or one of its best synonyms, is in some title or names a scope."""
        return text in self._scopes or any(map(self._expander.is_in_title, (text, *synonyms[:2])))

    def referent(self, raw: str, kind: str, verbs: Sequence[str]) -> Referent | None:
        """Return what a link or an id stands for, given the verb that acts on it."""
        if kind == "url":
            return self._link(raw)
        server = self._scopes.of_id(raw)
        takers = self._id_forms.takers(raw) if kind in ("id", "name") else None
        if takers and takers.certainty and (server or self._id_forms.fits_verb(takers, verbs)):
            return Referent(takers.entity, server, id=raw)
        return Referent(server=server, id=raw) if server else None

    def _link(self, raw: str) -> Referent | None:
        """Read the host as a service, and the path as collections and ids."""
        parts = _LINK.match(raw)
        if not parts:
            return None
        host = parts["host"].lower()
        segments = list(filter(None, parts["path"].split("/", _MOST_SEGMENTS)))
        last = "".join(segments[-1:])
        known = [word for word in map(self._path_word, (*host.split(".")[:-2], *segments)) if word]
        entities = [word for word in known if self.is_entity(word, ())]
        by_form = self._id_forms.takers(last).entity
        entity = by_form or ("file" if value_kind(last) == "file" else "".join(entities[-1:]))
        qualifiers = tuple(word for word in known if word != entity)
        is_record = _is_record(segments) or (bool(entity) and entity in ("file", singular(last)))
        service = self._scopes.of_stated_host(host) or (self._service(host) if is_record else "")
        if service or by_form:
            return Referent(entity, service, qualifiers, last or host)
        if self._id_forms.takers(raw).certainty:
            return None  # some tool opens any link, so an unknown site's path must not mislead
        return Referent(qualifiers=(entity, *qualifiers, self._service(host)))

    def _service(self, host: str) -> str:
        """Return the scope that a label of a host names, or its domain if titles hold that."""
        labels = [label.replace("-", "") for label in host.split(".")[:-1]]
        for label in reversed(labels):
            is_domain = label == labels[-1]
            # A subdomain such as `issues` or `docs` names a kind of thing, and not a product.
            if self._scopes.is_product(label) and (is_domain or not self.is_entity(label, ())):
                return label
            if is_domain and self._expander.is_in_title(label) and not self.is_entity(label, ()):
                return label
        return ""

    def _path_word(self, segment: str) -> str:
        """Return the last word of a segment such as `merge_requests`, if titles hold them all."""
        parts = words(segment) if segment.islower() else []
        is_command = segment in grammar.VERBS and segment not in grammar.NOMINAL_VERBS
        is_known = parts and not is_command and all(map(self._expander.is_in_title, parts))
        return singular(parts[-1]) if is_known else ""


def _is_record(segments: Sequence[str]) -> bool:
    """Tell a path to a user's data from a product's pages about itself, such as `/pricing`."""
    if any(character.isdigit() for segment in segments for character in segment):
        return True
    return len(segments) > 1 and segments[0] not in _SITE_SECTIONS
