"""Where tool vectors are kept, so that each is computed once."""

import hashlib
import logging
import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from graphify_core.model.limits import MAX_TOOLS

Vectors = NDArray[np.float32]

_FILE = "vectors-1.sqlite"  # the number is the version of the format
_STORED = np.dtype("<f4")

_logger = logging.getLogger(__name__)
_by_owner: dict[int, dict[object, dict[str, Vectors]]] = {}


def remembered(embedder: object) -> dict[str, Vectors]:
    """Return an embedder's vectors by text, which are kept for as long as it lives.

    They stay off the disk, because nothing says which model a user's object stands for.
    """
    # A bound method is a new object at each mention, and framework objects cannot be hashed.
    owner, method = getattr(embedder, "__self__", embedder), getattr(embedder, "__func__", None)
    if method is None:
        owner = embedder
    if id(owner) not in _by_owner:
        try:
            weakref.finalize(owner, _by_owner.pop, id(owner), None)
        except TypeError:
            return {}
    by_method = _by_owner.setdefault(id(owner), {})
    if method not in by_method or len(by_method[method]) > MAX_TOOLS:
        by_method[method] = {}
    return by_method[method]


def stored(
    model: str, size: int, texts: Sequence[str], embed: Callable[[str], Vectors]
) -> list[Vectors]:
    """Return the texts' vectors from the disk, and compute and store those that are not there."""
    keys = [hashlib.sha256(f"{model}\0{text}".encode()).digest() for text in texts]
    found: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error, OSError, RuntimeError), _database() as database:
        marks = ",".join("?" * len(keys))
        found.update(
            database.execute(
                f"SELECT key, vector FROM vectors WHERE length(vector) = ? AND key IN ({marks})",
                (size * _STORED.itemsize, *keys),
            )
        )
    new = {
        key: embed(text).astype(_STORED).tobytes()
        for key, text in zip(keys, texts, strict=True)
        if key not in found
    }
    if new:
        try:
            with _database() as database:
                database.executemany("REPLACE INTO vectors VALUES (?, ?)", new.items())
        except (sqlite3.Error, OSError, RuntimeError) as error:
            _logger.warning(
                "Tool vectors cannot be cached (%r). Delete %s, or set GRAPHIFY_CACHE to a folder "
                "that you can write to.",
                error,
                _FILE,
            )
    found |= new
    return [np.frombuffer(found[key], _STORED) for key in keys]


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = Path(os.environ.get("GRAPHIFY_CACHE") or caches / "graphify-integrations").expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / _FILE)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        yield database
