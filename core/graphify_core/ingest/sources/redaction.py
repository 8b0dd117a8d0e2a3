"""Keeping credentials out of tools, which are saved, traced and sent to models."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from graphify_core.ingest.sources.names import digest
from graphify_core.ingest.sources.values import as_name

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
# Only the end of a name counts: `auth_type` and `token_url` hold no credential.
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase|code)|secret|credential|authorization|cookie|token)s?$"
    r"|(api|app|access|secret|private|auth|license|subscription|signing|encryption) ?keys?$"
    r"|\b(auth|bearer|jwt|pass|pat|pwd|sig)$"
)
# `sort_key="date"` and `project_key="PAY"` are ordinary, so other keys count only if they are long.
_KEY_CHARS = 16
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_KEY_PREFIX = re.compile(r"(sk|xox[a-z]|glpat)-[\w-]{6}|[sr]k_(live|test)_|Bearer \S{8}")
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@]*:[^\s/]+@")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)=([^\s&;]+)")
# A slash alone makes no address: registries have names such as `io.github.acme/weather`.
_IS_ADDRESS = re.compile(r"://|\?[^\s?=]*=|:[^\s:@]*@")
_ADDRESS = re.compile(r"(?:[^/?#]*//)?(?:[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>.*)")
# `--api-key VALUE`, `--api-key=VALUE` or `API_KEY=VALUE`, as in a command line.
_OPTION = re.compile(r"(?:^|\s)(?P<name>-[\w-]+ |[\w-]+=)(?P<value>[^\s-]\S*)")
_NAME_PART = re.compile(r"[\w-]+")
_HOST = re.compile(r"([\w.-]+|\[[\w:.]+\])(:\d{1,5})?")
_USUAL_PATH = re.compile(r"(/(api|mcp|sse|v\d+))*/?")
# The keywords that hold values, and those that hold schemas by name.
_DATA = frozenset(("default", "const", "enum", "example", "examples"))
_BY_NAME = frozenset(("properties", "patternProperties", "$defs", "definitions"))
_NAME_CHARS = 64
_MAX_DEPTH = 64  # deeper than any schema that is kept


def looks_like_key(text: str) -> bool:
    """Say whether a text starts as well-known keys do, or has a long run of letters and digits."""
    is_mixed = (not (run.isalpha() or run.isdigit()) for run in _LONG_RUN.findall(text))
    return bool(_KEY_PREFIX.match(text)) or any(is_mixed)


def server_name(given: Any) -> str:
    """Return a server's name. An address can hold a key in any part, so only its host is kept.

    Several servers can share a host, so an unusual path or query adds a digest. A word that
    looks like a key, as in a subdomain or a command line, is replaced by its digest.
    """
    name = _OPTION.sub(_without_secret_option, _without_address(as_name(given))).strip()
    return _NAME_PART.sub(
        lambda part: digest(part[0]) if looks_like_key(part[0]) else part[0], name
    )


def _without_secret_option(option: re.Match[str]) -> str:
    return "" if _holds_secret(option["name"], option["value"]) else option[0]


def _without_address(name: str) -> str:
    address = _IS_ADDRESS.search(name) and _ADDRESS.fullmatch(name)
    if not address:
        return name
    # A password with an unescaped slash leaves its beginning where the host should be.
    host = address["host"].lower() if _HOST.fullmatch(address["host"]) else "server"
    path = "" if _USUAL_PATH.fullmatch(address["path"]) else address["path"]
    # Credentials are left out of the digest, so that the name stays when one is replaced.
    options = [
        f"{key}={value}"
        for key, value in _ASSIGNMENT.findall(address["query"])
        if not (key.lower() == "key" or is_secret_text(key, value))
    ]
    rest = "&".join(filter(None, (path, *options)))
    return f"{host}-{digest(rest)}" if rest else host


def without_secret_defaults(schema: dict[str, Any], on_removed: Callable[[str], None]) -> Any:
    """Return a schema without the defaults that seem to be credentials.

    The schema is never changed, and is itself returned if it has no such default.

    Args:
        schema: A tool's argument schema.
        on_removed: Called with the name of each field that loses its default.
    """

    def cleaned(node: Any, name: str, depth: int, *, by_name: bool = False) -> Any:
        changes = {}
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, (dict, list)) and depth and (by_name or key not in _DATA):
                holds_names = not by_name and key in _BY_NAME
                new = cleaned(child, str(key) if by_name else name, depth - 1, by_name=holds_names)
                if new is not child:
                    changes[key] = new
        if isinstance(node, list):
            return [changes.get(at, item) for at, item in enumerate(node)] if changes else node
        if "default" in node and not by_name and _has_secret_default(name, node):
            on_removed(name)
            # An example often repeats the default.
            removed = ("default", "example", "examples")
            return {key: value for key, value in (node | changes).items() if key not in removed}
        return node | changes if changes else node

    # Most schemas have no default, and a search of their text is quicker than the walk.
    return cleaned(schema, "", _MAX_DEPTH) if "'default': " in repr(schema) else schema


def _has_secret_default(name: str, schema: Mapping[str, Any]) -> bool:
    default, choices = schema["default"], schema.get("enum")
    if isinstance(choices, list) and default in choices:
        return False
    return _holds_secret("password" if schema.get("format") == "password" else name, default)


def _holds_secret(name: str, value: Any, depth: int = _MAX_DEPTH) -> bool:
    if isinstance(value, str):
        assignments = _ASSIGNMENT.findall(value)  # a query, or a database's connection string
        return any(is_secret_text(key, text) for key, text in ((name, value), *assignments))
    if isinstance(value, Mapping) and depth:
        is_secret = _SECRET_NAME.search(_words(name))
        named = ((name if is_secret else str(key), item) for key, item in value.items())
        return any(_holds_secret(key, item, depth - 1) for key, item in named)
    if isinstance(value, (list, tuple)) and depth:
        return any(_holds_secret(name, item, depth - 1) for item in value)
    return False


def is_secret_text(name: str, text: str) -> bool:
    """Say whether a named value seems to be a credential, by its name or by its form."""
    words = _words(name)
    if text and _SECRET_NAME.search(words):
        return True
    if words.rpartition(" ")[2] == "key" and len(text) >= _KEY_CHARS:
        return True
    return looks_like_key(text) or _PASSWORD_IN_URL.search(text) is not None


def _words(name: str) -> str:
    return _WORD_BREAK.sub(" ", name[-_NAME_CHARS:]).strip().lower()
