"""`uses_result` and `supplies_input`: following values from one tool to the next."""

import numpy as np

from graphify_core.search.conversation import Strengths
from graphify_core.search.stage import Stage
from graphify_core.search.table import ScoreTable

POINTS_FOR_USING = 3.0
POINTS_FOR_SUPPLYING = 3.0
_LIKELY_NEXT = 4  # how many of the best candidates are asked what they lack
_MOST_PRODUCERS = 3


class DataFlowSupport(Stage):
    """Links tools by the names of their fields. Outside a session it is idle."""

    name = "data_flow"

    def score(self, table: ScoreTable) -> None:
        """Reward tools that take a value which is at hand, or return one which is missing."""
        if conversation := table.request.conversation:
            if conversation.fields:
                _reward_consumers(table, conversation.fields)
            _reward_producers(table, conversation.fields)


def _reward_consumers(table: ScoreTable, known: Strengths) -> None:
    flow = table.index.data_flow
    value = {key: strength * flow.idf.get(key, 0.0) for key, strength in known.items()}
    strengths = [
        max([value.get(key, 0.0) for key in flow.required[tool_id]], default=0.0)
        for tool_id in table.tool_ids
    ]
    points = np.array(strengths) * (POINTS_FOR_USING * table.weight("uses_result"))
    table.add("uses_result", slice(len(strengths)), points)


def _reward_producers(table: ScoreTable, known: Strengths) -> None:
    flow, modules = table.index.data_flow, table.index.modules
    scores, likely = table.scores().tolist(), table.order()[:_LIKELY_NEXT]
    strengths: dict[int, float] = {}
    for column in likely:
        consumer = table.tool_ids[column]
        for key in flow.required[consumer]:
            if key not in known and key in flow.producers:
                producers = np.array(flow.producers[key])
                near = producers[modules[producers] == modules[consumer]].tolist()
                strength = flow.idf[key] * scores[column] / scores[likely[0]]
                for producer in table.join(near, _MOST_PRODUCERS):
                    strengths[producer] = max(strength, strengths.get(producer, 0.0))
    points = POINTS_FOR_SUPPLYING * table.weight("supplies_input")
    table.add("supplies_input", list(strengths), np.array(list(strengths.values())) * points)
