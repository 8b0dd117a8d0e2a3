"""The result of a replay: what each step offered, and the metrics over all the steps."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

# Fractions from 0 to 1, of which more is better.
RUN_SHARES = ("first_calls_offered", "calls_offered", "whole_runs")
# Means over the steps, of which less is better. The last is a fraction.
RUN_COSTS = ("tools_in_context", "tokens_in_context", "list_changed")


@dataclass(frozen=True, slots=True)
class Step:
    """One reply of the model's, beside the tools that it would have had.

    Attributes:
        run: The id of its run.
        message: The number of its message in the recording, from 1.
        offered: The tools in the model's context.
        called: The catalog's tools that it calls.
        unknown: The names that it calls and the catalog lacks.
        tokens: An estimate of what the offered tools' schemas cost.
        list_changed: Whether the request's tool list differs from that of the step before.
    """

    run: str
    message: int
    offered: tuple[str, ...]
    called: tuple[str, ...]
    unknown: tuple[str, ...] = ()
    tokens: int = 0
    list_changed: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    """A recorded call of a catalog's tool.

    Attributes:
        run: The id of its run.
        message: The number of the calling message, from 1.
        tool: The tool.
        is_first: Whether this is the run's first use of the tool.
        offered: The tools that were on offer.
    """

    run: str
    message: int
    tool: str
    is_first: bool
    offered: tuple[str, ...]

    @property
    def was_offered(self) -> bool:
        """Whether the tool was on offer."""
        return self.tool in self.offered


@dataclass(frozen=True, slots=True, repr=False)
class RunEvaluation:
    """What `evaluate_runs` returns.

    Attributes:
        runs: The steps of each run, by the run's id.
        options: The session's `top_k`, `max_tools` and `loading`.
    """

    runs: Mapping[str, Sequence[Step]]
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def metrics(self) -> dict[str, float]:
        """The shares of calls and of runs that had their tools, and the mean costs of a step."""
        counts, steps = self._counts(), self._steps()
        later = [step.list_changed for run in self.runs.values() for step in run[1:]]
        return {
            **{key: part / whole for key, (part, whole) in counts.items()},
            "tools_in_context": fmean(len(step.offered) for step in steps),
            "tokens_in_context": fmean(step.tokens for step in steps),
            "list_changed": fmean(later or [0]),
        }

    @property
    def misses(self) -> tuple[Call, ...]:
        """The calls whose tool was not on offer, in the order of the recording."""
        return tuple(call for call in self._calls() if not call.was_offered)

    @property
    def unknown_calls(self) -> dict[str, int]:
        """How often each name that the catalog lacks was called. No metric counts these calls."""
        return dict(Counter(name for step in self._steps() for name in step.unknown).most_common())

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain JSON data. It holds no text of the conversations."""
        counts = self._counts()
        return {
            "options": dict(self.options),
            "runs": len(self.runs),
            "left_out": len(self.runs) - counts["whole_runs"][1],
            "steps": len(self._steps()),
            "metrics": self.metrics,
            "counts": {key: {"count": part, "of": whole} for key, (part, whole) in counts.items()},
            "unknown_calls": self.unknown_calls,
            "misses": [asdict(miss) | {"offered": list(miss.offered)} for miss in self.misses],
        }

    def __repr__(self) -> str:
        means = ", ".join(f"{key} {value:.3f}" for key, value in self.metrics.items())
        return f"<RunEvaluation: {len(self.runs):,} runs, {means}>"

    def _steps(self) -> list[Step]:
        return [step for run in self.runs.values() for step in run]

    def _calls(self) -> Iterator[Call]:
        used: set[tuple[str, str]] = set()
        for step in self._steps():
            for tool in step.called:
                yield Call(step.run, step.message, tool, (step.run, tool) not in used, step.offered)
                used.add((step.run, tool))

    def _counts(self) -> dict[str, tuple[int, int]]:
        """Return the numerator and the denominator of each share."""
        calls = list(self._calls())
        first = [call for call in calls if call.is_first]
        measured = {call.run for call in first}
        broken = {call.run for call in first if not call.was_offered}
        return {
            "first_calls_offered": (sum(call.was_offered for call in first), len(first)),
            "calls_offered": (sum(call.was_offered for call in calls), len(calls)),
            "whole_runs": (len(measured - broken), len(measured)),
        }
