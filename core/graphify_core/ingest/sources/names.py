"""Unique and provider-safe names, which do not depend on the order of the input."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from graphify_core.model.errors import warn_of_renames
from graphify_core.model.tool import Tool

MAX_NAME_CHARS = 64
_SAFE = re.compile(rf"[A-Za-z0-9_-]{{1,{MAX_NAME_CHARS}}}")
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")
_GENERIC = re.compile(r"(?:mcp|server|api|[\W_])*", re.IGNORECASE)
_NOT_WORD = re.compile(r"[\W_]+")


def slug(*parts: str) -> str:
    """Join the words of some texts with underscores."""
    return _NOT_WORD.sub("_", " ".join(parts)).strip("_")


def server_prefix(server: str) -> str:
    """Return the prefix of a configured server's tools. With no underscore, no two can clash."""
    return re.sub(r"[\W_]+", "-", server).strip("-")


def without_namespace(server: str) -> str:
    """Return the product's part of a registry name: `trellis` for `io.github.acme/trellis`."""
    if "/" not in server:
        return server
    first, *rest = server.split("/")
    # In `com.trellis/mcp` only the domain names the product.
    steps = [first.rpartition(".")[2], *rest]
    return next((step for step in reversed(steps) if not _GENERIC.fullmatch(step)), server)


def digest(text: str) -> str:
    """Return an eight-character hash of a text, which is the same in every run."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def distinct_names(choices: Sequence[Sequence[str]], taken: Iterable[str] = ()) -> list[str]:
    """Choose a unique name for each entry, from its choices in order of preference.

    All first choices are tried, then all second choices, and so on. An entry gets a choice only if
    it is free and no other entry wants it in the same round. An empty choice skips a round. An
    entry that is left without a name gets its last choice with a number added.
    """
    used = set(taken)
    names = [""] * len(choices)
    for turn in range(max(map(len, choices), default=0)):
        wanted = {
            index: options[turn]
            for index, options in enumerate(choices)
            if not names[index] and turn < len(options)
        }
        counts = Counter(wanted.values())
        for index, name in wanted.items():
            if name and counts[name] == 1 and name not in used:
                names[index] = name
                used.add(name)
    numbers: Counter[str] = Counter()
    for index, options in enumerate(choices):
        while not names[index]:
            numbers[options[-1]] += 1
            suffix = f"_{numbers[options[-1]]}"
            if (name := options[-1][: MAX_NAME_CHARS - len(suffix)] + suffix) not in used:
                names[index] = name
                used.add(name)
    return names


def is_safe(name: str) -> bool:
    """Tell whether providers accept the name."""
    return _SAFE.fullmatch(name) is not None


@lru_cache(1 << 14)  # every change to a catalog names all its tools again
def safe_choices(name: str, fallback: str = "tool") -> tuple[str, str, str]:
    """Return provider-safe forms of a name, the closest to the original first."""
    letters = name if name.isascii() else _without_accents(name)
    plain = _UNSAFE.sub("_", letters).strip("_")
    # Long names tend to differ at the end, so the middle is cut out.
    short = plain if len(plain) <= 55 else f"{plain[:32]}_{plain[-22:]}"
    loses_letters = not letters.isascii() and any(
        char.isalnum() and not char.isascii() for char in letters
    )
    return (
        name if is_safe(name) else "",
        plain if is_safe(plain) and not loses_letters else "",
        f"{short or fallback}_{digest(name)}",
    )


def _without_accents(name: str) -> str:
    decomposed = unicodedata.normalize("NFKD", name)
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def preferred_safe_name(name: str) -> str:
    """Return the safe name that a tool gets unless another tool wants it too."""
    return name if is_safe(name) else next(filter(None, safe_choices(name)))


def assign_safe_names(tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """Give uniquely named tools unique safe names: the name itself wherever that is safe."""
    names = {tool.name for tool in tools}
    safe = set(filter(_SAFE.fullmatch, names))
    unsafe = sorted(names - safe)
    found = dict(zip(unsafe, distinct_names(list(map(safe_choices, unsafe)), safe), strict=True))
    # Such a tool has its preferred safe name until it first meets the tool that wants it too.
    warn_of_renames(
        (tool.safe_name, found[tool.name])
        for tool in tools
        if tool.name in found
        and found[tool.name] != tool.safe_name == preferred_safe_name(tool.name)
    )
    assigned = []
    for tool in tools:
        name = found.get(tool.name, tool.name)
        assigned.append(
            tool if tool.safe_name == name else tool.model_copy(update={"safe_name": name})
        )
    return tuple(assigned)
