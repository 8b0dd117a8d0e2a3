"""Which tools take a value, going by its form: `PAY-1432` fits `^[A-Z]+-[0-9]+$`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from graphify_core.ingest.semantics.id_forms import Matcher, matcher
from graphify_core.model.facts import Facts, IdForm

_MOST_PATTERNS = 500  # the commonest; each is tried on every value of a request
# A pattern that accepts one of these accepts almost any id, and so tells nothing.
_ORDINARY_VALUES = ("name", "my-name", "my_name_2", "12345", "7", "Name", "a/b")


class IdForms:
    """The patterns of a catalog's arguments. They are compiled when a request first has a value."""

    def __init__(self, tools: Sequence[Facts]) -> None:
        self._tools = tools
        self.takers = lru_cache(1 << 10)(self._takers)

    @cached_property
    def _forms(self) -> list[tuple[Matcher, list[tuple[int, IdForm]]]]:
        holders: dict[str, list[tuple[int, IdForm]]] = defaultdict(list)
        for tool_id, tool in enumerate(self._tools):
            for form in tool.id_forms:
                holders[form.pattern].append((tool_id, form))
        commonest = sorted(holders, key=lambda pattern: -len(holders[pattern]))[:_MOST_PATTERNS]
        return [
            (matches, holders[pattern])
            for pattern in commonest
            if (matches := matcher(pattern)) and not any(map(matches, _ORDINARY_VALUES))
        ]

    def _takers(self, value: str) -> tuple[dict[int, float], str]:
        """Return how sure each tool that takes a value is, and what the value mostly identifies."""
        certainty: dict[int, float] = {}
        votes: Counter[tuple[float, str]] = Counter()
        for matches, holders in self._forms:
            for tool_id, form in holders if matches(value) else ():
                certainty[tool_id] = max(certainty.get(tool_id, 0.0), form.certainty)
                votes[form.certainty, form.entity] += 1
        surest = max(certainty.values(), default=0.0)
        entities = [(count, entity) for (sure, entity), count in votes.items() if sure == surest]
        count, entity = max(entities, default=(0, ""))
        return certainty, entity if 2 * count > sum(each for each, _ in entities) else ""
