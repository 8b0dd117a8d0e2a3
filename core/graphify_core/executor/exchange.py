"""Sending one request and reading its response, within one deadline."""

import asyncio
import contextvars
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import aclosing, closing
from typing import cast

import httpx

from graphify_core.executor.replies.content import Content
from graphify_core.executor.request import Client
from graphify_core.ingest.sources.download import origin
from graphify_core.model import limits

_MIN_SECONDS = 1.0
# An upload gets the client's write timeout for each of these that it holds.
_UPLOAD_BYTES = 1_000_000


class Exchange:
    """One call. httpx's timeouts apply to each read, so a server that drips bytes never meets them.

    Args:
        client: Sends the request.
        request: The request.
        wanted: Returns how many characters of a text body to read; `None` for all of it.
    """

    def __init__(
        self, client: Client, request: httpx.Request, wanted: Callable[[httpx.Response], int | None]
    ) -> None:
        self._client, self._request, self._wanted = client, request, wanted
        self._seconds = _seconds_allowed(client.timeout, request)
        self._deadline = time.monotonic() + (self._seconds or math.inf)
        self._content: Content | None = None

    def run(self) -> Content:
        """Return the response with as much of its body as came in time.

        Raises:
            httpx.HTTPError: No response came.
        """
        client = cast(httpx.Client, self._client)
        if self._seconds is None:
            return self._send(client)
        result: Future[Content] = Future()

        def work() -> None:
            try:
                result.set_result(self._send(client))
            except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
                result.set_exception(error)

        # A blocked read cannot be interrupted, so it is left behind in its thread.
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        return result.result() if wait([result], self._seconds).done else self._too_late()

    async def arun(self) -> Content:
        """The form of `run` for an async client."""
        try:
            async with asyncio.timeout(self._seconds):
                return await self._asend(cast(httpx.AsyncClient, self._client))
        except TimeoutError:
            return self._too_late()

    def _send(self, client: httpx.Client) -> Content:
        response = client.send(self._request, stream=True, follow_redirects=False)
        for _ in range(limits.MAX_REDIRECTS):
            if (redirect := self._redirect(response)) is None:
                break
            response.close()
            response = client.send(redirect, stream=True, follow_redirects=False)
        with closing(response):
            content = self._begin(response)
            with content.reading():
                for piece in () if response.is_stream_consumed else response.iter_raw():
                    if not content.take(piece):
                        break
        return content

    async def _asend(self, client: httpx.AsyncClient) -> Content:
        response = await client.send(self._request, stream=True, follow_redirects=False)
        for _ in range(limits.MAX_REDIRECTS):
            if (redirect := self._redirect(response)) is None:
                break
            await response.aclose()
            response = await client.send(redirect, stream=True, follow_redirects=False)
        async with aclosing(response):
            content = self._begin(response)
            with content.reading():
                if not response.is_stream_consumed:
                    async for piece in response.aiter_raw():
                        if not content.take(piece):
                            break
        return content

    def _redirect(self, response: httpx.Response) -> httpx.Request | None:
        """Return a same-origin redirect to follow. httpx would send an API key to any host."""
        client, redirect = self._client, response.next_request
        if not (redirect and client.follow_redirects) or time.monotonic() > self._deadline:
            return None
        return redirect if origin(redirect.url) == origin(client.base_url) else None

    def _begin(self, response: httpx.Response) -> Content:
        body_deadline = time.monotonic() + (self._client.timeout.read or math.inf)
        self._content = Content(
            response, self._wanted(response), min(self._deadline, body_deadline)
        )
        return self._content

    def _too_late(self) -> Content:
        if self._content is None:
            raise httpx.ReadTimeout("The response did not start in time.")
        self._content.is_slow = True
        return self._content


def _seconds_allowed(timeout: httpx.Timeout, request: httpx.Request) -> float | None:
    """Allow the client's longest timeout until the headers, and its read timeout for the body."""
    if timeout.read is None:
        return None
    longest = max(each for each in timeout.as_dict().values() if each is not None)
    size = request.headers.get("Content-Length", "")
    upload = (timeout.write or longest) * (int(size) // _UPLOAD_BYTES if size.isdecimal() else 0)
    return min(max(longest + timeout.read + upload, _MIN_SECONDS), threading.TIMEOUT_MAX)
