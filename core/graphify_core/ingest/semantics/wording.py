"""The parts of a tool's name, path and text that the derivations read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import singular, words
from graphify_core.analysis.vocabulary import load_vocabulary
from graphify_core.model.tool import Tool

# The space comes before the look-behinds so that the search can skip over words.
_SENTENCE_END = re.compile(r"\s(?:(?<=[^.]{3}[.!?\u3002]\s)|(?<=\n)(?:\s*\n|[A-Z#*-]))")
_VERSION = re.compile(r"v?\d[\w.]*|apis?|rest")
FORMAT_SUFFIX = re.compile(r"\.(?:json|xml|\{\w+\})$")  # as in `/calls/{sid}.json`
_PARAMETER = re.compile(r"\{([^{}]*)\}")
_LONGEST_SENTENCE = 300
_LONGEST_HEADLINE = 12  # in words
_LONGEST_NAME = 24  # in words; each word of a path is compared with them all
_METHOD_WORDS = ("post", "put", "patch")


class PathSegment(NamedTuple):
    """One segment of a path: its fixed words, and the parameter in it, if any."""

    words: tuple[str, ...]
    parameter: str = ""


class Wording(NamedTuple):
    """A tool's words.

    Attributes:
        name: The words of its name.
        headline: The first words of its summary, or else of its first sentence.
        method: Its HTTP method, if it has one.
        path: The segments of its path, without the version prefix.
        verb: The verb that says what it does; empty when there is none.
        gloss: For a tool with no English verb, the English translation of the end of its name, or
            else of its headline.
    """

    name: tuple[str, ...]
    headline: tuple[str, ...]
    method: str
    path: tuple[PathSegment, ...]
    verb: str
    gloss: tuple[str, ...] = ()


def read_wording(tool: Tool) -> Wording:
    """Split a tool's name, headline and path, and find its verb."""
    operation = tool.metadata.openapi
    name = tuple(words(_name_at_server(tool)))
    line = words(headline(tool))
    lead = tuple(line[:_LONGEST_HEADLINE])
    method = operation.method if operation else ""
    path = _path_segments(operation.path, name[:_LONGEST_NAME]) if operation else ()
    verb = _verb(name, lead, method, path)
    gloss = () if verb else _gloss(name) or _gloss(line)
    if gloss and gloss[-1] in grammar.VERBS and gloss[-1] not in grammar.NOMINAL_VERBS:
        verb = gloss[-1]
    return Wording(name, lead, method, path, verb, gloss)


def _name_at_server(tool: Tool) -> str:
    """Return a name without the server's prefix, which is neither its verb nor its resource."""
    own = tool.annotations.get("originalName") if "server" in tool.annotations else None
    return own if isinstance(own, str) and tool.name.endswith(f"_{own}") else tool.name


def _gloss(phrase: Sequence[str]) -> tuple[str, ...]:
    """Translate the last two content words, which are the verb and its object if verbs go last."""
    if "".join(phrase).isascii():
        return ()
    ending = [word for word in phrase if word not in grammar.STOP_WORDS][-2:]
    language_of = load_vocabulary().language_of
    return tuple(english for word in ending for english in language_of(word).translate(word))


def first_sentence(text: str) -> str:
    """Return the opening sentence of a description."""
    end = _SENTENCE_END.search(text, 0, _LONGEST_SENTENCE)
    return text[: end.start() if end else _LONGEST_SENTENCE]


def headline(tool: Tool) -> str:
    """Return the one line that best says what a tool does."""
    if tool.summary and tool.summary != tool.name:
        return tool.summary
    return first_sentence(tool.description)


def _path_segments(path: str, name: tuple[str, ...]) -> tuple[PathSegment, ...]:
    """Split a path template, leaving out segments such as `api` and `v2`."""
    segments = []
    for text in FORMAT_SUFFIX.sub("", path).replace("#", "/").split("/"):
        if not text or _VERSION.fullmatch(text):
            continue
        match = _PARAMETER.search(text)
        parameter = match[1] if match else ""
        fixed = words(_PARAMETER.sub(" ", text) if match else text)
        if fixed or parameter:
            parts = [part for word in fixed for part in _split_like_name(word, name)]
            segments.append(PathSegment(tuple(parts), parameter))
    return tuple(segments)


def _split_like_name(word: str, name: tuple[str, ...]) -> tuple[str, ...]:
    """Split a path's `rolebindings` where a name such as `readRoleBinding` does."""
    for start, first in enumerate(name):
        if word.startswith(first):
            for end in range(start + 2, min(start + 5, len(name)) + 1):
                if singular("".join(name[start:end])) == singular(word):
                    return (*name[start : end - 1], word[len("".join(name[start : end - 1])) :])
    return (word,)


def _verb(
    name: tuple[str, ...], lead: tuple[str, ...], method: str, path: tuple[PathSegment, ...]
) -> str:
    """Choose between the verbs in a tool's name and the one that opens its headline."""
    named_after_method = name[:1] == (method.lower(),) and method != "GET"
    verbs = [word for word in (name[1:] if named_after_method else name) if word in grammar.VERBS]
    if named_after_method and path:
        return _verb_of_generated_name(name, verbs, _opening_verb(lead), method, path[-1])
    for verb in verbs:
        if verb not in grammar.NOMINAL_VERBS:
            contradicts_method = method in ("PUT", "PATCH") and _reads(verb)
            return _opening_verb(lead) if contradicts_method else verb
    return _verb_among_nouns(name, verbs, lead)


def _opening_verb(lead: tuple[str, ...]) -> str:
    """Return the verb that opens a headline, perhaps after an adverb, or an empty string."""
    for word in lead[:2]:
        if not grammar.is_adverb(word):
            base = singular(word)
            return base if base in grammar.VERBS else ""
    return ""


def _reads(verb: str) -> bool:
    return grammar.VERBS[verb][0] in grammar.READING


def _verb_of_generated_name(
    name: tuple[str, ...], verbs: list[str], described: str, method: str, last: PathSegment
) -> str:
    """For a name like `PostOrdersIdClose`, take a command that ends the path, or the headline's."""
    if last.parameter:
        opens_with_resource = described in grammar.NOMINAL_VERBS and described in name
        return "" if opens_with_resource else described
    command = last.words[0]
    if method != "POST" or command not in verbs:
        return described
    if described and (_reads(described) or command in grammar.NOMINAL_VERBS):
        return described
    return command


def _verb_among_nouns(name: tuple[str, ...], verbs: list[str], lead: tuple[str, ...]) -> str:
    """Choose a verb when every verb in the name could also be a noun, as "order" and "log" can."""
    described = _opening_verb(lead)
    if described in verbs or not verbs:
        return described
    first = name[0]
    if first in verbs:
        is_doubtful = first in _METHOD_WORDS or (len(verbs) > 1 and name[-1] in verbs)
        return (described or first) if is_doubtful else first
    # In `reparse_log_file` the headline shows that the first word, not the last, is the verb.
    opens_with_unknown_verb = name[:1] == lead[:1] and len(name) > 2
    return described or ("" if opens_with_unknown_verb else verbs[-1])
