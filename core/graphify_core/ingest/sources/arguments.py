"""The parameters and body of an OpenAPI operation, as one flat list of arguments."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from graphify_core.ingest.sources.body_fields import BodyFields, body_fields
from graphify_core.ingest.sources.keywords import is_open, types_of
from graphify_core.ingest.sources.media_types import body_type, concrete_types, preferred_type
from graphify_core.ingest.sources.names import distinct_names, safe_choices
from graphify_core.ingest.sources.references import Resolver, Schema
from graphify_core.ingest.sources.schemas import FOR_OPERATIONS, Inliner
from graphify_core.ingest.sources.subtypes import Subtypes
from graphify_core.ingest.sources.values import as_flag, as_list, as_mapping, as_name, as_names
from graphify_core.ingest.sources.xml_outline import xml_outline
from graphify_core.model.operation import (
    BINARY,
    FORM,
    JSON,
    MULTIPART,
    PLACEHOLDER,
    Argument,
    Location,
    Operation,
    bare_type,
    has_fields,
    is_client_header,
    is_json,
)

_DEFAULT_STYLES = {"path": "simple", "header": "simple"}
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_LOCATIONS = ("path", "query", "querystring", "header", "cookie", "body", "formdata")
# Headers that every request gets from the executor or from httpx.
_ALWAYS_SENT = ("accept", "content-type", "content-length", "host", "connection")
# Anthropic's rule for the keys of `properties`, the strictest that is published as a pattern.
_SAFE_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True, slots=True)
class _Input:
    """One argument, with its unresolved schema."""

    argument: Argument
    schema: Any
    required: bool


@dataclass(frozen=True, slots=True)
class _BodyInputs:
    """What the request body adds to an operation."""

    inputs: tuple[_Input, ...] = ()
    content_type: str = ""
    required: bool = False
    extra_fields: Any = None  # the schema of the fields that an open body does not list


class ArgumentReader:
    """Reads the arguments of the operations in one description."""

    def __init__(self, spec: Mapping[str, Any], resolver: Resolver) -> None:
        self._spec = spec
        self._resolver = resolver
        self._subtypes = Subtypes(spec, resolver)
        self._inliner = Inliner(resolver, FOR_OPERATIONS, self._subtypes)
        self._inputs: dict[int, tuple[Schema, _Input]] = {}
        self._note = resolver.report.note
        components = resolver.mapping(spec.get("components"))
        schemes = components.get("securitySchemes") or spec.get("securityDefinitions")
        self._credentials = {
            (as_name(scheme.get("in")).lower(), as_name(scheme.get("name")).lower())
            for scheme in map(resolver.mapping, resolver.mapping(schemes).values())
        }

    def read(
        self, method: str, path: str, item: Mapping[str, Any], operation: Mapping[str, Any]
    ) -> tuple[dict[str, Any], Operation]:
        """Return the arguments' schema, path parameters first, and where each goes in a request."""
        declared = dict(self._declared(item)) | dict(self._declared(operation))
        inputs = []
        for name in dict.fromkeys(PLACEHOLDER.findall(path)):
            if ("path", name) not in declared:
                self._note(f"the path parameter {name!r} is not declared; taken as a string")
            found = declared.pop(("path", name), {"name": name, "type": "string"})
            inputs.append(replace(self._parameter(found, "path"), required=True))
        for (location, name), parameter in declared.items():
            if location == "path":
                self._note(f"the path parameter {name!r} is not in the path; left out")
            elif location not in ("body", "formdata") and not self._is_set_by_client(
                location, name
            ):
                inputs.append(self._parameter(parameter, cast(Location, location)))
        if "requestBody" in operation:
            body = self._body(self._resolver.mapping(operation["requestBody"]))
        else:
            body = self._swagger_body(declared, operation)
        inputs = _named([*inputs, *body.inputs])
        parameters = self._inliner.object_of(
            {found.argument.name: found.schema for found in inputs},
            [found.argument.name for found in inputs if found.required],
        )
        if body.extra_fields is not None:
            extra = self._inliner.inline({"": body.extra_fields})[""]
            parameters["additionalProperties"] = extra or True
        return parameters, Operation(
            method=method,
            path=path,
            arguments=tuple(found.argument for found in inputs),
            content_type=self._content_type(declared, body),
            body_required=body.required,
            accept=self._stated_type(declared, "accept"),
            client_headers=tuple(
                as_name(parameter["name"])
                for (location, name), parameter in declared.items()
                if location == "header" and as_flag(parameter.get("required"))
                if self._is_set_by_client(location, name) and name not in _ALWAYS_SENT
            ),
        )

    def _content_type(self, declared: Mapping[tuple[str, str], Schema], body: _BodyInputs) -> str:
        """Prefer a `Content-Type` parameter's value, where the body is written the same way."""
        stated, chosen = self._stated_type(declared, "content-type"), body.content_type
        is_alike = (
            is_json(stated) if is_json(chosen) else chosen == BINARY and not has_fields(stated)
        )
        return stated if stated and is_alike else chosen

    def _stated_type(self, declared: Mapping[tuple[str, str], Schema], header: str) -> str:
        """Return the media type in a header parameter, where some APIs give their version."""
        if (parameter := declared.get(("header", header))) is None:
            return ""
        schema = self._resolver.merged(parameter.get("schema") or parameter)
        values = [schema.get("default"), schema.get("const"), *as_list(schema.get("enum"))]
        return preferred_type(concrete_types(as_names(values)))

    def _declared(self, owner: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str], Schema]]:
        for node in as_list(self._resolver.follow(owner.get("parameters"))):
            self._resolver.report.spend(1)
            parameter = self._resolver.mapping(node)
            location, name = as_name(parameter.get("in")).lower(), as_name(parameter.get("name"))
            if location in _LOCATIONS and (name or location == "body"):
                yield (location, name.lower() if location == "header" else name), parameter
            else:
                self._note("a parameter has no name or no known `in`; left out")

    def _is_set_by_client(self, location: str, name: str) -> bool:
        if location == "header" and is_client_header(name):
            return True
        return (location, name.lower()) in self._credentials

    def _parameter(self, parameter: Schema, location: Location) -> _Input:
        if id(parameter) not in self._inputs:
            self._inputs[id(parameter)] = parameter, self._read_parameter(parameter, location)
        return self._inputs[id(parameter)][1]

    def _read_parameter(self, parameter: Schema, location: Location) -> _Input:
        media_type, media = self._media(parameter)
        # Swagger 2 has the schema's keywords on the parameter itself.
        schema = media.get("schema") or parameter.get("schema") or parameter
        encoding = {**parameter, "contentType": media_type}
        if schema is parameter and parameter.get("type") == "array" and "swagger" in self._spec:
            form = as_name(parameter.get("collectionFormat"))
            encoding |= {"style": _COLLECTION_STYLES.get(form), "explode": form == "multi"}
        argument = self._argument(as_name(parameter["name"]), location, encoding, schema)
        if schema is not parameter:
            schema = _annotated(schema, {**parameter, "example": self._example(media or parameter)})
        return _Input(argument, schema, as_flag(parameter.get("required")))

    def _example(self, owner: Schema) -> Any:
        """Return the example of a parameter or media type, or the first of its named ones."""
        named = self._resolver.mapping(owner.get("examples")).values()
        first = self._resolver.mapping(next(iter(named), None))
        return owner.get("example", first.get("dataValue", first.get("value")))

    def _argument(self, name: str, location: Location, encoding: Schema, node: Any) -> Argument:
        default = _DEFAULT_STYLES.get(location, "form")
        style = as_name(encoding.get("style")) or default
        explodes = style in ("form", "cookie")
        explode = as_flag(encoding.get("explode", explodes))
        return Argument(
            name,
            location,
            style="" if style == default else style,
            explode=None if explode == explodes else explode,
            allow_reserved=as_flag(encoding.get("allowReserved")),
            content_type=as_name(encoding.get("contentType")),
            is_file=location.endswith("body") and self._is_file(node),
        )

    def _is_file(self, node: Any) -> bool:
        schema = self._resolver.merged(node)
        return any(
            part.get("type") == "file"
            or part.get("format") == "binary"
            or ("contentMediaType" in part and "contentEncoding" not in part)
            for part in (schema, self._resolver.merged(schema.get("items")))
        )

    def _media(self, owner: Schema) -> tuple[str, Mapping[str, Any]]:
        if "content" not in owner:
            return "", {}
        content = self._resolver.mapping(owner["content"])
        media_type = preferred_type(content)
        return media_type, self._resolver.mapping(content.get(media_type))

    def _swagger_body(
        self, declared: Mapping[tuple[str, str], Schema], operation: Schema
    ) -> _BodyInputs:
        consumes = as_names(operation.get("consumes", self._spec.get("consumes")))
        fields = tuple(
            self._parameter(parameter, "body")
            for (location, _), parameter in declared.items()
            if location == "formdata"
        )
        if fields:
            offered = set(map(bare_type, consumes))
            has_file = any(field.argument.is_file for field in fields)
            multipart = has_file or (MULTIPART in offered and FORM not in offered)
            return _BodyInputs(fields, MULTIPART if multipart else FORM)
        for (location, _), parameter in reversed(list(declared.items())):
            if location == "body":
                content = dict.fromkeys(consumes or [JSON], parameter)
                return self._body({**parameter, "content": content})
        return _BodyInputs()

    def _body(self, body: Schema) -> _BodyInputs:
        content = self._resolver.mapping(body.get("content"))
        media_type = self._upload_type(content) or body_type(content, self._resolver)
        media = self._resolver.mapping(content.get(media_type))
        if not media_type:
            if "schema" in body:
                self._note("the request body's schema is not under a media type; left out")
            return _BodyInputs()
        node, required = media.get("schema"), as_flag(body.get("required"))
        schema = self._resolver.merged(node)
        if "*" in media_type:
            media_type = BINARY if self._is_file(node) else JSON
        has_properties = as_mapping(schema.get("properties")) and "object" in types_of(schema)
        if has_fields(media_type) and has_properties:
            return self._fields(node, media, _BodyInputs((), media_type, required))
        if schema.get("additionalProperties") is False and not schema.get("properties"):
            return _BodyInputs((), media_type, required) if required else _BodyInputs()
        whole = _annotated(node if has_fields(media_type) or node else {"type": "string"}, body)
        if "xml" in bare_type(media_type) and {"object", "array"} & set(types_of(schema)):
            # A description is read as HTML, which would drop an element such as <code> or <p>.
            outline = html.escape(xml_outline(node, self._resolver))
            whole = {"type": "string", "description": outline}
        argument = self._argument("body", "whole_body", {}, node)
        return _BodyInputs((_Input(argument, whole, required),), media_type, required)

    def _upload_type(self, content: Mapping[str, Any]) -> str:
        """Return the body's multipart type if a file calls for it, which no other type can carry.

        JSON keeps types and nesting, so it is given up only for a file that it requires, or for
        a file that it lacks when multipart has all its fields too.
        """
        multipart = next((key for key in content if bare_type(as_name(key)) == MULTIPART), "")
        usual = preferred_type(content)
        if not multipart or multipart == usual:
            return ""
        fields, required, _ = self._fields_of(content.get(usual))
        files = [name for name, field in fields.items() if self._is_file(field)]
        if any(name in required or bare_type(usual) == FORM for name in files):
            return multipart
        parts, _, _ = self._fields_of(content.get(multipart))
        lacking = [
            name for name, part in parts.items() if name not in fields and self._is_file(part)
        ]
        if lacking and fields and fields.keys() <= parts.keys():
            return multipart
        if lacking:
            self._note(f"the file {lacking[0]!r} is left out, since the body is sent as {usual}")
        return ""

    def _fields_of(self, media: Any) -> BodyFields:
        """Return the fields of the schema that one media type has."""
        node = self._resolver.mapping(media).get("schema")
        return body_fields(node, self._resolver, self._subtypes)

    def _fields(self, node: Any, media: Mapping[str, Any], body: _BodyInputs) -> _BodyInputs:
        """Return the body with one input for each of its fields."""
        fields, required, variants = body_fields(node, self._resolver, self._subtypes)
        encodings = as_mapping(media.get("encoding"))
        inputs = []
        for name, schema in fields.items():
            encoding = as_mapping(encodings.get(name))
            argument = self._argument(name, "body", encoding, schema)
            if not encoding.keys().isdisjoint(("style", "explode", "allowReserved")):
                argument = replace(argument, style=argument.style or "form", content_type="")
            inputs.append(_Input(argument, schema, name in required))
        extra = (as_mapping(each.get("additionalProperties")) for each in variants if is_open(each))
        return replace(body, inputs=tuple(inputs), extra_fields=next(extra, None))


def _annotated(schema: Any, owner: Schema) -> Any:
    """Put what a parameter or body says about its value on its schema."""
    keys = ("description", "deprecated", "example", "x-nullable")
    own = {key: owner[key] for key in keys if owner.get(key)}
    return {**own, "allOf": [schema]} if own else schema


def _named(inputs: list[_Input]) -> list[_Input]:
    """Make argument names unique, by prefixing a repeated name with its location."""
    seen: set[str] = set()
    choices = []
    for argument in (found.argument for found in inputs):
        name = argument.name
        if name not in seen and _SAFE_PROPERTY.fullmatch(name):
            choices.append([name])
        else:
            prefix = argument.location.replace("whole_body", "request")
            plain = "" if name in seen else safe_choices(name)[1]
            choices.append(["", plain, *safe_choices(f"{prefix}_{name}", prefix)])
        seen.add(name)
    return [
        found
        if name == found.argument.name
        else replace(
            found, argument=replace(found.argument, name=name, wire_name=found.argument.name)
        )
        for found, name in zip(inputs, distinct_names(choices), strict=True)
    ]
