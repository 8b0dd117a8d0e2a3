"""What enrichment gains and costs, from recorded replies. Only means are returned."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import thread_time

from benchmarks import peers
from benchmarks.peer_input import tool_dicts
from benchmarks.peers import Json
from benchmarks.quality import ranker_means
from benchmarks.recorded import languages_of, replay
from benchmarks.suites import Suite
from benchmarks.systems import OURS, graph_ranker, search_ranker
from graphify_core.enrichment import Enrichment
from graphify_core.graph import ToolGraph, retrieve_graphify

ENRICHED = "enriched"
ENRICHED_EMBEDDED = "enriched+embedding"
# Peers that are given the same text, to show how much of the gain is the text's alone.
CONTROLS = {"bm25s, enriched": peers.bm25s, "minilm, enriched": peers.minilm}
LEVELS = (OURS, ENRICHED, ENRICHED_EMBEDDED, *CONTROLS)

_TOP_K = 5


def measure_enrichment(suite: Suite, limit: int, rounds: int) -> Json:
    """Return a suite's means at each level, and how much longer an enriched request takes."""
    plain = suite.graph()
    with TemporaryDirectory() as folder:
        overlay = replay(suite, plain, Path(folder) / "enriched.yaml")
    tools = [_with_texts(tool, overlay) for tool in tool_dicts(suite.catalog)[0]]
    rankers = {
        OURS: graph_ranker(plain),
        ENRICHED: graph_ranker(suite.graph(overlay=overlay)),
        ENRICHED_EMBEDDED: graph_ranker(suite.graph(overlay=overlay, embedding="local")),
        **{name: search_ranker(build(tools)) for name, build in CONTROLS.items()},
    }
    queries = list(dict.fromkeys(request.query for request in suite.requests(limit=limit)))
    # Each round has new graphs, so that no request is answered from a cache.
    ratios = [
        _time_ratio(suite.graph(), suite.graph(overlay=overlay), queries) for _ in range(rounds)
    ]
    return {
        "languages": list(languages_of(suite)),
        "quality": {name: ranker_means(ranker, suite, limit) for name, ranker in rankers.items()},
        "time_ratio": median(ratios),
    }


def _with_texts(tool: Json, overlay: Enrichment) -> Json:
    texts = overlay.tools[tool["name"]]
    return {**tool, "more_texts": [", ".join(texts["keywords"]), *texts["examples"]]}


def _time_ratio(plain: ToolGraph, enriched: ToolGraph, queries: Sequence[str]) -> float:
    """Return the ratio of the median CPU times. The graphs take turns to go first."""
    seconds: dict[ToolGraph, list[float]] = {plain: [], enriched: []}
    for number, query in enumerate(queries):
        for graph in (plain, enriched) if number % 2 else (enriched, plain):
            start = thread_time()
            retrieve_graphify(graph, query, _TOP_K)
            seconds[graph].append(thread_time() - start)
    return median(seconds[enriched]) / median(seconds[plain])
