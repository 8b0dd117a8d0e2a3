"""Limits on input, each well above real use. Past one, the library raises `LimitError`."""

MAX_TOOLS = 200_000
MAX_REQUEST_CHARS = 10_000
