"""Reading a user's own vocabulary file."""

import os
import re

from graphify_core.errors import SourceError
from graphify_core.files import read_text

_SEPARATOR = re.compile(r"\t|[,;=|]")


def read_vocabulary(path: str | os.PathLike[str]) -> dict[str, str]:
    """Read lines of a phrase, a tab, comma or semicolon, and the words that it stands for.

    Raises:
        SourceError: The file cannot be read, or a line lacks one of its two parts.
    """
    text = read_text(path)
    entries = {}
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell for part in _SEPARATOR.split(line) if (cell := part.strip(' "\xa0'))]
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) == 1:
            raise SourceError(
                f"{path}, line {number}: expected a phrase, a tab, and the words that it stands "
                "for. Start the line with # if it is a title or a comment."
            )
        entries[cells[0].lower()] = " ".join(cells[1:]).lower()
    return entries
