"""The generated overlay: keywords and examples for each tool."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from graphify_core.enrichment.output_file import Entry, OutputFile
from graphify_core.enrichment.prompts import enrichment_prompt
from graphify_core.enrichment.replies import KEYWORD_CHARS, REQUEST_CHARS, Texts, bounded_texts
from graphify_core.ingest.files import FilePath
from graphify_core.ingest.overlay import Generation, overlay_text, read_overlays
from graphify_core.model.errors import SourceError
from graphify_core.model.tool import Tool

_HEADER = """\
# A model wrote this overlay, and `graphify-tools enrich` keeps it current. An edit here lasts until
# its tool changes. Put lasting corrections in an overlay of your own, which wins over this one.
"""
_ONE_LINE = 10_000


class OverlayFile(OutputFile):
    """The overlay that `enrich` writes. With no languages given, it keeps those that it has.

    Raises:
        SourceError: The path holds something that `enrich` did not write.
    """

    def __init__(self, path: FilePath, languages: Sequence[str]) -> None:
        super().__init__(path, languages)
        # YAML is slow to write, and the file is saved after every reply.
        self._lines: dict[str, tuple[Entry, str, str]] = {}
        earlier = self._load() if self.has_content() else Generation()
        self.languages = self.languages or earlier.languages or ("en",)

    def _load(self) -> Generation:
        try:
            [overlay] = read_overlays(self.path)
        except SourceError as error:
            raise SourceError(f"enrich will not replace a file it cannot read. {error}") from None
        if overlay.generated is None:
            raise SourceError(
                f"{self.path} was not written by enrich, and would be lost. "
                "Write to another file, and give both as overlays."
            )
        digests = overlay.generated.digests
        self.entries = {
            name: Entry(digests.get(name, ""), texts) for name, texts in overlay.tools.items()
        }
        return overlay.generated

    def prompt(self, tools: Sequence[Tool]) -> str:
        """Return the prompt for a batch."""
        return enrichment_prompt(tools, self.languages)

    def read(self, tool: Tool, entry: Mapping[str, Any]) -> Texts:
        """Return a tool's keywords and examples, up to a few more than were asked for."""
        further = len(self.languages) - 1
        return {
            "keywords": bounded_texts(entry.get("keywords"), 12 + 8 * further, KEYWORD_CHARS),
            "examples": bounded_texts(entry.get("examples"), 8 + 4 * further, REQUEST_CHARS),
        }

    def reply_tokens(self) -> int:
        """Estimate the tokens that a model writes for one tool."""
        return 90 + 40 * (len(self.languages) - 1)

    def text(self, entries: Mapping[str, Entry]) -> str:
        """Return the overlay as YAML, or as JSON if the file's name says so."""
        if self.path.lower().endswith(".json"):
            return json.dumps(self._data(entries), ensure_ascii=False, indent=2) + "\n"
        if not entries:
            return _HEADER + overlay_text(self._data(entries))
        for name, entry in entries.items():
            if name not in self._lines or self._lines[name][0] != entry:
                tool = _lines_under({"tools": {name: _lists(entry)}}, depth=1)
                digest = _lines_under({"generated": {"digests": {name: entry.digest}}}, depth=2)
                self._lines[name] = entry, tool, digest
        _, tools, digests = zip(*(self._lines[name] for name in entries), strict=True)
        languages = overlay_text({"generated": {"languages": list(self.languages)}})
        return "".join((_HEADER, "tools:\n", *tools, languages, "  digests:\n", *digests))

    def _data(self, entries: Mapping[str, Entry]) -> dict[str, Any]:
        digests = {name: entry.digest for name, entry in entries.items()}
        return {
            "tools": {name: _lists(entry) for name, entry in entries.items()},
            "generated": {"languages": list(self.languages), "digests": digests},
        }


def _lists(entry: Entry) -> dict[str, list[str]]:
    return {key: list(texts) for key, texts in entry.texts.items()}


def _lines_under(data: Mapping[str, Any], depth: int) -> str:
    """Return some data as YAML, without the lines of its first `depth` keys."""
    return overlay_text(data, width=_ONE_LINE).split("\n", depth)[depth]
