"""The signals that come from a conversation's other messages, each read once when it arrived."""

from collections import defaultdict

import numpy as np

from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

# The points for a tool of strength 1. The first three are chosen on recorded runs, which hold no
# example of the others. Those are large enough to put their tools first.
POINTS = {
    "earlier_turns": 6.0,
    "assistant_text": 26.0,
    "related_to_calls": 22.0,
    "handoff": 70.0,
    "custom_query": 70.0,
    "named_in_result": 70.0,
}
_CANDIDATES = 20


class Mentions(Stage):
    """Finds and scores the tools that earlier messages point to. Outside a session it is idle."""

    name = "mentions"

    def retrieve(self, table: ScoreTable) -> None:
        """Add the tools that the messages point to most strongly."""
        if conversation := table.request.conversation:
            totals: dict[int, float] = defaultdict(float)
            for signal, strengths in conversation.mentions.items():
                for name in strengths.keys() & table.index.ids.keys():
                    totals[table.index.ids[name]] += (
                        strengths[name] * POINTS[signal] * table.weight(signal)
                    )
            ranked = sorted((-total, tool_id) for tool_id, total in totals.items() if total)
            table.retrieve([tool_id for _, tool_id in ranked], _CANDIDATES + table.request.top_k)

    def score(self, table: ScoreTable) -> None:
        """Give each source's points under its own signal."""
        if not (conversation := table.request.conversation):
            return
        for signal, strengths in conversation.mentions.items():
            if found := table.by_column(strengths):
                # A custom query is written for this step, and is never from an earlier turn.
                carried = 1.0 if signal == "custom_query" else table.carried
                points = POINTS[signal] * table.weight(signal) * carried
                table.add(signal, list(found), np.array(list(found.values())) * points)
