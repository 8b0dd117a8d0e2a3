"""A catalog as the parser sees it: its entities, and what links and ids stand for."""

import re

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


class IndexView:
    """The `CatalogView` of an index."""

    def __init__(self, expander: QueryExpander, scopes: Scopes, id_forms: IdForms) -> None:
        self._expander, self._scopes, self._id_forms = expander, scopes, id_forms
        self.is_entity = expander.is_entity

    def knows(self, text: str, synonyms: Synonyms) -> bool:
        """Say whether a word, or one of its best synonyms, is in some title or names a scope."""
        return text in self._scopes or any(map(self._expander.is_in_title, (text, *synonyms[:2])))

    def referent(self, raw: str, kind: str) -> Referent | None:
        """Return what a link or an id stands for."""
        if kind == "url":
            return self._link(raw)
        if kind not in ("id", "name"):
            return None
        entity, server = self._id_forms.takers(raw)[1], self._scopes.of_id(raw)
        return Referent(entity, server) if entity or server else None

    def _link(self, raw: str) -> Referent | None:
        """Read the host as a service, and the path as pairs of a collection and an id."""
        parts = _LINK.match(raw)
        if not parts:
            return None
        host, segments = parts["host"].lower(), parts["path"].split("/")[1:_MOST_SEGMENTS]
        domain = "".join(host.split(".")[-2:-1])
        service = self._scopes.of_host(host) or (domain if self._names_service(domain) else "")
        if not service and self._id_forms.takers(raw)[0]:
            return None  # some tool opens any link, so an unknown site's path must not mislead
        last = next(filter(None, reversed(segments)), "")
        known = [word for word in map(self._path_word, (*host.split(".")[:-2], *segments)) if word]
        entities = [word for word in known if self.is_entity(word, ())]
        entities.append("file" if value_kind(last) == "file" else self._id_forms.takers(last)[1])
        entity = next(filter(None, reversed(entities)), "")
        qualifiers = tuple(word for word in known if word != entity)
        return Referent(entity, service, qualifiers, (last or host) if service else "")

    def _names_service(self, domain: str) -> bool:
        return self._expander.is_in_title(domain) and not self.is_entity(domain, ())

    def _path_word(self, segment: str) -> str:
        """Return the last word of a segment such as `merge_requests`, if titles hold them all."""
        parts = words(segment) if segment.islower() else []
        is_command = segment in grammar.VERBS and segment not in grammar.NOMINAL_VERBS
        is_known = parts and not is_command and all(map(self._expander.is_in_title, parts))
        return singular(parts[-1]) if is_known else ""
