"""Labelled requests that a model drafts for `eval`. They are never indexed."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphify_core.enrichment.output_file import Entry, OutputFile
from graphify_core.enrichment.prompts import requests_prompt
from graphify_core.enrichment.replies import REQUEST_CHARS, Texts, bounded_texts
from graphify_core.ingest.files import FilePath, read_text
from graphify_core.model.errors import SourceError
from graphify_core.model.tool import Tool

# `eval` reports each kind by itself, so these are never taken for requests that people wrote.
KIND = "model-labelled"


class RequestsFile(OutputFile):
    """A JSON Lines file of drafted requests.

    Raises:
        SourceError: The path holds something that `enrich` did not write.
    """

    def __init__(self, path: FilePath, languages: Sequence[str]) -> None:
        super().__init__(path, languages)
        self._indexed: set[str] = set()
        self.refresh()

    def load(self, content: bytes) -> None:
        """Read the requests."""
        entries: dict[str, Entry] = {}
        for number, line in enumerate(read_text(self.path).split("\n"), 1):
            if line.strip():
                name, digest, query = self._drafted(line, number)
                earlier = entries[name].texts["requests"] if name in entries else ()
                entries[name] = Entry.stamped(digest, {"requests": (*earlier, query)})
        self.entries = entries

    def _drafted(self, line: str, number: int) -> tuple[str, str, str]:
        """Read a line that `text` could have written. Any other is the user's work."""
        try:
            row = json.loads(line)
            [name], digest, query = row["relevant"], row["digest"], row["query"]
            if row == _row(str(name), str(digest), str(query)):
                return name, digest, query
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise SourceError(
            f"{self.path}, line {number} was not written by enrich, and would be lost. "
            "Keep requests that you wrote or relabelled in another file."
        )

    def keep_apart_from(self, indexed: Iterable[str]) -> None:
        """Accept no request that repeats one of these texts, since it would be found for free."""
        self._indexed = set(map(_words, indexed))

    def is_current(self, tool: Tool) -> bool:
        """Say whether the tool's requests are for the tool as it is now, and none is indexed."""
        entry = self.entries.get(tool.name)
        requests = entry.texts["requests"] if entry else ()
        return super().is_current(tool) and self._indexed.isdisjoint(map(_words, requests))

    def prompt(self, tools: Sequence[Tool]) -> str:
        """Return the prompt for a batch."""
        return requests_prompt(tools, self.languages)

    def texts(self, tool: Tool, entry: Mapping[str, Any]) -> Texts:
        """Return a tool's requests."""
        texts = bounded_texts(entry.get("requests"), 2 + len(self.languages), REQUEST_CHARS)
        return {"requests": self.usable(texts)}

    def usable(self, texts: Iterable[str]) -> tuple[str, ...]:
        """Return the requests that repeat no indexed text, in order."""
        return tuple(sorted(text for text in texts if _words(text) not in self._indexed))

    def reply_tokens(self) -> int:
        """Estimate the tokens that a model writes for one tool."""
        return 30 + 30 * len(self.languages)

    def text(self, entries: Mapping[str, Entry]) -> str:
        """Return one labelled request a line."""
        return "".join(
            json.dumps(_row(name, entry.stamp, query), ensure_ascii=False) + "\n"
            for name, entry in entries.items()
            for query in entry.texts["requests"]
        )


def _row(name: str, digest: str, query: str) -> dict[str, Any]:
    return {"query": query, "relevant": [name], "kind": KIND, "digest": digest}


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
