"""The tools that a session adds of its own, and its replies, in LangChain's forms."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import ToolMessage

from graphify_core.session.messages import FOUND
from graphify_core.session.meta_tools import search_reply
from graphify_core.session.selection import Selection


def found_artifact(names: Iterable[str]) -> dict[str, Any]:
    """Return the artifact from which a session reads the tools that a reply told the model of."""
    return {FOUND: list(names)}


def search_result(selection: Selection) -> tuple[str, dict[str, Any]]:
    """Return the text and artifact of a search's reply. The schemas come with the next request."""
    return search_reply(selection.tools), found_artifact(selection.bound)


def is_unknown_tool_reply(reply: object) -> bool:
    """Recognise LangGraph's own answer to an unknown name, which lists every registered tool."""
    is_error = isinstance(reply, ToolMessage) and reply.status == "error"
    return is_error and "is not a valid tool" in str(getattr(reply, "content", ""))
