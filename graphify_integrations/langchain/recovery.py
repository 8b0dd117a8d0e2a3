"""What a model is told when it searches for a tool, or calls one that it cannot have."""

from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from rapidfuzz import fuzz, process, utils

from graphify_core.session.allow import Allowed
from graphify_core.session.evidence import tool_text
from graphify_core.session.selection import Selection, choose
from graphify_core.session.snapshot import Snapshot
from graphify_integrations.langchain.messages import FOUND

SEARCH_DESCRIPTION = (
    "Find more tools. Only a few of the available tools are shown to you, so search before you "
    "say that something cannot be done. Name the action and the thing, such as 'cancel order'. "
    "The tools that it finds can be called straight afterwards."
)

_LONGEST_LINE = 240
_LONGEST_NAME = 80
_NEAREST = 3
_MISSPELLING = 80  # how alike, in percent, a name and its misspelling are


def search_reply(selection: Selection) -> tuple[str, dict[str, Any]]:
    """Return the text and artifact of a search's reply. The schemas come with the binding."""
    rows = selection.ranking.hits
    lines = [f"- {' '.join(tool_text(row.tool).split())[:_LONGEST_LINE]}" for row in rows]
    heading = "You can now call these tools:" if rows else "No tool matches. Try other words."
    return "\n".join([heading, *lines]), {FOUND: list(selection.bound)}


def unavailable(name: str) -> str:
    """Say that a tool is unknown or denied, without saying which."""
    return f"No tool named {name!r} is available."


def refusal(
    call: ToolCall, snapshot: Snapshot[Any], allow: Allowed, search_name: str | None
) -> ToolMessage:
    """Answer a call to a tool that is unknown or denied, without saying which."""
    name = call["name"][:_LONGEST_NAME]
    alike = process.extract(
        name,
        list(snapshot.tools),
        scorer=fuzz.ratio,
        processor=utils.default_process,
        score_cutoff=_MISSPELLING,
        limit=None,
    )
    spelled = (each for each, *_ in alike if allow(snapshot.tools[each]))
    ranked = choose(snapshot, name, _NEAREST, allow=allow).bound
    nearest = list(dict.fromkeys(filter(None, (next(spelled, None), *ranked))))[:_NEAREST]
    sentences = [unavailable(name)]
    if nearest:
        sentences.append(f"The nearest are: {', '.join(nearest)}.")
    if search_name:
        sentences.append(f"Use {search_name} to find others.")
    return ToolMessage(
        " ".join(sentences),
        name=call["name"],
        tool_call_id=call["id"] or "",
        status="error",
        artifact={FOUND: nearest},
    )


def is_unknown_tool_reply(reply: object) -> bool:
    """Recognise LangGraph's own answer to an unknown name, which lists every registered tool."""
    is_error = isinstance(reply, ToolMessage) and reply.status == "error"
    return is_error and "is not a valid tool" in str(getattr(reply, "content", ""))
