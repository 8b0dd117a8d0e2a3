"""Files that the application supplies, and the model chooses among by name."""

import mimetypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphify_core.executor.arguments.alternatives import Schema, alternatives
from graphify_core.executor.arguments.notes import described
from graphify_core.executor.refusal import RefusedError
from graphify_core.executor.styles import to_json
from graphify_core.model.errors import ArgumentError
from graphify_core.model.operation import BINARY

_NAMES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Upload:
    """A file to send."""

    name: str
    content: bytes

    @property
    def media_type(self) -> str:
        """The media type that the name's extension stands for."""
        guessed, compression = mimetypes.guess_type(f"/{self.name}")
        return guessed if guessed and not compression else BINARY


def file_schema(schema: Schema, *, by_name: bool) -> dict[str, Any]:
    """Return the schema of a file argument: a supplied file's name, or else the file's text."""
    how = "The name of a file that the user has supplied" if by_name else "The file's text"
    shown: dict[str, Any] = {"type": "string", "description": f"{how}, never a path."}
    if any(option.get("type") == "array" for option in alternatives(schema)):
        shown = {"type": "array", "items": shown}
    return described(shown, schema.get("description", ""))


def uploads(value: Any, files: Mapping[str, Any]) -> Upload | list[Any]:
    """Return the files that an argument's value names.

    Raises:
        RefusedError: No such file was supplied.
        ArgumentError: The application's value for the file is not bytes.
    """
    if isinstance(value, list):
        return [uploads(each, files) for each in value]
    if not (isinstance(value, str) and value in files):
        names = ", ".join(to_json(str(name)) for name in list(files)[:_NAMES_SHOWN]) or "none"
        raise RefusedError(f"no file of that name was supplied. The supplied files are: {names}.")
    content = files[value]
    if not isinstance(content, bytes | bytearray):
        raise ArgumentError(f"files must map each name to bytes, not {type(content).__name__}.")
    return Upload(value, bytes(content))
