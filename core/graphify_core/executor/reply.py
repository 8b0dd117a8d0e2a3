"""Turning a response, or a failure to get one, into a short text for the model."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from graphify_core.executor.checks import RefusedError
from graphify_core.executor.credentials import credentials_of
from graphify_core.ingest.sources.download import printable
from graphify_core.ingest.sources.values import plain_text

MAX_CHARS = 20_000
_ERROR_CHARS = 1_000
# Text has no NUL, and few bytes that its encoding cannot read.
_MAX_UNREADABLE = 0.05
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


@dataclass(frozen=True, slots=True)
class Result:
    """What the model is told, and whether the call failed."""

    text: str
    is_error: bool = False


class Reply:
    """Collects a streamed response body, up to a size limit and a time limit.

    Args:
        response: The response, whose body is still to be read.
        own: The names in the request that the model filled in.
        max_chars: The most characters of the body to keep.
        seconds: How long a body may keep arriving.
    """

    def __init__(
        self, response: httpx.Response, own: Sequence[str], max_chars: int, seconds: float | None
    ) -> None:
        self._response = response
        # After "303 See Other" the operation has been carried out. Other redirects are failures.
        undone = response.has_redirect_location and response.status_code != httpx.codes.SEE_OTHER
        self._failed = response.is_error or undone
        self._hidden = credentials_of(response.request, own, failed=self._failed)
        self._margin = max(map(len, self._hidden), default=0)
        self._max_chars = max_chars
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._pieces: list[str] = []
        self._size = 0
        self._is_slow = False

    def take(self, piece: str) -> bool:
        """Keep a piece of the body, and say whether more is wanted."""
        self._pieces.append(piece[: self._max_chars + self._margin + 1 - self._size])
        self._size += len(self._pieces[-1])
        self._is_slow = time.monotonic() > self._deadline
        return not (self._is_slow or self._is_full)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep what has arrived if a stream, such as a log or a watch, stops sending."""
        try:
            yield
        except httpx.ReadTimeout:
            self._is_slow = True

    @property
    def _is_full(self) -> bool:
        return self._size > self._max_chars + self._margin

    def result(self, hint: str = "") -> Result:
        """Return the body alone for a success, and otherwise the status line and then the body."""
        response, text = self._response, "".join(self._pieces)
        status = status_line(response)
        if "\0" in text or text.count("\ufffd") > _MAX_UNREADABLE * len(text):
            kind = response.headers.get("content-type", "unknown type")[:100]
            return Result(f"{status}. The body is left out: it is not text ({kind}).", self._failed)
        text = self._shown(text)
        if response.is_success and text.strip():
            return Result(text)
        lines = [status, self._location(), text.strip(), hint]
        return Result("\n".join(filter(None, lines)), self._failed)

    def _shown(self, text: str) -> str:
        if self._is_full or self._is_slow:
            text = self._without_partial(text)
        text = self._hide(text)
        limit = self._max_chars
        if self._failed:
            limit = min(limit, _ERROR_CHARS)
            if "html" in self._response.headers.get("content-type", ""):
                text = self._hide(" ".join(plain_text(text).split()))
        if self._is_full or len(text) > limit:
            advice = "" if self._failed else " Ask for less: a smaller page, or a filter."
            return f"{text[:limit]}\n[Cut at {limit:,} characters.{advice}]"
        return f"{text}\n[Cut: the response had not ended in time.]" if self._is_slow else text

    def _without_partial(self, text: str) -> str:
        """Drop the end of a truncated text if it is the beginning of a credential."""
        for start in range(max(0, len(text) - self._margin), len(text)):
            if any(secret.startswith(text[start:]) for secret in self._hidden):
                return text[:start]
        return text

    def _hide(self, text: str) -> str:
        for secret in self._hidden:
            text = text.replace(secret, "[hidden]")
        return text

    def _location(self) -> str:
        """Name what was created, or where a redirect leads. A signed query is left out."""
        try:
            url = self._response.url.join(self._response.headers["location"])
        except (KeyError, httpx.InvalidURL):
            return ""
        label = "Redirect not followed" if self._response.has_redirect_location else "Location"
        return f"{label}: {self._hide(printable(url))[:_ERROR_CHARS]}"


def status_line(response: httpx.Response) -> str:
    """Return the status with its standard phrase."""
    code = response.status_code
    return f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()


def failure(error: Exception) -> Result:
    """Describe a failure by its exception type, because the message may quote a credential."""
    if isinstance(error, RefusedError):
        return Result(f"Not sent: {error}", is_error=True)
    if isinstance(error, httpx.HTTPStatusError):  # from a client's own event hook
        return Result(status_line(error.response), is_error=True)
    if isinstance(error, _NEVER_SENT):
        return Result(f"Not sent: cannot reach the server ({type(error).__name__}).", is_error=True)
    return Result(
        f"No whole response ({type(error).__name__}). The request may have taken effect.",
        is_error=True,
    )
