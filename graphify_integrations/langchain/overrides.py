"""Calling a retriever's `_get_relevant_documents`, whatever signature a subclass gave it."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManager,
    CallbackManagerForRetrieverRun,
)
from langchain_core.runnables import RunnableConfig, ensure_config


def arguments_for(
    method: Callable[..., Any], given: Mapping[str, Any], config: RunnableConfig | None
) -> dict[str, Any]:
    """Return the options that a method takes, and a run manager if it asks for one."""
    names, takes_any = _keywords(getattr(method, "__func__", method))
    arguments = {key: value for key, value in given.items() if takes_any or key in names}
    if "run_manager" in names:
        is_async = inspect.iscoroutinefunction(method)
        arguments["run_manager"] = _run_manager(ensure_config(config), is_async=is_async)
    return arguments


@lru_cache(maxsize=256)
def _keywords(function: Callable[..., Any]) -> tuple[frozenset[str], bool]:
    parameters = inspect.signature(function).parameters
    return frozenset(parameters), any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _run_manager(config: RunnableConfig, *, is_async: bool) -> Any:
    """Stand in for the retriever's run, which opens only once the documents are known.

    The runs that start from its `get_child()` belong to the run around the retriever.
    """
    outer = CallbackManager.configure(
        config.get("callbacks"),
        inheritable_tags=config.get("tags"),
        inheritable_metadata=config.get("metadata"),
    )
    kind: Any = AsyncCallbackManagerForRetrieverRun if is_async else CallbackManagerForRetrieverRun
    return kind(
        run_id=outer.parent_run_id,
        handlers=[],
        inheritable_handlers=outer.inheritable_handlers,
        inheritable_tags=outer.inheritable_tags,
        inheritable_metadata=outer.inheritable_metadata,
    )
