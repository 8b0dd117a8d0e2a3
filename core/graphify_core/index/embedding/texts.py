"""The texts that are embedded."""

from itertools import islice

from graphify_core.analysis.request import ParsedQuery
from graphify_core.analysis.tokenizer import is_korean, words
from graphify_core.model.limits import shorten
from graphify_core.model.tool import Tool

_LONGEST_PART = 300
_MOST_ARGUMENTS = 10
_LONGEST_REQUEST = 1000

# Remarks that ask for no tool. How near they come to a catalog is how near chance comes.
SMALL_TALK = (
    "hello there, how are you doing today?",
    "thanks a lot, that was very kind of you",
    "my grandmother used to grow tomatoes on the balcony",
    "why do cats purr when they are asleep?",
    "the second act of the opera dragged on a bit",
    "I can never remember how to tie a bowline",
    "is it rude to leave a wedding early?",
    "what a lovely shade of green that is",
    "who would win, a bear or a walrus?",
    "the kettle has started making an odd noise",
    "explain what Plato meant by the cave",
    "sorry, I was thinking about something else",
    "my knees ache after climbing all those stairs",
    "could you hum the tune for me?",
    "they say the old lighthouse is haunted",
    "how long should bread dough be left to rise?",
    "I wonder whether fish ever get thirsty",
    "we argued about it all through dinner",
    "help me think of a rhyme for orange",
    "the glaciers carved this valley long ago",
    "hmm, I am not sure what I want yet",
    "teach me to juggle three balls",
    "qwerty uiop lorem ipsum dolor",
    "good night and see you around",
)


def tool_text(tool: Tool) -> str:
    """Return a tool's names, what is said of it, and the names of its first arguments."""
    properties = tool.parameters.get("properties")
    arguments = islice(properties, _MOST_ARGUMENTS) if isinstance(properties, dict) else ()
    parts = (
        _spaced(tool.name),
        ", ".join(tool.metadata.aliases),
        tool.summary,
        ". ".join(tool.metadata.examples),
        tool.description,
        ", ".join(map(_spaced, arguments)),
    )
    trimmed = (part[:_LONGEST_PART].strip().rstrip(".") for part in parts)
    return _encodable(". ".join(dict.fromkeys(filter(None, trimmed))) or tool.name)


def request_text(request: ParsedQuery) -> str:
    """Return a request, then the words that it gained: from earlier turns, and for Korean."""
    said = set(words(request.text))
    gained = (
        word.text or word.meaning[0]
        for word in request.words
        if word.text not in said and not is_korean(word.text) and (word.text or word.meaning)
    )
    text = " ".join([request.text, *dict.fromkeys(gained)])
    return _encodable(shorten(text, _LONGEST_REQUEST).strip())


def _spaced(name: object) -> str:
    return " ".join(words(str(name)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
