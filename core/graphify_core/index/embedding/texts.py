"""The texts that are embedded."""

from itertools import islice

from graphify_core.analysis.languages import is_translated
from graphify_core.analysis.request import ParsedQuery
from graphify_core.analysis.tokenizer import words
from graphify_core.model.limits import shorten
from graphify_core.model.tool import Tool

_LONGEST_PART = 300
_MOST_ARGUMENTS = 10
_MOST_EXAMPLES = 30
_LONGEST_REQUEST = 1000


def tool_text(tool: Tool) -> str:
    """Return a tool's names, what is said of it, and the names of its first arguments."""
    properties = tool.parameters.get("properties")
    arguments = islice(properties, _MOST_ARGUMENTS) if isinstance(properties, dict) else ()
    parts = (
        _spaced(tool.name),
        ", ".join(tool.metadata.aliases),
        tool.summary,
        tool.description,
        ", ".join(map(_spaced, arguments)),
    )
    trimmed = (part[:_LONGEST_PART].strip().rstrip(".") for part in parts)
    return _encodable(". ".join(dict.fromkeys(filter(None, trimmed))) or tool.name)


def example_texts(tool: Tool) -> list[str]:
    """Return a tool's keywords as one text, and each of its examples."""
    texts = (", ".join(tool.metadata.keywords), *tool.metadata.examples[:_MOST_EXAMPLES])
    return [_encodable(text[:_LONGEST_PART]) for text in texts if text.strip()]


def request_text(request: ParsedQuery) -> str:
    """Return a request, then the words that it gained: from earlier turns, and by translation."""
    said = set(words(request.instruction))
    gained = (
        word.text or word.synonyms[0]
        for word in request.words
        if word.text not in said and not is_translated(word.text) and (word.text or word.synonyms)
    )
    text = " ".join([request.instruction, *dict.fromkeys(gained)])
    return _encodable(shorten(text, _LONGEST_REQUEST).strip())


def _spaced(name: object) -> str:
    return " ".join(words(str(name)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
