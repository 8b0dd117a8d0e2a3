"""Recorded runs, replayed through our session and through the peers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from statistics import fmean
from time import process_time

from benchmarks.isolation import run_isolated
from benchmarks.peer_input import tool_dicts
from benchmarks.peers import Json
from benchmarks.run_sets import FIRST_RUNS, RunSet
from benchmarks.speed import scaled_catalog
from benchmarks.suites import Suite
from benchmarks.systems import OUR_OPTIONS, OURS, OURS_EMBEDDED, PEERS, Peer
from graphify_core.evaluation import RunEvaluation
from graphify_core.evaluation.replay import MAX_TOOLS, Replayer
from graphify_core.evaluation.run_evaluation import Step
from graphify_core.evaluation.runs import Run
from graphify_core.graph import ToolGraph
from graphify_core.model.errors import SourceError
from graphify_core.model.limits import shorten
from graphify_core.session.messages import Message
from graphify_core.session.options import Loading
from graphify_core.session.session import ToolSession

TIMED_SIZE = 1_000
APPENDING = f"{OURS}, append"
_WINDOW = 5

QueryRule = Callable[[Sequence[Message]], str]
_Steps = dict[str, tuple[Step, ...]]


def last_request(messages: Sequence[Message]) -> str:
    """Return the user's last message, which LlamaIndex's `ObjectIndex` searches with."""
    return next((message.text for message in reversed(messages) if message.role == "user"), "")


def window(messages: Sequence[Message]) -> str:
    """Join the last five user and assistant texts, newest first, since MiniLM cuts off the end."""
    texts = [each.text for each in messages if each.role in ("user", "assistant") and each.text]
    return " ".join(reversed(texts[-_WINDOW:]))


@dataclass(frozen=True, slots=True)
class Setup:
    """A system with how it holds a conversation: our `loading`, or what a peer searches with."""

    system: str
    loading: Loading = "bind"
    query: QueryRule = last_request


SETUPS = {
    OURS: Setup(OURS),
    APPENDING: Setup(OURS, loading="append"),
    OURS_EMBEDDED: Setup(OURS_EMBEDDED),
    "bm25s, last": Setup("bm25s"),
    "bm25s, window": Setup("bm25s", query=window),
    "minilm, last": Setup("minilm"),
    "minilm, window": Setup("minilm", query=window),
}


def measure_runs(setup: Setup, run_set: RunSet, limit: int, seconds: float) -> Json:
    """Return the metrics of a set's `first` runs and, if it has more, of the `remaining` ones.

    Raises:
        TimeLimitError: The system is a peer, and took longer than `seconds`.
    """
    if setup.system in PEERS:
        arguments = (PEERS[setup.system], setup.query, run_set, limit)
        steps = run_isolated(_peer_steps, *arguments, seconds=seconds)
    else:
        steps = _our_steps(setup, run_set, limit)
    runs = list(steps.items())
    parts = {"first": dict(runs[:FIRST_RUNS]), "remaining": dict(runs[FIRST_RUNS:])}
    return {name: _figures(part, run_set) for name, part in parts.items() if part}


def _figures(steps: Mapping[str, Sequence[Step]], run_set: RunSet) -> Json:
    if not any(step.called for run in steps.values() for step in run):
        raise SourceError(f"Too few runs in {run_set.file} call a tool of their catalog.")
    return {"runs": len(steps), **RunEvaluation(steps).metrics}


@lru_cache(maxsize=1)
def _graph(system: str, catalogs: tuple[Path, ...]) -> ToolGraph:
    return ToolGraph.from_url(catalogs, **OUR_OPTIONS[system])


def _our_steps(setup: Setup, run_set: RunSet, limit: int) -> _Steps:
    graph = _graph(setup.system, run_set.catalogs)
    replayer = Replayer.checked(loading=setup.loading)

    def steps(run: Run) -> Iterator[Step]:
        for step, selection in replayer.steps(graph, run):
            if "embedding_failed" in selection.result.notes:
                raise SourceError("The ranking did not run as configured (embedding_failed).")
            yield step

    return {run.id: tuple(steps(run)) for run in run_set.runs(limit)}


def _peer_steps(peer: Peer, query: QueryRule, run_set: RunSet, limit: int) -> _Steps:
    tools = [tool for catalog in run_set.catalogs for tool in tool_dicts(catalog)[0]]
    search, names = cache(peer.build(tools)), {tool["name"] for tool in tools}

    def steps(run: Run) -> Iterator[Step]:
        previous = None
        for reply in run.replies:
            offered = tuple(search(query(run.messages[: reply.seen]), MAX_TOOLS))
            called = tuple(call.name for call in reply.calls if call.name in names)
            # A peer could keep its list while the same tools only change places.
            changed = previous not in (None, set(offered))
            yield Step(run.id, reply.number, offered, called, list_changed=changed)
            previous = set(offered)

    return {run.id: tuple(steps(run)) for run in run_set.runs(limit)}


def measure_step_time(run_sets: Sequence[RunSet], padding: Sequence[Suite], limit: int) -> Json:
    """Return the mean CPU time of a session's step, and of a search with a user's message.

    Each set's own tools are padded to `TIMED_SIZE` with the suites' tools. The two sides take
    turns run by run, each on a graph of its own, so that neither fills the other's caches.
    """
    steps: list[float] = []
    searches: list[float] = []
    for run_set in run_sets:
        own = tool_dicts(run_set.catalogs[0])[0]
        tools = [*own, *scaled_catalog(padding, max(TIMED_SIZE - len(own), 0))]
        stepped, searched = ToolGraph.from_tools(tools), ToolGraph.from_tools(tools)
        for graph in (stepped, searched):
            graph.search("list what is there")  # word lists that load on first use are not timed
        for run in run_set.runs(min(limit, FIRST_RUNS)):
            session = ToolSession(stepped, max_tools=MAX_TOOLS, search_tools=False)
            steps += [_seconds(session.select, run.messages[: r.seen]) for r in run.replies]
            texts = [shorten(each.text) for each in run.messages if each.role == "user"]
            searches += [_seconds(searched.search, text) for text in texts]
    return {"step_ms": 1000 * fmean(steps), "search_ms": 1000 * fmean(searches)}


def _seconds(function: Callable[..., object], argument: object) -> float:
    start = process_time()
    function(argument)
    return process_time() - start
