"""The `queries=` hook, which may be sync or async."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from langchain_core.runnables import run_in_executor

from graphify_core.model.errors import ArgumentError

Texts = Iterable[str] | str | None
Queries = Callable[[Any], Texts | Awaitable[Texts]]


def checked_queries(queries: Queries | None) -> Queries | None:
    """Return the hook, or raise `ArgumentError` if it cannot be called."""
    if not (queries is None or callable(queries)):
        raise ArgumentError("queries must be a function that returns a text, a list or None.")
    return queries


def ask(queries: Queries, given: Any) -> Texts:
    """Call the hook in a sync run.

    Raises:
        ArgumentError: It is async.
    """
    texts = queries(given)
    if isinstance(texts, Awaitable):
        if inspect.iscoroutine(texts):
            texts.close()
        raise ArgumentError("queries is async, so run the agent with ainvoke or astream.")
    return texts


async def aask(queries: Queries, given: Any) -> Texts:
    """Call the hook in an async run. A sync one runs off the event loop."""
    texts = await run_in_executor(None, queries, given)
    return await texts if isinstance(texts, Awaitable) else texts
