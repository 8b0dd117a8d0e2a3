"""Fetching the files of one source over HTTP, within one deadline."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cached_property
from ssl import SSLContext

import httpx

from graphify_core.model import limits
from graphify_core.model.errors import ArgumentError, LimitError, SourceError

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")


class DeadlineError(SourceError, LimitError):
    """Loading took longer than the caller allows; unlike one missing file, this ends the load."""


def is_url(location: str) -> bool:
    """Tell an http(s) URL from a path."""
    return location.lower().startswith(("http://", "https://"))


def parse_url(url: str) -> httpx.URL:
    """Parse a URL, with an error that does not repeat its secrets."""
    try:
        parsed = httpx.URL(url)
        if parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    except (httpx.InvalidURL, ValueError):
        pass
    raise SourceError("The URL is not valid. Write it as https://host/path, with escapes.")


def origin(url: httpx.URL) -> tuple[str, str, int | None]:
    """Return the scheme, host and port."""
    return url.scheme, url.host, url.port


def printable(url: httpx.URL) -> str:
    """Return the URL without its credentials, query and fragment."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


class Downloader:
    """Sends the caller's headers and URL credentials to the first origin and to no other."""

    def __init__(self, home: httpx.URL | None, headers: Mapping[str, str], timeout: float) -> None:
        for name, value in headers.items():
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise ArgumentError("A header name is not valid. Give headers as {name: value}.")
            if not (isinstance(value, str) and _HEADER_VALUE.fullmatch(value.strip())):
                raise ArgumentError(f"The value of header {name} must be one line of ASCII text.")
        self._home = origin(home) if home else None
        self._auth = (home.username, home.password) if home and home.userinfo else None
        self._headers = {name: value.strip() for name, value in headers.items()}
        self._timeout = timeout
        self._seconds_left = timeout

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx.create_ssl_context()

    def get(
        self, url: httpx.URL, max_bytes: int, check: Callable[[httpx.URL], None] | None = None
    ) -> tuple[bytes, httpx.URL]:
        """Return a body of at most `max_bytes`, and the URL that redirects led to.

        `check` is called with each redirect's target, and raises to refuse it.
        """
        deadline = time.monotonic() + self._seconds_left
        result: Future[tuple[bytes, httpx.URL]] = Future()

        def work() -> None:
            try:
                result.set_result(self._follow(url, max_bytes, check, deadline))
            except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
                result.set_exception(error)

        # httpx times each read alone, so only a thread can bound a server that drips its reply.
        threading.Thread(target=work, daemon=True).start()
        try:
            return result.result(self._seconds_left)
        except (TimeoutError, httpx.TimeoutException):
            raise DeadlineError(
                f"{printable(url)} did not load within {self._timeout:g} s. "
                "Check the server, or raise the timeout."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            # Other errors can quote the request, and with it a secret.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise SourceError(
                f"Cannot load {printable(url)}: {cause}. Check the address and the server."
            ) from None
        finally:
            self._seconds_left = deadline - time.monotonic()

    def _follow(
        self,
        url: httpx.URL,
        max_bytes: int,
        check: Callable[[httpx.URL], None] | None,
        deadline: float,
    ) -> tuple[bytes, httpx.URL]:
        for _ in range(limits.MAX_REDIRECTS + 1):
            url = url.copy_with(userinfo=b"", fragment=None)
            at_home = origin(url) == self._home
            with httpx.stream(
                "GET",
                url,
                headers=self._headers if at_home else None,
                auth=self._auth if at_home else None,
                timeout=_time_until(deadline),
                verify=self._tls,
            ) as response:
                if response.next_request is None:
                    return _body(response, max_bytes, deadline), url
                url = response.next_request.url
            if check:
                check(url)
        raise SourceError(
            f"{printable(url)} redirects more than {limits.MAX_REDIRECTS} times. "
            "Give the final address."
        )


def _time_until(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _body(response: httpx.Response, max_bytes: int, deadline: float) -> bytes:
    if not response.is_success:
        status = response.status_code
        fix = "Pass credentials as headers." if status in (401, 403) else "Check the address."
        raise SourceError(f"{printable(response.url)} answered HTTP {status}. {fix}")
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > max_bytes:
        raise too_large(printable(response.url))
    chunks, size = [], 0
    for chunk in response.iter_bytes():
        _time_until(deadline)
        chunks.append(chunk)
        size += len(chunk)
        if size > max_bytes:
            raise too_large(printable(response.url))
    return b"".join(chunks)


def too_large(location: str) -> LimitError:
    """Return the error for a source of too many bytes."""
    return LimitError(
        f"{location} takes the source past {limits.MAX_SOURCE_BYTES / 1e6:g} MB, "
        "which is the limit. Split it into several sources."
    )
