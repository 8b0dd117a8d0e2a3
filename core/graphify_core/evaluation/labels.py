"""A labelled request, and checking its labels against a catalog."""

from collections.abc import Container, Mapping, Sequence, Set
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from graphify_core.evaluation.examples import Example, called_in, folded
from graphify_core.model.base import Model
from graphify_core.model.errors import ArgumentError, SourceError, did_you_mean, first_problem
from graphify_core.model.limits import MAX_REQUEST_CHARS, shorten
from graphify_core.model.tool import Tool
from graphify_core.session.messages import read_message

_UNKNOWN_SHOWN = 10


class LabelledRequest(Model):
    """A request with the tools that should be offered for it.

    Attributes:
        query: The request.
        relevant: The tools' names; empty when no tool fits. It defaults to `target` alone.
        id: Your own label for the request.
        target: The tool that finally answers.
        kind: The group that the request is reported in, in lower case.
        context: The user's earlier requests, oldest first.
        history: The tools already called, oldest first.
    """

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    query: str = Field(min_length=1, max_length=MAX_REQUEST_CHARS)
    relevant: tuple[str, ...]
    id: str = ""
    target: str = ""
    kind: str = ""
    context: tuple[str, ...] = ()
    history: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _target_is_relevant(cls, row: Any) -> Any:
        if isinstance(row, Mapping) and "target" in row and not row.get("relevant"):
            return {**row, "relevant": row["target"]}
        return row

    @field_validator("relevant", "context", "history", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return (value,) if value else ()
        return value

    @field_validator("id", "target", "kind", mode="before")
    @classmethod
    def _null_is_empty(cls, value: Any) -> Any:
        return "" if value is None else value

    @field_validator("kind")
    @classmethod
    def _in_any_case(cls, kind: str) -> str:
        return kind.lower()


# Each request with the place where it was given, such as `requests.csv, line 4`.
Placed = list[tuple[str, LabelledRequest]]


def labelled_request(
    row: object, place: str, tools: Container[str] | None = None
) -> LabelledRequest:
    """Check one row or LangSmith example. Keys are read in any case, and unknown ones ignored.

    Args:
        row: The row.
        place: Where it was given, for an error.
        tools: The catalog's names. Other tools that an example's messages call are no history.

    Raises:
        SourceError: It is not a labelled request.
    """
    if isinstance(row, LabelledRequest):
        return row
    fields = folded(row)
    try:
        if "query" not in fields and (example := Example.read(row)):
            fields = _example_fields(example, tools)
        elif not isinstance(row, Mapping):
            raise ArgumentError("expected an object with query and relevant.")
        return LabelledRequest.model_validate(
            {key: fields[key] for key in LabelledRequest.model_fields if key in fields}
        )
    except ArgumentError as error:
        raise SourceError(f"{place}: {error}") from None
    except ValidationError as error:
        raise SourceError(
            f"{place}: {first_problem(error)}. A request needs a query, and under relevant "
            "the names of its tools, which may be none."
        ) from None


def _example_fields(example: Example, tools: Container[str] | None) -> dict[str, Any]:
    """Take the user's last message as the query, and what came before as context and history."""
    given = [message for item in example.conversation()[0] for message in read_message(item)]
    texts = [shorten(each.text) for each in given if each.role == "user" and each.text.strip()]
    if not texts:
        raise example.no_request()
    history = [name for name in called_in(given) if tools is None or name in tools]
    return {
        "query": texts[-1],
        "relevant": example.reference_tools(),
        "id": example.id,
        "kind": example.kind,
        "context": texts[:-1],
        "history": history,
    }


def resolve_names(
    placed: Placed, tools: Mapping[str, Tool], hidden: Set[str]
) -> list[LabelledRequest]:
    """Return the requests with each label replaced by its tool's name. A label may be a safe name.

    Raises:
        SourceError: A label names no tool.
    """
    names = {tool.safe_name: name for name, tool in tools.items()} | {n: n for n in tools}
    unknown = [
        (place, name)
        for place, request in placed
        for name in dict.fromkeys((*request.relevant, request.target, *request.history))
        if name and name not in names
    ]
    if unknown:
        raise SourceError(_unknown_message(unknown, list(tools), hidden))

    def resolved(labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[label] for label in labels if label)

    return [
        request.model_copy(
            update={
                "relevant": tuple(dict.fromkeys(resolved(request.relevant))),
                "target": request.target and names[request.target],
                "history": resolved(request.history),
            }
        )
        for _, request in placed
    ]


def _unknown_message(
    unknown: Sequence[tuple[str, str]], names: Sequence[str], hidden: Set[str]
) -> str:
    lines = [
        f"{place}: {name!r} is hidden by an overlay. Unhide it, or change the label."
        if name in hidden
        else f"{place}: {name!r} is not a tool of this catalog.{did_you_mean(name, names)}"
        for place, name in unknown[:_UNKNOWN_SHOWN]
    ]
    if rest := len(unknown) - len(lines):
        lines.append(f"And {rest:,} more. Are these requests for another catalog?")
    return "\n".join(lines)
