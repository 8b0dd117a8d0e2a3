"""The parts of a tool's name, path and text that the derivations read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from graphify_core.analysis import grammar
from graphify_core.analysis.tokenizer import is_korean, singular, words
from graphify_core.analysis.vocabulary import load_vocabulary
from graphify_core.model.tool import Tool

# The space comes before the look-behinds so that the search can skip over words.
_SENTENCE_END = re.compile(r"\s(?:(?<=[^.]{3}[.!?\u3002]\s)|(?<=\n)(?:\s*\n|[A-Z#*-]))")
_VERSION = re.compile(r"v?\d[\w.]*|apis?|rest")
_PARAMETER = re.compile(r"\{([^{}]*)\}")
_LONGEST_SENTENCE = 300
_LONGEST_NAME = 24  # in words; each word of a path is compared with them all
_METHOD_WORDS = ("post", "put", "patch")


@dataclass(frozen=True, slots=True)
class Step:
    """One segment of a path: its fixed words, and the parameter in it, if any."""

    words: tuple[str, ...]
    parameter: str = ""


@dataclass(frozen=True, slots=True)
class Wording:
    """A tool's words.

    Attributes:
        name: The words of its name.
        headline: The words of its summary, or else of its first sentence.
        method: Its HTTP method, if it has one.
        path: The segments of its path, without the version prefix.
        verb: The verb that says what it does; empty when there is none.
        gloss: The English for the Korean words that end its name, or else its headline.
    """

    name: tuple[str, ...]
    headline: tuple[str, ...]
    method: str
    path: tuple[Step, ...]
    verb: str
    gloss: tuple[str, ...] = ()


def read_wording(tool: Tool) -> Wording:
    """Split a tool's name, headline and path, and find its verb."""
    operation = tool.metadata.openapi
    name = tuple(words(tool.name))
    said = words(headline(tool))
    lead = tuple(said[:12])
    method = operation.method if operation else ""
    path = path_steps(operation.path, name[:_LONGEST_NAME]) if operation else ()
    verb = _verb(name, lead, method, path)
    gloss = () if verb else _gloss(name) or _gloss(said)
    if gloss and gloss[-1] in grammar.VERBS and gloss[-1] not in grammar.NOMINAL_VERBS:
        verb = gloss[-1]
    return Wording(name, lead, method, path, verb, gloss)


def _gloss(phrase: Sequence[str]) -> tuple[str, ...]:
    """Translate the end of a Korean phrase, where its verb and the head of its object stand."""
    ending = filter(is_korean, [word for word in phrase if word not in grammar.STOP_WORDS][-2:])
    return tuple(m[0] for word in ending for _, m in load_vocabulary().korean_pieces(word))


def first_sentence(text: str) -> str:
    """Return the opening sentence of a description."""
    return _SENTENCE_END.split(text[:_LONGEST_SENTENCE], maxsplit=1)[0]


def headline(tool: Tool) -> str:
    """Return the one line that best says what a tool does."""
    if tool.summary and tool.summary != tool.name:
        return tool.summary
    return first_sentence(tool.description)


def path_steps(path: str, name: tuple[str, ...]) -> tuple[Step, ...]:
    """Split a path template into steps, leaving out segments such as `api` and `v2`."""
    steps = []
    for segment in re.split("[/#]", path):
        if segment and not _VERSION.fullmatch(segment):
            parameter = _PARAMETER.search(segment)
            fixed = words(_PARAMETER.sub(" ", segment))
            parts = tuple(part for word in fixed for part in _as_named(word, name))
            steps.append(Step(parts, parameter.group(1) if parameter else ""))
    return tuple(step for step in steps if step.words or step.parameter)


def _as_named(word: str, name: tuple[str, ...]) -> tuple[str, ...]:
    """Split a path's `rolebindings` where a name such as `readRoleBinding` does."""
    for start, first in enumerate(name):
        if word.startswith(first):
            for end in range(start + 2, min(start + 5, len(name)) + 1):
                if singular("".join(name[start:end])) == singular(word):
                    return (*name[start : end - 1], word[len("".join(name[start : end - 1])) :])
    return (word,)


def _verb(name: tuple[str, ...], lead: tuple[str, ...], method: str, path: tuple[Step, ...]) -> str:
    named_after_method = name[:1] == (method.lower(),) and method != "GET"
    verbs = [word for word in name[named_after_method:] if word in grammar.VERBS]
    opening = (singular(word) for word in lead[:2] if not word.endswith("ly"))
    described = next(opening, "")
    described = described if described in grammar.VERBS else ""
    if named_after_method and path:
        last = path[-1].words[:1]
        ends_in_verb = method == "POST" and last and last[0] in verbs and not path[-1].parameter
        if described in grammar.NOMINAL_VERBS and described in name and path[-1].parameter:
            described = ""  # the summary opens with the resource, not with a verb
        reads = bool(described) and grammar.VERBS[described][0] in grammar.READING
        if ends_in_verb and not (reads or (described and last[0] in grammar.NOMINAL_VERBS)):
            return last[0]
        return described
    if certain := [verb for verb in verbs if verb not in grammar.NOMINAL_VERBS]:
        misleads = method in ("PUT", "PATCH") and grammar.VERBS[certain[0]][0] in grammar.READING
        return described if misleads else certain[0]
    if described in verbs or not verbs:
        return described
    if name[0] in verbs and name[0] not in _METHOD_WORDS:
        return name[0] if len(verbs) == 1 or name[-1] not in verbs else described or name[0]
    if name[0] in verbs:
        return described or name[0]
    # In `reparse_log_file` the summary shows that the first word, not the last, is the verb.
    return described or ("" if name[:1] == lead[:1] and len(name) > 2 else verbs[-1])
