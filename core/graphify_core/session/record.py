"""The selection record: the one allow-list of what may leave the process.

Every value is a number, a flag, a fixed code, or a word of the catalog. Requests, arguments,
results, errors and a tool's free-form metadata have no way in.
"""

import json
from typing import Any

from graphify_core.ingest.sources.names import MAX_NAME_CHARS
from graphify_core.model.result import Hit
from graphify_core.model.tool import Tool
from graphify_core.search.verdict import judge_choice
from graphify_core.session.selection import Selection

Record = dict[str, Any]

VERSION = 1
# What a tracer is told in place of the request.
WITHHELD = "(request not recorded)"

_PREFIX = "graphify"
_FLAT = ("event", "selection_id", "trigger", "tools_bound", "tokens_used", "tokens_saved")
_FLAT_VERDICT = ("selected_target", "ambiguous")
_FLAT_CALL = {"tool": "called_tool", "agrees": "agrees", "success": "success"}
# Five rows of this size leave room in 4 kB for the rest of a record and its flat keys.
_ROW_BYTES = 560
_MOST_TERMS = 6
_MOST_SUGGESTIONS = 3
_WORD_BYTES = 40


def selection_record(selection: Selection) -> Record:
    """Return a selection as plain JSON data."""
    ranking, snapshot = selection.ranking, selection.snapshot
    verdict = ranking.verdict
    used = sum(snapshot.costs[name] for name in selection.bound)
    return {
        "version": VERSION,
        "event": "selection",
        "selection_id": selection.id,
        "trigger": selection.trigger,
        "catalog_size": len(snapshot.tools),
        "tools_bound": len(selection.bound),
        "tokens_used": used,
        "tokens_saved": snapshot.tokens - used,
        "token_budget_used": ranking.tokens,
        "notes": list(ranking.notes),
        "target_selector": {
            "selected_target": _name(selection, verdict.selected_target),
            "ambiguous": verdict.ambiguous,
            "reason_codes": list(verdict.reason_codes),
            "margin": verdict.margin,
        },
        "results": [_row(selection, row, place) for place, row in enumerate(ranking.hits, 1)],
    }


def call_record(
    selection: Selection, tool: Tool | None, *, success: bool, after_search: bool
) -> Record:
    """Return a selection with one call that followed it. `tool` is `None` for a made-up name."""
    verdict = judge_choice(selection.ranking.verdict, selection.ranking.hits, tool, "")
    call = {
        "tool": _name(selection, tool.name) if tool else None,
        "success": success,
        "agrees": verdict.agrees,
        "reason_code": verdict.reason_codes[-1],
        "preferred_sibling": _name(selection, verdict.preferred_sibling),
        "after_search": after_search,
    }
    return {**selection_record(selection), "event": "call", "call": call}


def flat_keys(record: Record) -> dict[str, str | int | bool]:
    """Return the few scalars that traces are filtered by. One with no value is left out."""
    values = {key: record[key] for key in _FLAT}
    values |= {key: record["target_selector"][key] for key in _FLAT_VERDICT}
    if call := record.get("call"):
        values |= {name: call[key] for key, name in _FLAT_CALL.items()}
    return {f"{_PREFIX}_{key}": value for key, value in values.items() if value is not None}


def trace_metadata(record: Record) -> dict[str, Any]:
    """Return a run's metadata: the flat keys, and the whole record under `graphify`."""
    return {**flat_keys(record), _PREFIX: record}


def _row(selection: Selection, row: Hit, place: int) -> Record:
    tool = row.tool
    terms = [term for term in row.matched_terms if _size(term) <= _WORD_BYTES][:_MOST_TERMS]
    record: Record = {
        "name": _name(selection, tool.name),
        "rank": place,
        "score": row.score,
        "score_breakdown": row.to_dict()["score_breakdown"],
        "semantic_evidence": {
            "canonical_action": tool.action,
            "primary_resource": _clipped(tool.resource),
            "result_shape": tool.shape,
            "matched_terms": terms,
        },
    }
    if row.expanded_from:
        record["expanded_from"] = _name(selection, row.expanded_from)
    if row.suggestions:
        record["suggestion_ids"] = list(row.suggestions[:_MOST_SUGGESTIONS])
    if tool.safe_name not in selection.bound:
        record["bound"] = False
    if _size(record) > _ROW_BYTES:
        record["score_breakdown"] = {k: v for k, v in record["score_breakdown"].items() if v}
    while terms and _size(record) > _ROW_BYTES:
        terms.pop()
    return record


def _name(selection: Selection, name: str | None) -> str | None:
    """Return a tool's name, or its safe name where the name is too long to record."""
    if name is None or _size(name) <= MAX_NAME_CHARS + len('""'):
        return name
    return selection.snapshot.graph.tools[name].safe_name


def _clipped(word: str) -> str:
    word = word[:_WORD_BYTES]
    while _size(word) > _WORD_BYTES:
        word = word[:-1]
    return word


def _size(value: object) -> int:
    return len(json.dumps(value))
