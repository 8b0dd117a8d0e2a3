"""A reply that is an image or another file."""

import re
from dataclasses import dataclass, field
from email.message import Message

import httpx

from graphify_core.model.operation import BINARY, bare_type

# What the providers' models can read, by the first bytes. A provider refuses the whole request
# for any other file, and for one whose media type is wrong, as servers' often are.
_READABLE = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "application/pdf": re.compile(rb"%PDF-"),
}
# In base64 this is 5 MB, Anthropic's limit for an image.
_MAX_IMAGE_BYTES = 3_750_000


@dataclass(frozen=True, slots=True)
class File:
    """A file that an operation returned.

    Attributes:
        name: The name that the server gave it, or else the end of its URL.
        media_type: Its media type.
        content: Its bytes.
        is_for_model: Whether the model is given it, or only the application.
    """

    name: str
    media_type: str
    content: bytes = field(repr=False)
    is_for_model: bool

    @property
    def is_image(self) -> bool:
        """Whether it is an image."""
        return self.media_type.startswith("image/")


def file_of(response: httpx.Response, content: bytes, *, media: bool) -> File:
    """Return a response's body as a file. Without `media`, none is for the model."""
    known = next((kind for kind, start in _READABLE.items() if start.match(content)), "")
    is_too_large = known.startswith("image/") and len(content) > _MAX_IMAGE_BYTES
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")[:1000]
    last = re.split(r"[/\\]", header.get_filename() or response.url.path)[-1]
    name = re.sub(r"[^\w. -]", "_", last)[:100].strip(".") or "file"
    return File(
        name=f"{name}.{known.partition('/')[2]}" if known and "." not in name else name,
        media_type=known or bare_type(response.headers.get("Content-Type", BINARY))[:100],
        content=content,
        is_for_model=media and bool(known) and not is_too_large,
    )
