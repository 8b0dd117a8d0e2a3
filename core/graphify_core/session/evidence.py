"""A selection's rows as a framework's documents or nodes hold them."""

from graphify_core.model.result import Json
from graphify_core.model.tool import Tool
from graphify_core.session.selection import Selection


def tool_text(tool: Tool) -> str:
    """Return a tool's name and description, for a reader or a reranker."""
    function = tool.to_function()
    return f"{function['name']}: {function['description']}".removesuffix(": ")


def offered_rows(selection: Selection) -> list[tuple[str, Json]]:
    """Return each row's text and its evidence, which like a record holds nothing of the request."""
    result = selection.result
    verdict = result.verdict
    return [
        (
            tool_text(row.tool),
            {
                **row.to_dict(),
                "safe_name": row.tool.safe_name,
                "rank": place,
                "selected": row.tool.name == verdict.selected_target,
                "ambiguous": verdict.ambiguous,
                "notes": list(result.notes),
            },
        )
        for place, row in enumerate(result.hits, 1)
    ]
