"""Limits on input, each well above real use. Past one, the library raises `LimitError`."""

MAX_TOOLS = 200_000
MAX_REQUEST_CHARS = 2_000_000
# Of a request's instruction, only this much is parsed: its start and its end.
PARSED_CHARS = 10_000

# One source with every file that it refers to. graph-tool-call saves collections of over 100 MB.
MAX_SOURCE_BYTES = 256_000_000
# A parsed value costs up to 100 bytes of memory, however few it takes in the file.
MAX_VALUES = 20_000_000
MAX_NESTING = 200
# What YAML aliases may add to a file, counting `VALUE_CHARS` for each value besides its text.
MAX_ALIAS_CHARS = 100_000_000
# What one source may grow to when its `$ref`s are followed, counted in the same way.
MAX_EXPANDED_CHARS = 500_000_000
# A small file gets less, so that it is refused quickly. Real descriptions take up to 4 a byte.
BASE_EXPANDED_CHARS = 50_000_000
EXPANDED_CHARS_PER_BYTE = 20
# An operation's path or id. Reading one against the other takes time in the square of this.
MAX_PATH_CHARS = 2_000
VALUE_CHARS = 100
MAX_REDIRECTS = 10
MAX_OVERLAY_BYTES = 16_000_000


def shorten(text: str, limit: int = PARSED_CHARS) -> str:
    """Cut the middle out of a long text: what is wanted stands before or after a paste."""
    if len(text) <= limit:
        return text
    half = (limit - 1) // 2
    return f"{text[:half]}\n{text[-half:]}"
