"""Finding the credentials in a request, to hide them from the model if the server echoes them."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

import httpx

_SECRET_NAME = re.compile(
    r"auth(?!or(?!i[sz]))|token|key|secret|passw|pwd|jwt|cookie|session|credential|appid"
    r"|(?<!as)(?<!de)sig",  # not "author", "assignee" or "design"
    re.I,
)
_PLAIN_HEADER = re.compile(r"host|accept.*|connection|user-agent|content-.*|transfer-encoding")
# Hiding anything shorter would mostly hide ordinary words and numbers.
_MIN_CHARS = 6
# A cookie this long may be a session id, whatever its name.
_SESSION_CHARS = 16
_ESCAPE_CHARS = len("&amp;#x2b;")


class Secrets:
    """Hides some texts, also where JSON, a URL or HTML has escaped them once or twice.

    Attributes:
        margin: The most characters that one of them can take when it is escaped.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = sorted(texts, key=len, reverse=True)
        self.margin = _ESCAPE_CHARS * max(map(len, self._texts), default=0)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join("".join(map(_spellings, text)) for text in self._texts))

    def hide(self, text: str) -> str:
        """Replace each secret in a text."""
        return self._pattern.sub("[hidden]", text) if self._texts else text

    def start_of(self, text: str, limit: int) -> str:
        """Return up to `limit` characters of a text that goes on, ending in no part of a secret."""
        matches = self._pattern.finditer(text[: limit + self.margin]) if self._texts else ()
        end = next((each.start() for each in matches if each.end() > limit), limit)
        text = self.hide(text[: min(end, limit)])
        spellings = [each for secret in self._texts for each in (secret, quote(secret, safe=""))]
        for start in range(max(0, len(text) - self.margin), len(text)):
            if any(secret.startswith(text[start:]) for secret in spellings):
                return text[:start]
        return text


def _spellings(char: str) -> str:
    """Return a pattern for a character as it is, and in each escaped form."""
    if char.isascii() and char.isalnum():
        return char
    # In a query, a plus sign stands for a space.
    forms = [form for each in ("+ " if char in "+ " else char) for form in _escapes(each)]
    return f"(?:{'|'.join(forms)})"


def _escapes(char: str) -> Iterator[str]:
    code = ord(char)
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="replace"))
    entity = f"&(?:amp;)?(?:#x0*{code:x}|#0*{code}|amp|quot|lt|gt|apos);"
    yield rf"(?i:\\{{1,2}}u{code:04x}|{percent}|{entity})"
    yield rf"\\{{0,3}}{re.escape(char)}"


def credentials_of(
    request: httpx.Request, own: Iterable[str], per_user: Iterable[str], *, failed: bool
) -> Secrets:
    """Return the texts to hide.

    In a successful response, only values with a name like a credential's are hidden, so that the
    data stays intact. In an error, every other value that the client added is hidden too.

    Args:
        request: The request as it was sent, after the client's `auth`.
        own: The names of the headers, query parameters and cookies that hold plain arguments.
        per_user: The names of the headers that the application's `auth` gave.
        failed: Whether the response is an error.
    """
    skipped = {name.lower() for name in own}
    secret = {name.lower() for name in per_user}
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
                and (
                    failed
                    or name in secret
                    or _SECRET_NAME.search(key)
                    or len(text) >= _SESSION_CHARS
                )
            )
        elif (
            name in secret
            or _SECRET_NAME.search(name)
            or (failed and not _PLAIN_HEADER.fullmatch(name))
        ):
            found.update(_parts(value, failed))
    return Secrets(text for text in found if len(text) >= _MIN_CHARS)


def _parts(value: str, failed: bool) -> Iterator[str]:
    scheme, _, token = value.partition(" ")
    yield from (value, token)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            pair = base64.b64decode(token).decode()
            user, _, password = pair.partition(":")
            # Some APIs take their key as the user's name, with no password.
            yield from (pair, password or user) if failed else (pair,)
