"""The one typed `Tool` that every source becomes."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from graphify_core.model.base import Model
from graphify_core.model.operation import Operation

Action = Literal["search", "read", "create", "update", "delete", "action", "unknown"]
Shape = Literal["single", "list", "count", "mutation", "unknown"]

# The lists of a tool's metadata that a model may add to.
GENERATED_KEYS = ("keywords", "examples")

BYTES_PER_TOKEN = 4
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


@dataclass(frozen=True, slots=True)
class ContractField:
    """A value that a tool takes or returns.

    Attributes:
        field_name: The name in the tool's schema.
        field_type: Its JSON Schema type, when known.
        required: Whether a call needs it.
        entity: The kind of thing that it identifies, such as `order` for `orderId`.
    """

    field_name: str
    field_type: str = ""
    required: bool = False
    entity: str = ""


class ApiContract(Model):
    """The fields that a tool takes and returns."""

    consumes: tuple[ContractField, ...] = ()
    produces: tuple[ContractField, ...] = ()


class AiMetadata(Model):
    """What a tool does, to what, and how much comes back. `None` means "derive it"."""

    canonical_action: Action | None = None
    primary_resource: str | None = None
    result_shape: Shape | None = None


class ToolMetadata(Model):
    """What the ranker knows of a tool beyond its text.

    What the user states is kept; a graph derives whatever is left as `None`.

    Attributes:
        ai_metadata: Action, resource and result shape.
        module: The area of the catalog: a tag, group, server or path prefix.
        api_contract: The fields that the tool takes and returns.
        aliases: Other names for the tool, indexed like its own.
        keywords: Words and phrases that people use for what the tool does.
        examples: Requests that the tool answers, indexed like its summary.
        generated: Those of the keywords and examples that a model wrote.
        openapi: The HTTP operation, for a tool from an OpenAPI description.
    """

    ai_metadata: AiMetadata = AiMetadata()
    module: str | None = None
    api_contract: ApiContract | None = None
    aliases: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()
    openapi: Operation | None = None


class Tool(Model):
    """One thing that a model can call.

    Attributes:
        name: The source's own name, such as the operationId; unique within a graph.
        safe_name: The name to give a provider: at most 64 of letters, digits, `_` and `-`.
        summary: One line, when the source has one apart from the description.
        description: The text that tells a model what the tool does.
        parameters: A finite JSON Schema of the arguments.
        output_schema: An outline of the result, from which a graph derives `api_contract` and
            `result_shape`.
        tags: The groups that the source puts the tool in.
        annotations: MCP annotations under their camelCase names, with `server` and `category`.
        depends_on: Names of the tools that must run first.
        deprecated: Whether the source marks the tool as deprecated.
        metadata: What is stated about the tool. In a tool that a graph returns, whatever was
            not stated is filled in.
        derived: In a tool that a graph returns, the part of `metadata` that the graph filled in.
            Those values are derived again if the tool is given to another graph.
    """

    name: str = Field(min_length=1)
    safe_name: str = ""
    summary: str = ""
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    output_schema: dict[str, Any] | None = None
    tags: tuple[str, ...] = ()
    annotations: dict[str, str | bool] = Field(default_factory=dict)
    depends_on: tuple[str, ...] = ()
    deprecated: bool = False
    metadata: ToolMetadata = ToolMetadata()
    derived: ToolMetadata | None = Field(default=None, repr=False)

    @property
    def action(self) -> Action:
        """The canonical action."""
        return self.metadata.ai_metadata.canonical_action or "unknown"

    @property
    def resource(self) -> str:
        """The primary resource; empty when there is none."""
        return self.metadata.ai_metadata.primary_resource or ""

    @property
    def shape(self) -> Shape:
        """The result shape."""
        return self.metadata.ai_metadata.result_shape or "unknown"

    @property
    def server(self) -> str:
        """The server that offers the tool; empty when there is none."""
        return str(self.annotations.get("server", ""))

    @property
    def contract(self) -> ApiContract:
        """The fields that the tool takes and returns."""
        return self.metadata.api_contract or ApiContract()

    def to_function(self) -> dict[str, Any]:
        """Return the name, description and parameters that a model is given."""
        lines = ["Deprecated."] if self.deprecated else []
        if not self.description.startswith(self.summary.rstrip(".")):
            lines.append(self.summary)
        lines.append(self.description)
        return {
            "name": self.safe_name or self.name,
            "description": "\n".join(filter(None, lines)),
            "parameters": self.parameters,
        }


def schema_tokens(tool: Tool) -> int:
    """Estimate the tokens of the name, description and schema that a model is given."""
    size = len(_compact_json(tool.to_function()).encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)
