"""Running OpenAPI operations: a model's arguments to a request, and the response to a result."""

from graphify_core.executor.reply import MAX_CHARS, Result
from graphify_core.executor.request import Client
from graphify_core.executor.runner import Runner, runners_for

__all__ = ["MAX_CHARS", "Client", "Result", "Runner", "runners_for"]
