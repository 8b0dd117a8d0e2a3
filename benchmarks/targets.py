"""The project's targets, each beside the figure that a run's results give for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.peers import Json
from benchmarks.suites import REAL_APIS
from benchmarks.systems import OURS, OURS_EMBEDDED, PEERS


@dataclass(frozen=True, slots=True)
class Target:
    """A figure with its bound. `value` is `None` if the run did not measure it."""

    measure: str
    value: float | None
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def met(self) -> bool | None:
        """Whether the figure is within its bound; `None` if there is no figure or no bound."""
        if self.value is not None and self.at_least is not None:
            return self.value >= self.at_least
        if self.value is not None and self.at_most is not None:
            return self.value <= self.at_most
        return None


def targets(results: Json) -> list[Target]:
    """Return every target, measured or not. Held-out suites count towards none."""
    held_out = results["held_out"]
    quality, verdicts = (
        {suite: found for suite, found in results[part].items() if suite not in held_out}
        for part in ("quality", "selector")
    )
    return [*_quality(quality), *_speed(results["speed"]), *_selector(list(verdicts.values()))]


def ndcg(systems: Json, system: str) -> float | None:
    """Return a system's nDCG@10 on one suite, times 100."""
    return pooled([systems], system, "all", "ndcg@10")


def mean_ndcg(quality: Json, suites: Sequence[str], system: str) -> float | None:
    """Return the mean over suites, if the system ran on every one."""
    values = [v for name in suites if (v := ndcg(quality.get(name, {}), system)) is not None]
    return fmean(values) if values and len(values) == len(suites) else None


def pooled(suites: Iterable[Json], system: str, group: str, metric: str) -> float | None:
    """Return a metric over one group's requests in all the suites, times 100."""
    parts = [part for systems in suites if (part := systems.get(system, {}).get(group))]
    if not parts:
        return None
    return 100 * fmean([part[metric] for part in parts], [part["requests"] for part in parts])


def best_peer(systems: Json, among: Iterable[str] = PEERS) -> tuple[float, str] | None:
    """Return the best nDCG@10 of a peer on one suite, and that peer."""
    scores = [(value, peer) for peer in among if (value := ndcg(systems, peer)) is not None]
    return max(scores, default=None)


def _leads(quality: Json, among: Sequence[str]) -> dict[str, float]:
    return {
        suite: ours - best[0]
        for suite, systems in quality.items()
        if (ours := ndcg(systems, OURS)) is not None and (best := best_peer(systems, among))
    }


def _missing(quality: Json, among: Sequence[str]) -> str:
    absent = [peer for peer in among if not any(peer in systems for systems in quality.values())]
    return f"; without {', '.join(absent)}" if absent else ""


def _quality(quality: Json) -> Iterator[Target]:
    plain, embedded = (mean_ndcg(quality, REAL_APIS, each) for each in (OURS, OURS_EMBEDDED))
    yield Target("nDCG@10, mean of the five real APIs", plain, at_least=68)
    everyone, keyword = list(PEERS), [name for name, peer in PEERS.items() if peer.keyword]
    leads = _leads(quality, everyone)
    yield Target(
        "nDCG@10 lead over each suite's best peer, mean",
        fmean(leads.values()) if leads else None,
        at_least=15,
        note=f"{len(leads)} suites{_missing(quality, everyone)}",
    )
    leads = _leads(quality, keyword)
    yield Target(
        "Smallest lead over a keyword peer",
        min(leads.values(), default=None),
        at_least=0,
        note=min(leads, key=leads.__getitem__, default="") + _missing(quality, keyword),
    )
    suites = quality.values()
    yield Target("Hit@1 on sibling requests", pooled(suites, OURS, "kind:sibling", "hit@1"), 72)
    yield Target("Recall@5 on follow-ups", pooled(suites, OURS, "followups", "recall@5"), 75)
    gain = None if plain is None or embedded is None else embedded - plain
    yield Target("nDCG@10 gained by embeddings, real APIs", gain, at_least=3)


def _speed(speed: Json) -> Iterator[Target]:
    def ratio(size: str, key: str, peer: str) -> float | None:
        run = speed.get(size, {})
        return run[OURS][key] / run[peer][key] if OURS in run and peer in run else None

    yield Target(
        "Median request, 500 tools, x LangChain", ratio("500", "median_ms", "langchain"), at_most=1
    )
    yield Target(
        "Median request, 50,000 tools, x bm25s", ratio("50000", "median_ms", "bm25s"), at_most=3
    )
    yield Target("Build, 50,000 tools, x bm25s", ratio("50000", "build_s", "bm25s"), at_most=6)
    peak = speed.get("50000", {}).get(OURS, {}).get("peak_mb")
    yield Target("Peak memory, 50,000 tools, GB", peak and peak / 1000, at_most=1.2)


def _selector(suites: Sequence[Json]) -> Iterator[Target]:
    def share(
        measure: str, groups: Iterable[str], part: str, whole: str, **bound: float | None
    ) -> Target:
        counts = [suite[group] for group in groups for suite in suites if group in suite]
        some, total = (sum(count[key] for count in counts) for key in (part, whole))
        return Target(
            measure, 100 * some / total if total else None, note=f"{some} of {total}", **bound
        )

    every = {group for suite in suites for group in suite}
    unanswerable = {"none", "no_tool"}
    # Only the real APIs have kinds; the pooled suites leave near-equivalent tools unlabelled.
    with_kind = every - {"other", "no_tool"}
    flagged, right = ("flagged", "requests"), ("right", "decided")
    yield share("Flagged, of requests that no tool fits, %", unanswerable, *flagged, at_least=70)
    yield share("  of the none rows alone, %", ["none"], *flagged)
    yield share(
        "Flagged, of sibling and chain requests, %", ["sibling", "chain"], *flagged, at_most=10
    )
    for scope, groups in (("with a kind", with_kind), ("all", every)):
        yield share(f"Right, of unambiguous verdicts ({scope}), %", groups, *right, at_least=85)
        yield share(
            "  coverage of answerable requests, %", groups - unanswerable, "decided", "requests"
        )
