"""The outline of an XML body, from which a model can write the document."""

import html
from typing import Any

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.references import COMPONENT, Resolver, Schema
from graphify_core.ingest.sources.schemas import is_read_only
from graphify_core.ingest.sources.values import as_flag, as_mapping, as_name

# An outline must fit in an argument's description, so it gets the most levels that do.
_MAX_CHARS = 380
_MAX_LEVELS = 4


def xml_outline(node: Any, resolver: Resolver) -> str:
    """Describe a document by its elements and attributes, as the schema's `xml` keys name them."""
    root = as_name(resolver.merged(node).get(COMPONENT)) or "root"
    outline = _element(root, node, resolver, 1)
    for levels in range(2, _MAX_LEVELS + 1):
        if len(outline) > _MAX_CHARS:
            break
        deeper = _element(root, node, resolver, levels)
        if len(deeper) > _MAX_CHARS:
            break
        outline = deeper
    return f"Its outline: {outline}"


def _element(name: str, node: Any, resolver: Resolver, levels: int, is_item: bool = False) -> str:
    resolver.report.spend(1)
    schema = resolver.merged(node, alternatives=True)
    xml, tag = as_mapping(schema.get("xml")), _name(name, schema)
    start = [tag]
    if namespace := as_name(xml.get("namespace")):
        attribute = ":".join(filter(None, ("xmlns", as_name(xml.get("prefix")))))
        start.append(f'{attribute}="{html.escape(namespace)}"')
    content = []
    if "array" in types_of(schema) and not is_item:
        is_wrapped = as_flag(xml.get("wrapped")) or xml.get("nodeType") == "element"
        item = _element(tag if is_wrapped else name, schema.get("items"), resolver, levels, True)
        if not is_wrapped:
            return item
        content.append(item)
    for field, child in as_mapping(schema.get("properties")).items() if levels else ():
        if is_read_only(resolver, child):
            continue
        own = resolver.merged(child)
        hints = as_mapping(own.get("xml"))
        if as_flag(hints.get("attribute")) or hints.get("nodeType") == "attribute":
            start.append(f'{_name(str(field), own)}=""')
        else:
            content.append(_element(str(field), child, resolver, levels - 1))
    return f"<{' '.join(start)}>{''.join(content)}</{tag}>" if content else f"<{' '.join(start)}/>"


def _name(name: str, schema: Schema) -> str:
    xml = as_mapping(schema.get("xml"))
    return ":".join(filter(None, (as_name(xml.get("prefix")), as_name(xml.get("name")) or name)))
