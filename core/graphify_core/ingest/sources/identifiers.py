"""JSON Schema's `$id` and `$anchor`, which let a `$ref` name a schema instead of its place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urljoin

from graphify_core.ingest.sources.values import as_mapping

# A longer `$id` is ignored, since nested ones add up and each `$ref` inside is joined to them.
_MAX_ID_CHARS = 2_000


@dataclass(slots=True)
class _Place:
    """A value in a file, with the way to it and the base URI of the `$ref`s inside it."""

    value: Any
    base: str
    parent: "_Place | None" = None
    key: Any = ""

    def pointer(self) -> str:
        steps, place = [], self
        while place.parent:
            step = str(place.key).replace("~", "~0").replace("/", "~1").replace("%", "%25")
            steps.append(f"/{step}")
            place = place.parent
        return "".join(reversed(steps))


class Identifiers:
    """The schemas of one file that have an `$id` or an anchor.

    Args:
        data: The file's content.
        uri: Its address.
        raw: Its bytes, if it was read from any. A file that never mentions these keywords is
            then not walked.

    Attributes:
        has_refs: Whether the walk met a reference of any kind.
    """

    def __init__(self, data: Any, uri: str, raw: bytes = b"") -> None:
        self.has_refs = False
        self._uri = uri
        self._named: dict[str, _Place] = {}
        # By the id of a node with a `$ref`. The place keeps the node alive, and so its id.
        self._referring: dict[int, _Place] = {}
        is_utf_8 = bool(raw) and b"\0" not in raw[:4]
        if not is_utf_8 or any(word in raw for word in (b"$id", b"$anchor", b"$dynamicAnchor")):
            for place in _objects(data, uri):
                self._add(place)

    def _add(self, place: _Place) -> None:
        node = place.value
        self.has_refs = self.has_refs or "$ref" in node or "$dynamicRef" in node
        if isinstance(node.get("$ref"), str):
            self._referring[id(node)] = place
        anchors = [node.get("$anchor"), node.get("$dynamicAnchor")]
        if isinstance(given := node.get("$id"), str):
            address, _, fragment = given.partition("#")
            anchors.append(fragment)  # how drafts 6 and 7 write an anchor
            if address:
                self._named.setdefault(place.base, place)
        for anchor in anchors:
            if anchor and isinstance(anchor, str) and not anchor.startswith("/"):
                self._named.setdefault(f"{place.base}#{anchor}", place)
                # Also from outside the schema's `$id`, which is how another file names it.
                self._named.setdefault(f"{self._uri}#{anchor}", place)

    def ref_at(self, node: Mapping[str, Any]) -> str:
        """Return a node's `$ref`, as a JSON pointer if it goes through an `$id` or an anchor.

        Any other stays as written, and is then relative to the file. Descriptions often have an
        `$id` that is only a label, and `$ref`s inside it that start from the file.
        """
        place = self._referring.get(id(node))
        return self.resolved(node["$ref"], place.base if place else self._uri)

    def resolved(self, ref: str, base: str) -> str:
        """Do the same for a reference under some base URI."""
        if not self._named:
            return ref
        address, _, fragment = ref.partition("#")
        base = _joined(base, address)
        if anchored := self._named.get(f"{base}#{unquote(fragment)}"):
            return f"#{anchored.pointer()}"
        schema = self._named.get(base)
        if schema and at_pointer(schema.value, fragment) is not None:
            return f"#{schema.pointer()}{fragment}"
        return ref

    def anchored(self, fragment: str) -> Any:
        """Return the schema that has an anchor, or `None`."""
        place = self._named.get(f"{self._uri}#{unquote(fragment)}")
        return place.value if place else None


def at_pointer(node: Any, pointer: str) -> Any:
    """Return the value that a JSON pointer from a URI's fragment leads to, or `None`."""
    for escaped in unquote(pointer).removeprefix("/").split("/") if pointer.strip("/") else ():
        step = escaped.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list) and step.isdecimal() and len(step) < 10:
            node = node[int(step)] if int(step) < len(node) else None
        else:
            node = as_mapping(node).get(step)
    return node


def _objects(data: Any, uri: str) -> Iterator[_Place]:
    """Yield each object in some data once, outer ones first."""
    places = [_Place(data, _base_in(data, uri))] if isinstance(data, (Mapping, list)) else []
    seen = {id(data)}
    for place in places:  # the list grows as it is read
        is_list = isinstance(place.value, list)
        if not is_list:
            yield place
        for key, child in enumerate(place.value) if is_list else place.value.items():
            if isinstance(child, (dict, list)) and id(child) not in seen:
                seen.add(id(child))
                places.append(_Place(child, _base_in(child, place.base), place, key))


def _base_in(node: Any, outer: str) -> str:
    given = None if isinstance(node, list) else node.get("$id")
    base = _joined(outer, given.partition("#")[0]) if isinstance(given, str) else outer
    return base if len(base) <= _MAX_ID_CHARS else outer


def _joined(base: str, address: str) -> str:
    try:
        return urljoin(base, address) if address else base
    except ValueError:
        return address
