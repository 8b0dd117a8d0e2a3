"""Each provider's rules on a tool's schema. Every function yields the rules that are broken."""

import re

from langchain_google_genai._function_utils import convert_to_genai_function_declarations

STRICT_KEYWORDS = {
    *("type", "description", "enum", "anyOf", "properties", "required", "additionalProperties"),
    *("items", "minItems", "maxItems", "pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
STRICT_FORMATS = "date-time time date duration email hostname ipv4 ipv6 uuid".split()  # noqa: SIM905


def nodes(schema, level=1):
    yield schema, level
    for branch in schema.get("anyOf", ()):
        yield from nodes(branch, level)
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from nodes(child, level + 1)


def broken(rules):
    return [rule for rule, holds in rules.items() if not holds]


def anthropic(function):
    schema = function["parameters"]
    yield from broken(
        {
            "name": re.fullmatch(r"[\w-]{1,64}", function["name"]),
            "description": len(function["description"]) <= 1024,
            "an object at the top": schema["type"] == "object",
            "no union at the top": not schema.keys() & {"anyOf", "oneOf", "allOf"},
            "property keys": all(re.fullmatch(r"[\w.-]{1,64}", k) for k in schema["properties"]),
        }
    )
    for node, _ in nodes(schema):
        has_items = node.get("type") != "array" or "items" in node
        yield from broken({"no $ref": "$ref" not in node, "array items": has_items})


def openai_strict(function):
    found = list(nodes(function["parameters"]))
    yield from broken(
        {
            "1,000 enum values": sum(len(node.get("enum", ())) for node, _ in found) <= 1000,
            "5,000 properties": sum(len(node.get("properties", ())) for node, _ in found) <= 5000,
            "10 levels": max(level for _, level in found) <= 10,
        }
    )
    for node, _ in found:
        is_object = node.get("type") == "object"
        yield from broken(
            {
                "keywords": node.keys() <= STRICT_KEYWORDS,
                "typed": ("type" in node) != ("anyOf" in node),
                "format": node.get("format", "date") in STRICT_FORMATS,
                "items": node.get("type") != "array" or node.get("items"),
                "closed": not is_object or node["additionalProperties"] is False,
                "all required": not is_object or node["required"] == list(node["properties"]),
            }
        )


def gemini(function):
    for node, _ in nodes(function["parameters"]):
        yield from broken(
            {
                "no type list": not isinstance(node.get("type"), list),
                "enums of text": all(e and isinstance(e, str) for e in node.get("enum", ())),
                "required is listed": set(node.get("required", ()))
                <= set(node.get("properties", ())),
            }
        )
    (tool,) = convert_to_genai_function_declarations([{"type": "function", "function": function}])
    if function["parameters"]["properties"]:
        yield from lost_types(function["parameters"], tool.function_declarations[0].parameters)


def lost_types(schema, converted, path=""):
    branches = [each for each in schema.get("anyOf", ()) if each["type"] != "null"]
    if branches:
        kept = converted.any_of or [converted]
        if len(kept) != len(branches):
            yield f"{path} lost a branch"
        for pair in zip(branches, kept, strict=False):
            yield from lost_types(*pair, path)
    elif "type" in schema:
        if (converted.type.value.lower(), converted.enum) != (schema["type"], schema.get("enum")):
            yield f"{path} became {converted.type}"
            return
        for name, field in schema.get("properties", {}).items():
            yield from lost_types(field, converted.properties[name], f"{path}.{name}")
        if "items" in schema:
            yield from lost_types(schema["items"], converted.items, f"{path}[]")
