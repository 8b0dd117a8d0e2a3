"""Reading and writing a user's files. Every error names the file and the cause."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from graphify_core.model import limits
from graphify_core.model.errors import ArgumentError, LimitError, SourceError

FilePath = str | os.PathLike[str]

OWNER_ONLY = 0o600

_CHUNK_BYTES = 1 << 20


def read_bytes(path: FilePath, limit: int) -> bytes:
    """Read a file or a pipe.

    Raises:
        SourceError: It cannot be read.
        LimitError: It holds more than `limit` bytes.
    """
    raw = bytearray()
    with _using(path, "read", SourceError) as place, place.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        while max(size, len(raw)) <= limit and (chunk := file.read(_CHUNK_BYTES)):
            raw += chunk
    if max(size, len(raw)) > limit:
        raise LimitError(f"{path} is over the limit of {limit:,} bytes. Split it into several.")
    return bytes(raw)


def read_text(path: FilePath) -> str:
    """Read UTF-8 text with any line ending. It raises as `read_bytes` does."""
    raw = io.BytesIO(read_bytes(path, limits.MAX_SOURCE_BYTES))
    try:
        return io.TextIOWrapper(raw, "utf-8-sig").read()
    except UnicodeDecodeError:
        raise SourceError(
            f"{path} is not UTF-8 text. Save it again as UTF-8; a spreadsheet calls it 'CSV UTF-8'."
        ) from None


def write_atomically(
    path: FilePath, text: str, error: type[SourceError] = SourceError, *, private: bool = False
) -> None:
    """Replace a file in one step, keeping its permissions and any link to it, or raise `error`.

    With `private`, only its owner can read the file, whatever its permissions were.
    """
    with _using(path, "write", error) as place:
        target = place.resolve()
        draft = target.parent / f".{target.name}.{os.urandom(4).hex()}.tmp"
        try:
            # Permissions are checked when a file is opened, so the draft must start with its own.
            opener = partial(os.open, mode=OWNER_ONLY if private else 0o666)
            with open(draft, "x", encoding="utf-8", opener=opener) as file:
                if target.exists() and not private:
                    draft.chmod(target.stat().st_mode)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _using(path: FilePath, verb: str, error: type[SourceError]) -> Iterator[Path]:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"Expected the path of a file to {verb}, not {type(path).__name__}.")
    if path == "":
        raise error(f"Cannot {verb} a file: its path is empty.")
    try:
        yield Path(path).expanduser()
    except (OSError, ValueError, RuntimeError) as cause:
        problem = getattr(cause, "strerror", cause)
        raise error(f"Cannot {verb} {path}: {problem}. Check the path.") from None
