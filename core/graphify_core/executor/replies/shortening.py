"""Making JSON data fit a size by leaving out whole items."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from graphify_core.executor.replies.json_text import dump

# An object with more long fields than this, and little room for each, is a table of entries.
_FEW_FIELDS = 3
_MIN_FIELD_CHARS = 200
_MAX_DEPTH = 20
_PATH_CHARS = 80


@dataclass(frozen=True, slots=True)
class Cut:
    """What was left out at one place.

    Attributes:
        path: The place, such as `data[0].body`; empty for the whole reply.
        unit: What was counted.
        kept: How many are shown.
        total: How many there were.
    """

    path: str
    unit: Literal["items", "fields", "long fields", "characters"]
    kept: int
    total: int

    def sentence(self, *, is_whole: bool) -> str:
        """Say what is shown and what is not. Of a reply that was not all read, more may exist."""
        place = f" of {self.path[:_PATH_CHARS]}" if self.path else ""
        least = "" if is_whole else "at least "
        return (
            f"Shown: the first {self.kept} of {least}{self.total} {self.unit}{place}; "
            f"{least}{self.total - self.kept} left out."
        )


def shortened(value: Any, room: int, cuts: list[Cut], path: str = "", depth: int = 0) -> Any:
    """Return a value that takes about `room` characters at most, and add what is cut to `cuts`.

    A list keeps its first items whole. An object keeps its short fields, such as a cursor or a
    total, and its long fields share the rest. Only an item that is too long alone is cut inside.
    """
    if isinstance(value, str):
        return _text(value, room, cuts, path)
    if isinstance(value, list):
        kept = _fitting((len(dump(item)) + 1 for item in value), room - 1)
        shown = max(kept, 1) if depth < _MAX_DEPTH else kept
        if shown < len(value):
            cuts.append(Cut(path, "items", shown, len(value)))
        if value and shown > kept:
            return [shortened(value[0], room - 2, cuts, f"{path}[0]", depth + 1)]
        return value[:kept]
    return _object(value, room, cuts, path, depth) if isinstance(value, dict) else value


def _object(value: dict[str, Any], room: int, cuts: list[Cut], path: str, depth: int) -> Any:
    keys = {key: len(dump(key)) + 2 for key in value}
    sizes = {key: len(dump(field)) for key, field in value.items()}
    share = _share(sorted(sizes.values()), room - 1 - sum(keys.values()))
    long = {key for key, size in sizes.items() if size > share}
    is_crowded = len(long) > _FEW_FIELDS and share < _MIN_FIELD_CHARS
    if long and (is_crowded or share < len('"…"') or depth >= _MAX_DEPTH):
        costs = {key: keys[key] + sizes[key] for key in value}
        if left_out := _last_long_fields(costs, long, room - 1):
            cuts.append(Cut(path, "long fields", len(long) - len(left_out), len(long)))
            return {key: field for key, field in value.items() if key not in left_out}
        kept = _fitting(costs.values(), room - 1)
        if kept or len(value) == 1 or depth >= _MAX_DEPTH:
            cuts.append(Cut(path, "fields", kept, len(value)))
            return dict(islice(value.items(), kept))
        cuts.append(Cut(path, "fields", 1, len(value)))
        return _object(dict(islice(value.items(), 1)), room, cuts, path, depth)
    shown = dict(value)
    # The longest comes first, so that the first cut is the main one.
    for key in sorted(long, key=lambda key: (-sizes[key], key)):
        shown[key] = shortened(value[key], share, cuts, f"{path}.{key}" if path else key, depth + 1)
    return shown


def _last_long_fields(costs: dict[str, int], long: set[str], room: int) -> set[str]:
    """Return the long fields to leave out so that all the short ones, such as a cursor, can stay.

    The set is empty if there are no short fields, they take half the room, or no long one fits.
    """
    short = sum(cost for key, cost in costs.items() if key not in long)
    in_order = [key for key in costs if key in long]
    kept = _fitting((costs[key] for key in in_order), room - short)
    return set(in_order[kept:]) if kept and 0 < short < room / 2 else set()


def _share(sizes: list[int], room: int) -> int:
    """Return the most that one of some sorted sizes may take, if the smaller ones stay whole."""
    for at, size in enumerate(sizes):
        share = room // (len(sizes) - at)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def _fitting(sizes: Iterable[int], room: int) -> int:
    count = 0
    for size in sizes:
        room -= size
        if room < 0:
            break
        count += 1
    return count


def _text(text: str, room: int, cuts: list[Cut], path: str) -> str:
    if len(dump(text)) <= room:
        return text
    kept = _fitting((len(dump(char)) - 2 for char in text), room - len('"…"'))
    cuts.append(Cut(path, "characters", kept, len(text)))
    return f"{text[:kept]}…"
