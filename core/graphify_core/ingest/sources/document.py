"""Reading a JSON or YAML document, and the files that its `$ref`s may reach."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

import httpx

from graphify_core.ingest.sources.download import (
    Downloader,
    is_url,
    origin,
    parse_url,
    printable,
    too_large,
)
from graphify_core.ingest.sources.parsing import parse
from graphify_core.ingest.sources.values import as_list
from graphify_core.model import limits
from graphify_core.model.catalog import Notice
from graphify_core.model.errors import ArgumentError, CollectionError, SourceError

COLLECTION_FORMAT = "graphify-collection"

_OPENING_BYTES = 50
_SUFFIXES = (".json", ".yaml", ".yml")
_CHUNK_BYTES = 1 << 20


class Reader:
    """Reads the files of one source, which share a reach, a size limit and a deadline."""

    def __init__(self, downloader: Downloader, allow_refs: Sequence[str]) -> None:
        self._downloader = downloader
        self._folders = [_real_path(entry) for entry in allow_refs if not is_url(entry)]
        self._prefixes = [parse_url(entry) for entry in allow_refs if is_url(entry)]
        self._bytes_left = limits.MAX_SOURCE_BYTES
        self._referenced: dict[str, Document] = {}

    @property
    def bytes_read(self) -> int:
        """The size of the files read so far."""
        return limits.MAX_SOURCE_BYTES - self._bytes_left

    def first_url(self, url: httpx.URL) -> "Document":
        """Read the source itself from a URL. Nothing on this machine is then in reach."""
        raw, final = self._downloader.get(url, self._bytes_left)
        self._folders = []
        self._prefixes += [found.copy_with(raw_path=b"/") for found in (url, final)]
        return self._document(raw, printable(url), str(final))

    def first_file(self, location: str) -> "Document":
        """Read the source itself from a path."""
        path = _real_path(location)
        above = path.parent.parent
        # For a spec in /app, the parent of its folder would be the whole machine.
        self._folders.append(path.parent if above == above.parent else above)
        raw = self._read(Path(os.path.expanduser(location)), location)  # noqa: PTH111 - never raises
        return self._document(raw, location, path.as_uri())

    def referenced(self, uri: str) -> "Document":
        """Read a file that a `$ref` names. The `$ref`s in its data are made absolute."""
        if uri not in self._referenced:
            document = self._referenced_url(uri) if is_url(uri) else self._referenced_file(uri)
            _make_refs_absolute(document.data, document.uri)
            self._referenced[uri] = document
        return self._referenced[uri]

    def _referenced_url(self, uri: str) -> "Document":
        url = parse_url(uri)
        self._check_url(url)
        raw, final = self._downloader.get(url, self._bytes_left, self._check_url)
        return self._document(raw, printable(url), str(final))

    def _check_url(self, url: httpx.URL) -> None:
        steps = unquote(url.path).replace("\\", "/").split("/")
        for prefix in self._prefixes:
            allowed = prefix.path.rstrip("/").split("/")
            inside = steps[: len(allowed)] == allowed and ".." not in steps
            if origin(url) == origin(prefix) and inside:
                return
        raise SourceError(f"{printable(url)} is out of reach. Add its origin to allow_refs.")

    def _referenced_file(self, uri: str) -> "Document":
        parts = urlsplit(uri)
        if parts.scheme != "file" or parts.netloc:
            raise SourceError("only local files and http(s) URLs can be followed.")
        named = url2pathname(parts.path)
        path = _real_path(named)
        if not any(path.is_relative_to(folder) for folder in self._folders):
            raise SourceError(f"{named!r} is out of reach. Add its folder to allow_refs.")
        if path.suffix.lower() not in _SUFFIXES or not os.path.isfile(path):  # noqa: PTH113 - never raises
            raise SourceError(f"there is no JSON or YAML file at {named!r}.")
        return self._document(self._read(path, str(path)), str(path), path.as_uri())

    def _read(self, path: Path, location: str) -> bytes:
        chunks: list[bytes] = []
        try:
            size = path.stat().st_size
            with path.open("rb") as file:
                # A pipe has no size until it is read.
                while size <= self._bytes_left and (chunk := file.read(_CHUNK_BYTES)):
                    chunks.append(chunk)
                    size = max(size, (len(chunks) - 1) * _CHUNK_BYTES + len(chunk))
        except OSError as error:
            raise SourceError(
                f"Cannot read {location}: {error.strerror}. "
                "Give the path of a JSON or YAML file, or an http(s) URL."
            ) from None
        if size > self._bytes_left:
            raise too_large(location)
        return b"".join(chunks)

    def _document(self, raw: bytes, location: str, uri: str) -> "Document":
        self._bytes_left -= len(raw)
        notices: list[Notice] = []
        try:
            data = parse(raw, location, notices)
        except SourceError as error:
            if COLLECTION_FORMAT.encode() in raw[:_OPENING_BYTES]:
                raise CollectionError(
                    f"{location} is a damaged collection (it is cut short, or no longer JSON). "
                    "Build it again from its source."
                ) from error
            raise
        return Document(data, location, tuple(notices), uri, self, raw)


@dataclass(frozen=True, slots=True)
class Document:
    """A parsed file.

    Attributes:
        data: Plain JSON data.
        location: The path, or the URL without its credentials and query.
        notices: What was repaired while parsing.
        uri: What relative `$ref`s start from. It may hold a secret query, so never print it.
        reader: What follows `$ref`s into other files; data from memory has none.
        raw: The bytes that were parsed.
    """

    data: Any = field(repr=False)
    location: str
    notices: tuple[Notice, ...] = ()
    uri: str = field(default="", repr=False)
    reader: Reader | None = field(default=None, repr=False, compare=False)
    raw: bytes = field(default=b"", repr=False, compare=False)


def read_document(
    location: str | os.PathLike[str],
    *,
    headers: Mapping[str, str] | None = None,
    timeout: float = 30,
    allow_refs: Sequence[str] = (),
) -> Document:
    """Read JSON or YAML from a path or an http(s) URL.

    Args:
        location: The path or URL.
        headers: Sent to the URL's own origin only.
        timeout: Seconds for all downloads together, those of `$ref`s included.
        allow_refs: More folders and URL prefixes that `$ref`s may reach.

    Raises:
        SourceError: The file cannot be read or parsed.
        LimitError: It is too large, too deep or too slow.
        ArgumentError: An argument has the wrong type or range.
    """
    if not isinstance(location, (str, os.PathLike)):
        raise ArgumentError(f"A source must be a path or a URL, not {type(location).__name__}.")
    if not (isinstance(timeout, (int, float)) and 0 < timeout < threading.TIMEOUT_MAX):
        raise ArgumentError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    if not isinstance(headers or {}, Mapping):
        raise ArgumentError("headers must be a mapping of names to values.")
    entries = as_list(allow_refs)
    if not all(entry and isinstance(entry, (str, os.PathLike)) for entry in entries):
        raise ArgumentError("allow_refs must be a list of folders and URL prefixes.")
    text = os.fsdecode(location)
    if not text:
        raise SourceError("Cannot read a source: its path is empty.")
    url = parse_url(text.strip()) if is_url(text.strip()) else None
    if url is None and ("://" in text or "\n" in text):
        raise SourceError("A source must be a path or an http(s) URL, not another URL or text.")
    reader = Reader(Downloader(url, headers or {}, timeout), list(map(os.fsdecode, entries)))
    return reader.first_url(url) if url else reader.first_file(text)


def absolute_ref(base: str, ref: str) -> str:
    """Join a `$ref` to the address of its file. One that is malformed stays as it is."""
    try:
        return base + ref if ref.startswith("#") else urljoin(base, ref.replace("\\", "/"))
    except ValueError:
        return ref


def _make_refs_absolute(data: Any, base: str) -> None:
    pending = [data]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(node.get("$ref"), str):
                node["$ref"] = absolute_ref(base, node["$ref"])
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def _real_path(location: str) -> Path:
    try:
        return Path(os.path.realpath(os.path.expanduser(location)))  # noqa: PTH111 - never raises
    except ValueError:
        raise SourceError(f"{location!r} is not a valid path.") from None
