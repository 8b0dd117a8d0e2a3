"""The generated overlay: keywords and examples for each tool, and workflows."""

import json
import re
from collections.abc import Mapping, Sequence, Set
from itertools import chain
from typing import Any

from graphify_core.enrichment.comments import Comments
from graphify_core.enrichment.output_file import Entry, OutputFile, short_hash
from graphify_core.enrichment.prompts import enrichment_prompt
from graphify_core.enrichment.replies import KEYWORD_CHARS, REQUEST_CHARS, Texts, bounded_texts
from graphify_core.ingest.files import FilePath
from graphify_core.ingest.overlay import Generation, overlay_text, read_overlays
from graphify_core.model.errors import SourceError
from graphify_core.model.tool import Tool
from graphify_core.model.workflow import Workflow

_HEADER = """\
# A model wrote this overlay, and `graphify-tools enrich` keeps it current. What you add or
# reword here is kept. Put other corrections in an overlay of your own, which wins over this one.
"""
_ANY_HEADER = re.compile(r"^# A model wrote this overlay.*\n#.* over this one\.\r?$", re.MULTILINE)
_ONE_LINE = 10_000


class OverlayFile(OutputFile):
    """The overlay that `enrich` writes. With no languages given, it keeps those that it has.

    Attributes:
        workflows: The workflows in the file.

    Raises:
        SourceError: The path holds something that `enrich` did not write.
    """

    def __init__(self, path: FilePath, languages: Sequence[str]) -> None:
        super().__init__(path, languages)
        self.workflows: tuple[Workflow, ...] = ()
        self._is_json = self.path.lower().endswith(".json")
        # YAML is slow to write, and the file is saved after every reply.
        self._lines: dict[str, tuple[Entry, str, str]] = {}
        self._workflow_lines: dict[Workflow, str] = {}
        self._comments = Comments()
        self.refresh()
        self.languages = self.languages or ("en",)

    def load(self, content: bytes) -> None:
        """Read the entries, the workflows, the comments and, if none were given, the languages."""
        try:
            [overlay] = read_overlays(self.path)
        except SourceError as error:
            raise SourceError(f"enrich will not replace a file it cannot read. {error}") from None
        if overlay.generated is None:
            raise SourceError(
                f"{self.path} was not written by enrich, and would be lost. "
                "Write to another file, and give both as overlays."
            )
        entries = {}
        for name, texts in overlay.tools.items():
            entries[name] = Entry.stamped(overlay.generated.digests.get(name, ""), texts)
        self.entries, self.workflows = entries, overlay.workflows
        if not self._is_json:
            self._comments = Comments(
                _ANY_HEADER.sub("", content.decode(json.detect_encoding(content)))
            )
        self.languages = self.languages or overlay.generated.languages

    def prompt(self, tools: Sequence[Tool]) -> str:
        """Return the prompt for a batch."""
        return enrichment_prompt(tools, self.languages)

    def texts(self, tool: Tool, entry: Mapping[str, Any]) -> Texts:
        """Return a tool's keywords and examples, up to a few more than were asked for."""
        further = len(self.languages) - 1
        return {
            "keywords": bounded_texts(entry.get("keywords"), 12 + 8 * further, KEYWORD_CHARS),
            "examples": bounded_texts(entry.get("examples"), 8 + 4 * further, REQUEST_CHARS),
        }

    def reply_tokens(self) -> int:
        """Estimate the tokens that a model writes for one tool."""
        return 90 + 40 * (len(self.languages) - 1)

    def outdated(self, tools: Mapping[str, Tool]) -> list[Workflow]:
        """Return the model's workflows that use a tool that has changed since it was described."""
        changed = {n for n in self.entries.keys() & tools.keys() if not self.is_current(tools[n])}
        return self._written_for(changed)

    def _written_for(self, names: Set[str]) -> list[Workflow]:
        """Return the workflows that use some tools, except those that someone added or edited."""
        using = (each for each in self.workflows if not names.isdisjoint(each.steps))
        return [each for each in using if not self._is_edited(each)]

    def _is_edited(self, workflow: Workflow) -> bool:
        first = self.entries.get(workflow.steps[0])
        return first is not None and first.tracks_edits and _mark_of(workflow) not in first.marks

    def write(self, entries: dict[str, Entry]) -> None:
        """Replace the file, without the workflows that are outdated or whose tools have gone."""
        gone = self.entries.keys() - entries.keys()
        stayed = self.entries.keys() - gone
        changed = {name for name in stayed if entries[name].digest != self.entries[name].digest}
        outdated = set(self._written_for(changed))
        self.workflows = tuple(
            each for each in self.workflows if each not in outdated and gone.isdisjoint(each.steps)
        )
        super().write(entries)

    def lacks(self, mark: str, tool: Tool) -> bool:
        """Say whether a tool has keywords, and is still due for a question about workflows."""
        entry = self.entries.get(tool.name)
        return entry is not None and mark not in entry.marks and self.is_current(tool)

    def add_workflows(self, mark: str, answers: Sequence[tuple[Tool, Sequence[Workflow]]]) -> None:
        """Save the workflows that were written for some tools, and mark those tools as done."""
        with self.changing() as entries:
            due = {tool.name: found for tool, found in answers if self.lacks(mark, tool)}
            new = set(chain(*due.values()))
            joined = dict.fromkeys(chain(self.workflows, new))
            self.workflows = tuple(sorted(joined, key=lambda each: (each.steps, each.request)))
            marks = [(name, mark) for name in due]
            marks += [(each.steps[0], _mark_of(each)) for each in new if each.steps[0] in entries]
            for name, each in marks:
                entries[name] = entries[name].marked(each)

    def generation(self) -> Generation:
        """Return the file's `generated` section."""
        digests = {name: entry.stamp for name, entry in self.entries.items()}
        return Generation(languages=self.languages, digests=digests)

    def text(self, entries: Mapping[str, Entry]) -> str:
        """Return the overlay as YAML, or as JSON if the file's name says so."""
        if self._is_json:
            return json.dumps(self._data(entries), ensure_ascii=False, indent=2) + "\n"
        return _HEADER + self._comments.added_to(self._yaml(entries))

    def _yaml(self, entries: Mapping[str, Entry]) -> str:
        if not entries:
            return overlay_text(self._data(entries))
        for name, entry in entries.items():
            if name not in self._lines or self._lines[name][0] != entry:
                tool = _lines_under({"tools": {name: _lists(entry)}}, depth=1)
                digest = _lines_under({"generated": {"digests": {name: entry.stamp}}}, depth=2)
                self._lines[name] = entry, tool, digest
        for each in self.workflows:
            if each not in self._workflow_lines:
                self._workflow_lines[each] = _lines_under({"workflows": [_stated(each)]}, depth=1)
        _, tools, digests = zip(*(self._lines[name] for name in entries), strict=True)
        workflows = [self._workflow_lines[each] for each in self.workflows]
        sections = ("tools:\n", *tools, "workflows:\n" if workflows else "", *workflows)
        languages = overlay_text({"generated": {"languages": list(self.languages)}})
        return "".join((*sections, languages, "  digests:\n", *digests))

    def _data(self, entries: Mapping[str, Entry]) -> dict[str, Any]:
        digests = {name: entry.stamp for name, entry in entries.items()}
        return {
            "tools": {name: _lists(entry) for name, entry in entries.items()},
            **({"workflows": list(map(_stated, self.workflows))} if self.workflows else {}),
            "generated": {"languages": list(self.languages), "digests": digests},
        }


def _mark_of(workflow: Workflow) -> str:
    return f"+{short_hash(_stated(workflow))}"


def _stated(workflow: Workflow) -> dict[str, Any]:
    return workflow.model_dump(mode="json", exclude_defaults=True, exclude={"generated"})


def _lists(entry: Entry) -> dict[str, list[str]]:
    return {key: list(texts) for key, texts in entry.texts.items()}


def _lines_under(data: Mapping[str, Any], depth: int) -> str:
    """Return some data as YAML, without the lines of its first `depth` keys."""
    return overlay_text(data, width=_ONE_LINE).split("\n", depth)[depth]
