"""What the two files that `enrich` writes have in common: an entry for each tool, kept current."""

import hashlib
import json
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from graphify_core.enrichment.asking import Reading
from graphify_core.enrichment.replies import Texts, find_entries, quoted
from graphify_core.ingest.files import FilePath, locked, read_bytes, write_atomically
from graphify_core.ingest.sources.values import as_mapping
from graphify_core.model import limits
from graphify_core.model.errors import ArgumentError, LimitError
from graphify_core.model.tool import BYTES_PER_TOKEN, Tool

_DIGEST_CHARS = 12
# The bytes of a file for each of a reply, with indentation, names and digests.
_FILE_OVERHEAD = 1.8
# With this many entries, the file's own mean size is a better guide.
_ENOUGH_ENTRIES = 20


class Entry(NamedTuple):
    """What a model wrote about a tool, and the digest of what it was given.

    Its `marks` name the questions about workflows that have been answered for it since. They also
    hold hashes of what the model wrote, which show someone's edits: `=` and that of its texts, and
    `+` and that of each workflow that starts with the tool.
    """

    digest: str
    texts: Texts
    marks: tuple[str, ...] = ()

    @classmethod
    def stamped(cls, stamp: str, texts: Texts) -> "Entry":
        """Return the entry that a file gives."""
        digest, *marks = stamp.split(" ")
        return cls(digest, texts, tuple(marks))

    @property
    def stamp(self) -> str:
        """The digest and the marks, as a file has them."""
        return " ".join((self.digest, *self.marks))

    @property
    def tracks_edits(self) -> bool:
        """Whether it has the hashes, which the files of earlier releases lack."""
        return any(mark.startswith("=") for mark in self.marks)

    @property
    def is_edited(self) -> bool:
        """Whether someone is known to have written or changed its texts."""
        return not self.digest or (self.tracks_edits and _mark_of(self.texts) not in self.marks)

    def marked(self, mark: str) -> "Entry":
        """Return it with one more mark. Their order does not depend on that of the replies."""
        return self._replace(marks=tuple(sorted({*self.marks, mark}, reverse=True)))


def short_hash(data: Any) -> str:
    """Hash JSON data, for a mark."""
    return f"{zlib.crc32(json.dumps(data, sort_keys=True).encode()):08x}"


def _mark_of(texts: Texts) -> str:
    return f"={short_hash({key: sorted(texts[key]) for key in texts})}"


class OutputFile(ABC):
    """A file of model-written entries, with the question that fills it.

    Attributes:
        path: Where it is.
        languages: The languages to write in, the main one first.
        entries: The entries by tool name, as they are in the file.
    """

    def __init__(self, path: FilePath, languages: Sequence[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"Expected the path of a file to write, not {type(path).__name__}.")
        self.path = os.fspath(path)
        self.languages = tuple(languages)
        self.entries: dict[str, Entry] = {}
        self._content = b""

    @abstractmethod
    def load(self, content: bytes) -> None:
        """Read the file, which is not blank, and refuse one that `enrich` did not write."""

    @abstractmethod
    def prompt(self, tools: Sequence[Tool]) -> str:
        """Return the prompt for a batch."""

    @abstractmethod
    def texts(self, tool: Tool, entry: Mapping[str, Any]) -> Texts:
        """Return the bounded lists in a tool's part of a reply."""

    @abstractmethod
    def reply_tokens(self) -> int:
        """Estimate the tokens that a model writes for one tool."""

    @abstractmethod
    def text(self, entries: Mapping[str, Entry]) -> str:
        """Return the file's content for some entries, which are in name order."""

    def read(self, reply: str, tools: Sequence[Tool]) -> Reading[Texts]:
        """Read the reply for a batch. A tool with an empty list has no answer."""
        named = {tool.name: tool for tool in tools}
        entries = find_entries(reply, named)
        unusable = f"the reply was not the JSON asked for: {quoted(reply)!r}"
        problems = dict.fromkeys(named, "the reply left it out" if entries else unusable)
        answers = {}
        for name, entry in entries.items():
            texts = self.texts(named[name], entry)
            if empty := [key for key in texts if not texts[key]]:
                problems[name] = f"the reply had no usable {' or '.join(empty)}"
            else:
                answers[name] = texts
        return Reading(answers, problems)

    def refresh(self) -> None:
        """Read the file, unless it is as it was last read or written."""
        exists = os.path.exists(os.path.expanduser(self.path))  # noqa: PTH110, PTH111 - never raise
        content = read_bytes(self.path, limits.MAX_OVERLAY_BYTES) if exists else b""
        if content != self._content and content.strip():
            self.load(content)
        self._content = content

    def digest(self, tool: Tool) -> str:
        """Hash what a tool says of itself, and the languages.

        Derived metadata is left out, so a new release of this library asks nothing again.
        """
        main, *others = map(str.casefold, self.languages)
        arguments = as_mapping(tool.parameters.get("properties"))
        choices = {name: as_mapping(schema).get("enum") for name, schema in arguments.items()}
        stated = [tool.summary, tool.description, tool.annotations.get("server"), choices]
        text = json.dumps([stated, main, sorted(others)], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_CHARS]

    def is_current(self, tool: Tool) -> bool:
        """Say whether the tool's entry was written for the tool as it is now."""
        entry = self.entries.get(tool.name)
        return entry is not None and entry.digest == self.digest(tool)

    def entry(self, tool: Tool, texts: Texts) -> Entry:
        """Return a tool's entry for a model's texts. If the old one was edited, its texts stay."""
        mark, old = _mark_of(texts), self.entries.get(tool.name)
        if old and old.is_edited:
            texts = {key: self.usable({*texts[key], *old.texts[key]}) for key in texts}
        return Entry(self.digest(tool), texts, (mark,))

    def usable(self, texts: Iterable[str]) -> tuple[str, ...]:
        """Return the texts that an entry may hold, in order."""
        return tuple(sorted(texts))

    def add(self, answers: Sequence[tuple[Tool, Texts]]) -> None:
        """Save what a model wrote, except for the tools that another process has done since."""
        with self.changing() as entries:
            due = (each for each in answers if not self.is_current(each[0]))
            entries |= {tool.name: self.entry(tool, texts) for tool, texts in due}

    def drop(self, names: Collection[str]) -> None:
        """Save the file without some tools."""
        with self.changing() as entries:
            for name in names:
                entries.pop(name, None)

    @contextmanager
    def changing(self) -> Iterator[dict[str, Entry]]:
        """Yield the entries that are in the file now, whoever wrote them, and then save them.

        Raises:
            SourceError: It cannot be written.
            LimitError: It would be too large to read back.
        """
        with locked(self.path):
            self.refresh()
            entries = dict(self.entries)
            yield entries
            self.write(dict(sorted(entries.items())))

    def write(self, entries: dict[str, Entry]) -> None:
        """Replace the file in one step. Only `changing` calls this."""
        text = self.text(entries)
        self._check_size(len(content := text.encode()))
        write_atomically(self.path, text)
        self.entries, self._content = entries, content

    def check_room(self, names: Collection[str], dropped: int, further_bytes: int) -> None:
        """Refuse to go on if the file will be too large once it has an entry for each name."""
        size, count = len(self._content), len(self.entries)
        each = self.reply_tokens() * BYTES_PER_TOKEN * _FILE_OVERHEAD
        if count >= _ENOUGH_ENTRIES:
            each = size / count
        added = sum(name not in self.entries for name in names) - dropped
        self._check_size(size + added * each + further_bytes)

    def _check_size(self, size: float) -> None:
        if size > limits.MAX_OVERLAY_BYTES:
            raise LimitError(
                f"{self.path} would be over the limit of {limits.MAX_OVERLAY_BYTES:,} bytes. "
                "Enrich the catalog in parts, with a file for each. What it holds is kept."
            )
