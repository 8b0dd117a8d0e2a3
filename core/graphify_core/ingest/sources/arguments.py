"""The parameters and body of an OpenAPI operation, as one flat list of arguments."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from graphify_core.ingest.sources.keywords import types_of
from graphify_core.ingest.sources.names import distinct_names, safe_choices
from graphify_core.ingest.sources.references import Resolver, Schema
from graphify_core.ingest.sources.schemas import FOR_OPERATIONS, Inliner, is_read_only, required_of
from graphify_core.ingest.sources.values import as_flag, as_list, as_mapping, as_name, as_names
from graphify_core.model.operation import (
    FORM,
    MULTIPART,
    PLACEHOLDER,
    Argument,
    Location,
    Operation,
    bare_type,
    is_client_header,
)

_DEFAULT_STYLES = {"path": "simple", "header": "simple"}
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_LOCATIONS = ("path", "query", "querystring", "header", "cookie", "body", "formdata")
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


def preferred_type(media_types: Any) -> str:
    """Choose the media type that is easiest to write from a model's JSON."""

    def rank(media_type: str) -> int:
        bare = bare_type(media_type)
        tests = (bare == "application/json", "json" in bare, bare == FORM, bare == MULTIPART)
        in_order = (*tests, "*" in bare)
        return in_order.index(True) if any(in_order) else len(in_order)

    return min(as_names(list(media_types)), key=rank, default="")


class ArgumentReader:
    """Reads the arguments of the operations in one description."""

    def __init__(self, spec: Mapping[str, Any], resolver: Resolver) -> None:
        self._spec = spec
        self._resolver = resolver
        self._inliner = Inliner(resolver, FOR_OPERATIONS)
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
        return parameters, Operation(
            method=method,
            path=path,
            arguments=tuple(found.argument for found in inputs),
            content_type=body.content_type,
            body_required=body.required,
        )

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
        return _Input(argument, _described(schema, parameter), as_flag(parameter.get("required")))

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
                content = {preferred_type(consumes) or "application/json": parameter}
                return self._body({**parameter, "content": content})
        return _BodyInputs()

    def _body(self, body: Schema) -> _BodyInputs:
        media_type, media = self._media(body)
        if not media_type:
            if "schema" in body:
                self._note("the request body's schema is not under a media type; left out")
            return _BodyInputs()
        node, required = media.get("schema"), as_flag(body.get("required"))
        schema = self._resolver.merged(node)
        if "*" in media_type:
            media_type = "application/octet-stream" if self._is_file(node) else "application/json"
        has_fields = "json" in media_type.lower() or bare_type(media_type) in (FORM, MULTIPART)
        if has_fields and as_mapping(schema.get("properties")) and "object" in types_of(schema):
            return _BodyInputs(tuple(self._fields(node, media)), media_type, required)
        if schema.get("additionalProperties") is False and not schema.get("properties"):
            return _BodyInputs((), media_type, required) if required else _BodyInputs()
        whole = _described(node if has_fields or node else {"type": "string"}, body)
        argument = self._argument("body", "whole_body", {}, node)
        return _BodyInputs((_Input(argument, whole, required),), media_type, required)

    def _fields(self, node: Any, media: Mapping[str, Any]) -> Iterator[_Input]:
        properties = self._resolver.merged(node, alternatives=True)["properties"]
        required = set(required_of(self._resolver.merged(node), properties))
        encodings = as_mapping(media.get("encoding"))
        self._resolver.report.spend(len(properties))
        for name, schema in properties.items():
            if name != "" and not is_read_only(self._resolver, schema):
                encoding = as_mapping(encodings.get(name))
                argument = self._argument(str(name), "body", encoding, schema)
                if not encoding.keys().isdisjoint(("style", "explode", "allowReserved")):
                    argument = replace(argument, style=argument.style or "form", content_type="")
                yield _Input(argument, schema, name in required)


def _described(schema: Any, owner: Schema) -> Any:
    """Put the description of a parameter or body on its schema."""
    own = {key: owner[key] for key in ("description", "deprecated") if owner.get(key)}
    return {**own, "allOf": [schema]} if own and schema is not owner else schema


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
