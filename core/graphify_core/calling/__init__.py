"""Running OpenAPI operations: a model's arguments to a request, and the response to a result."""

from graphify_core.calling.reply import MAX_CHARS, Result
from graphify_core.calling.request import Client
from graphify_core.calling.runner import Runner, runners_for

__all__ = ["MAX_CHARS", "Client", "Result", "Runner", "runners_for"]
