"""A response's body as it arrives, within a size limit and a time limit."""

import codecs
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from graphify_core.model.operation import is_json_sequence

# The most that is read of JSON or a file, which are of use only whole.
MAX_BODY_BYTES = 8_000_000

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
_GZIP_FIRST_BYTE = b"\x1f"
_ZLIB_CODINGS = ("gzip", "x-gzip", "deflate")
_OTHER_CODINGS = ("br", "zstd", "compress")
# Python's own codecs, which are no character sets. Some take time in the square of the text.
_NOT_CHARSETS = ("idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape")
_JSON_START = re.compile(r"\ufeff?\s*[\[{]")
_FILE_START = re.compile(rb"%PDF-|GIF8|\xff\xd8\xff")
# Text has no NUL, and few bytes that its encoding cannot read.
_MAX_UNREADABLE = 0.05
_SAMPLE_CHARS = 20_000


class _Unpacker:
    """Unpacks zlib data, or gzip data of any number of members, a bounded amount at a time.

    Attributes:
        is_unfinished: Whether the data so far stops inside a member.
    """

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_ZLIB_OR_GZIP)
        self.is_unfinished = False

    def unpack(self, piece: bytes, room: int) -> bytes:
        unpacked = bytearray()
        while piece and len(unpacked) < room:
            if self._member.eof:
                if not piece.startswith(_GZIP_FIRST_BYTE):
                    break  # padding
                self._member = zlib.decompressobj(_ZLIB_OR_GZIP)
            unpacked += self._member.decompress(piece, room - len(unpacked))
            piece, self.is_unfinished = self._member.unused_data, not self._member.eof
        return bytes(unpacked)


class Content:
    """Collects and unpacks a body. httpx's own decoders would unpack any amount at once.

    Args:
        response: The response, whose body is still to be read.
        max_chars: How much of a text body is wanted; `None` if all of it is.
        deadline: When to stop reading, by `time.monotonic`.

    Attributes:
        response: The response.
        charset: The character set of the body.
        is_full: Whether the size limit stopped the reading.
        is_slow: Whether the time limit did.
        problem: Why the body cannot be read; empty if it can.
    """

    def __init__(self, response: httpx.Response, max_chars: int | None, deadline: float) -> None:
        self.response = response
        self.is_full = self.is_slow = False
        self.problem = ""
        self._deadline = deadline
        self._data = bytearray()
        self.charset = _charset(response)
        self._decoder = codecs.getincrementaldecoder(self.charset)(errors="replace")
        self._chars = 0
        self._max_chars = max_chars
        self._unpacker = None
        if response.is_stream_consumed:  # by a mock transport, or by a client's event hook
            self._keep(response.content)
            return
        stated = response.headers.get("Content-Encoding", "").lower().replace(",", " ").split()
        codings = [each for each in stated if each in (*_ZLIB_CODINGS, *_OTHER_CODINGS)]
        if len(codings) == 1 and codings[0] in _ZLIB_CODINGS:
            self._unpacker = _Unpacker()
        elif codings:
            self.problem = f"it is packed as {', '.join(codings[:3])}, which was not asked for"

    def take(self, piece: bytes) -> bool:
        """Keep a piece of the body as it was sent, and say whether more is wanted."""
        if self._unpacker is not None:
            try:
                piece = self._unpacker.unpack(piece, MAX_BODY_BYTES + 1 - len(self._data))
            except zlib.error:
                self.problem = "its compressed data is damaged"
        if self.problem:
            return False
        self._keep(piece)
        if time.monotonic() > self._deadline:
            self.is_slow = True
        return not (self.is_slow or self.is_full)

    def _keep(self, piece: bytes) -> None:
        piece = piece[: MAX_BODY_BYTES + 1 - len(self._data)]
        self._data += piece
        self.is_full = len(self._data) > MAX_BODY_BYTES
        if self._max_chars is None:
            return
        try:
            self._chars += len(self._decoder.decode(piece))
        except UnicodeError:  # UTF-16 without a byte order mark
            self._chars += len(piece)
        if self._chars > self._max_chars:
            if self.response.is_success and (self.may_be_json or not self.is_text):
                self._max_chars = None
            else:
                self.is_full = True

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep what has arrived if a stream, such as a log or a watch, stops sending."""
        try:
            yield
        except httpx.ReadTimeout:
            self.is_slow = True
        if self.is_whole and self._unpacker is not None and self._unpacker.is_unfinished:
            self.problem = "its compressed data is damaged"

    @property
    def is_whole(self) -> bool:
        """Whether the body was read to its end."""
        return not (self.is_full or self.is_slow)

    @property
    def data(self) -> bytes:
        """The unpacked bytes."""
        return bytes(self._data)

    @property
    def text(self) -> str:
        """The body as text."""
        return self.data.decode(self.charset, "replace").removeprefix("\ufeff")

    @property
    def _sample(self) -> str:
        return self._data[:_SAMPLE_CHARS].decode(self.charset, "replace")

    @property
    def is_text(self) -> bool:
        """Whether the body is text, whatever its media type says."""
        sample = self._sample
        is_unreadable = sample.count("\ufffd") > _MAX_UNREADABLE * len(sample)
        return not ("\0" in sample or is_unreadable or _FILE_START.match(self._data[:8]))

    @property
    def may_be_json(self) -> bool:
        """Whether the body starts as a JSON object or array does."""
        is_sequence = is_json_sequence(self.response.headers.get("Content-Type", ""))
        return not is_sequence and _JSON_START.match(self._sample) is not None


def _charset(response: httpx.Response) -> str:
    """Return the stated character set, or UTF-8 if it is none that text can be read in."""
    try:
        name = codecs.lookup(response.encoding or "utf-8").name
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        return "utf-8"
    return "utf-8" if name in _NOT_CHARSETS else name
