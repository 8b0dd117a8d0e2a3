"""Finding the credentials in a request, to hide them from the model if the server echoes them."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

import httpx

_SECRET_NAME = re.compile(r"auth|token|key|secret|passw|cookie|session|sig|credential|appid", re.I)
_PLAIN_HEADER = re.compile(r"host|accept.*|connection|user-agent|content-.*|transfer-encoding")
# Hiding anything shorter would mostly hide ordinary words and numbers.
_MIN_CHARS = 6
# A cookie this long may be a session id, whatever its name.
_SESSION_CHARS = 16


def credentials_of(request: httpx.Request, own: Iterable[str], *, failed: bool) -> list[str]:
    """Return the texts to hide, longest first.

    In a successful response, only values with a name like a credential's are hidden, so that the
    data stays intact. In an error, every other value that the client added is hidden too.

    Args:
        request: The request as it was sent, after the client's `auth`.
        own: The names of the headers, query parameters and cookies that the model filled in.
        failed: Whether the response is an error.
    """
    skipped = {name.lower() for name in own}
    found: set[str] = set()
    for name, value in (*request.headers.multi_items(), *request.url.params.multi_items()):
        if name.lower() in skipped:
            continue
        if name == "cookie":
            cookies = (each.strip().partition("=") for each in value.split(";"))
            found.update(
                text
                for key, _, text in cookies
                if key.lower() not in skipped
                and (failed or _SECRET_NAME.search(key) or len(text) >= _SESSION_CHARS)
            )
        elif _SECRET_NAME.search(name) or (failed and not _PLAIN_HEADER.fullmatch(name)):
            found.update(_parts(value, failed))
    spellings = {
        spelling
        for text in found
        if len(text) >= _MIN_CHARS
        for spelling in (text, quote(text, safe=""), text.replace("/", "\\/"))
    }
    return sorted(spellings, key=len, reverse=True)


def _parts(value: str, failed: bool) -> Iterator[str]:
    scheme, _, token = value.partition(" ")
    yield from (value, token)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            pair = base64.b64decode(token).decode()
            user, _, password = pair.partition(":")
            # Some APIs take their key as the user's name, with no password.
            yield from (pair, password or user) if failed else (pair,)
