"""`--min`: the minimum for a metric, overall or for one kind of request."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import click

# Floating-point rounding can leave a mean just below the minimum that it really equals.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Gate:
    """One `--min`; `kind` is empty when it covers every request."""

    kind: str
    metric: str
    minimum: float

    def check(self, report: Mapping[str, Any]) -> dict[str, Any]:
        """Return the gate with the value measured in a report, and whether it passed."""
        from graphify_core.model.errors import did_you_mean

        kinds = report["by_kind"]
        if self.kind and self.kind not in kinds:
            raise click.ClickException(
                f"--min names the kind {self.kind!r}, which no measured request has."
                f"{did_you_mean(self.kind, kinds)}"
            )
        value = (kinds[self.kind] if self.kind else report)["metrics"][self.metric]
        return {**asdict(self), "value": value, "passed": value >= self.minimum - _ROUNDING}


def parse_gates(_context: object, _option: object, given: Sequence[str]) -> list[Gate]:
    """Read each `[KIND:]METRIC=VALUE`."""
    return [_gate(text) for text in given]


def _gate(text: str) -> Gate:
    from graphify_core.evaluation import METRICS

    name, _, number = text.rpartition("=")
    kind, _, metric = name.rpartition(":")
    metric = metric.strip().lower()
    if metric not in METRICS:
        raise click.BadParameter(
            f"write {text!r} like ndcg@10=0.6 or sibling:hit@1=0.7. "
            f"The metrics are {', '.join(METRICS)}."
        )
    try:
        if 0 <= (minimum := float(number)) <= 1:
            return Gate(kind.strip().lower(), metric, minimum)
    except ValueError:
        pass
    raise click.BadParameter(f"{number!r} is not a fraction from 0 to 1, such as 0.6.")
