"""The errors and notices that the readers of files, URLs, JSON and YAML have in common."""

from graphify_core.model import limits
from graphify_core.model.catalog import Notice
from graphify_core.model.errors import LimitError, SourceError

MCP_CONFIG_HINT = (
    "it configures MCP servers. To start them, give it as --mcp, or to ToolGraph.from_mcp."
)


class EmptyFileError(SourceError):
    """A file holds nothing but white space and comments."""


def too_large(location: str) -> LimitError:
    """Return the error for a source that is over the size limit."""
    return LimitError(
        f"{location} takes the source past {limits.MAX_SOURCE_BYTES / 1e6:g} MB, "
        "which is the limit. Split it into several sources."
    )


def too_deep(location: str) -> LimitError:
    """Return the error for a file that is nested too deeply."""
    return LimitError(
        f"{location} is nested more than {limits.MAX_NESTING} levels deep, which is the limit. "
        "Move deep schemas behind a $ref."
    )


def too_many_values(location: str) -> LimitError:
    """Return the error for a file that holds too many values."""
    return LimitError(
        f"{location} holds more than {limits.MAX_VALUES:,} values, which is the limit. "
        "Split it into several sources."
    )


def repeated_key(location: str, key: str) -> Notice:
    """Return the notice for a key that appears twice in one object."""
    return Notice(location, f"the key {key!r} is repeated in one object; the last is used")
