"""Checking a request against the original description, with openapi-core.

Nothing of the product reads the description here. openapi-core needs help in two places:

- It does not read Swagger 2, so each such operation is rewritten as OpenAPI 3.0.
- It reads only one level of `deepObject`, which is all that the specification defines. So fields
  such as `a[b][0]` are decoded here, and it validates them as JSON.
"""

import json
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import httpx
import yaml
from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V31RequestValidator
from openapi_core.testing import MockRequest

_FORM = "application/x-www-form-urlencoded"
_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited"}
_NOT_SCHEMA = ("name", "in", "required", "collectionFormat", "allowEmptyValue")
_LOADERS = {
    "application/merge-patch+json": lambda body, **_: json.loads(body),
    "application/json-patch+json": lambda body, **_: json.loads(body),
    "application/json; charset=utf-8": lambda body, **_: json.loads(body),
    "application/x-tar": lambda body, **_: body,
}


class _Loader(yaml.CSafeLoader):
    """Leaves dates, `on` and `NO` as text, as YAML 1.2 does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)
_Loader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


class RequestValidator:
    """Validates requests against one description.

    Attributes:
        base_url: The description's first server, or a stand-in if it names no host.
        servers: The URLs that operations have of their own.
    """

    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="utf-8")
        data = json.loads(text) if path.suffix == ".json" else yaml.load(text, _Loader)
        # Keys become text, and Swagger 2's extension becomes OpenAPI 3.0's keyword.
        self._spec = json.loads(json.dumps(data).replace('"x-nullable":', '"nullable":'))
        stated = self._spec.get("servers") or [{"url": self._spec.get("basePath", "")}]
        self.base_url = str(httpx.URL("https://api.test").join(_url(stated[0]))).rstrip("/")
        operations = [each for item in self._spec["paths"].values() for each in item.values()]
        own = [each.get("servers") for each in operations if isinstance(each, dict)]
        self.servers = sorted({_url(servers[0]) for servers in own if servers})

    def problems(self, method: str, path: str, request: httpx.Request) -> list[Exception]:
        """Return what is wrong with a request for one operation. Credentials are not checked."""
        operation = self._operation(method.lower(), path)
        query = parse_qsl(request.url.query.decode(), keep_blank_values=True)
        for parameter in operation["parameters"]:
            if parameter.get("style") == "deepObject":
                query = self._as_json_parameter(parameter, query)
        body, media_type = request.read(), request.headers.get("Content-Type", "")
        form = operation.get("requestBody", {}).get("content", {}).get(media_type, {})
        if any(each.get("style") == "deepObject" for each in form.get("encoding", {}).values()):
            body = self._as_json_body(operation, request)
            media_type = "application/json"
        spec = {key: value for key, value in self._spec.items() if key != "security"}
        spec["paths"] = {path.partition("#")[0]: {method.lower(): operation}}
        is_31 = self._spec.get("openapi", "").startswith("3.1")
        validator = (V31RequestValidator if is_31 else V30RequestValidator)(
            SchemaPath.from_dict(spec, handlers={}), extra_media_type_deserializers=_LOADERS
        )
        received = MockRequest(
            f"{request.url.scheme}://{request.url.host}",
            request.method,
            request.url.path,
            args=query,
            headers=dict(request.headers),
            data=body,
            content_type=media_type,
        )
        with warnings.catch_warnings(action="ignore"):
            return list(validator.iter_errors(received))

    def _operation(self, method: str, path: str) -> dict[str, Any]:
        item = self._spec["paths"][path]
        stated = item[method]
        listed = [*item.get("parameters", ()), *stated.get("parameters", ())]
        parameters = {(p["in"], p["name"]): dict(p) for p in map(self._followed, listed)}
        servers = stated.get("servers") or item.get("servers") or [{"url": self.base_url}]
        operation = {
            "parameters": list(parameters.values()),
            "servers": [{"url": _url(servers[0]).rstrip("/")}],
        }
        if "requestBody" in stated:
            operation["requestBody"] = self._followed(stated["requestBody"])
        if "swagger" in self._spec:
            consumes = stated.get("consumes") or self._spec.get("consumes") or ["application/json"]
            operation |= _from_swagger(operation["parameters"], consumes)
        return operation

    def _followed(self, node: Any) -> Any:
        while "$ref" in node:
            steps, node = node["$ref"].split("/")[1:], self._spec
            for step in steps:
                node = node[step.replace("~1", "/")]
        return node

    def _as_json_parameter(self, parameter: dict[str, Any], query: list[Any]) -> list[Any]:
        name, schema = parameter["name"], parameter.pop("schema")
        parameter["content"] = {"application/json": {"schema": schema}}
        own = [pair for pair in query if pair[0].partition("[")[0] == name]
        value = [(name, json.dumps(self._typed(_nested(own)[name], [schema])))] if own else []
        return [pair for pair in query if pair not in own] + value

    def _as_json_body(self, operation: dict[str, Any], request: httpx.Request) -> bytes:
        schema = operation["requestBody"]["content"][_FORM]["schema"]
        content = {"application/json": {"schema": schema}}
        operation["requestBody"] = {**operation["requestBody"], "content": content}
        fields = _nested(parse_qsl(request.content.decode(), keep_blank_values=True))
        return json.dumps(self._typed(fields, [schema])).encode() if fields else b""

    def _typed(self, value: Any, schemas: list[Any]) -> Any:
        """Give decoded form fields the types of their schemas, as a server would."""
        options = [self._followed(each) for each in schemas if isinstance(each, Mapping)]
        for option in options:
            options += map(self._followed, option.get("anyOf", ()))
        kinds = {option.get("type") for option in options}
        if isinstance(value, str):
            is_literal = re.fullmatch(r"-?\d+(\.\d+)?|true|false", value)
            return (
                json.loads(value)
                if is_literal and kinds & {"integer", "number", "boolean"}
                else value
            )
        if "array" in kinds and list(value) == list(map(str, range(len(value)))):
            return [self._typed(each, [o.get("items") for o in options]) for each in value.values()]
        return {
            key: self._typed(
                each,
                [o.get("properties", {}).get(key, o.get("additionalProperties")) for o in options],
            )
            for key, each in value.items()
        }


def _url(server: Mapping[str, Any]) -> str:
    variables = server.get("variables", {})
    return re.sub(r"\{(.+?)\}", lambda found: variables[found[1]]["default"], server["url"])


def _nested(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in pairs:
        *steps, last = key.replace("]", "").split("[")
        node = root
        for step in steps:
            node = node.setdefault(step, {})
        node[last] = value
    return root


def _from_swagger(parameters: list[dict[str, Any]], consumes: list[str]) -> dict[str, Any]:
    """Return the parameters and body of a Swagger 2 operation as OpenAPI 3.0 has them."""
    converted: dict[str, Any] = {"parameters": []}
    form: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
    for parameter in parameters:
        schema = {key: value for key, value in parameter.items() if key not in _NOT_SCHEMA}
        required = parameter.get("required", False)
        if parameter["in"] == "body":
            # openapi-core would not parse a body that it matches to a wildcard.
            names = ["application/json" if name == "*/*" else name for name in consumes]
            content = {name: {"schema": parameter["schema"]} for name in names}
            converted["requestBody"] = {"required": required, "content": content}
        elif parameter["in"] == "formData":
            is_file = schema["type"] == "file"
            form["properties"][parameter["name"]] = (
                {"type": "string", "format": "binary"} if is_file else schema
            )
            form["required"] += [parameter["name"]] if required else []
            converted["requestBody"] = {"content": {name: {"schema": form} for name in consumes}}
        else:
            own = {"name": parameter["name"], "in": parameter["in"], "required": required}
            if schema.get("type") == "array" and parameter["in"] == "query":
                collection = parameter.get("collectionFormat")
                own |= {"style": _STYLES.get(collection, "form"), "explode": collection == "multi"}
            converted["parameters"].append({**own, "schema": schema})
    return converted
