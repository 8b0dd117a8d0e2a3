"""Speed and memory. Each system and size gets a fresh process, and sees each request once."""

import json
import os
import random
import resource
import statistics
import sys
from collections.abc import Iterator, Sequence
from itertools import count, islice
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.isolation import run_isolated
from benchmarks.peers import Json
from benchmarks.suites import Suite
from benchmarks.systems import PEERS, searcher_for
from graphify_core.model.errors import SourceError

SIZES = (500, 5_000, 50_000)
REQUESTS = 100
ROUNDS = 3

_TOP_K = 5
_WARM_UP = [{"name": "ping", "description": "Check the line.", "inputSchema": {"properties": {}}}]


def measure_speed(
    system: str, suites: Sequence[Suite], size: int, requests: int, seconds: float
) -> Json:
    """Return the build time, the peak memory and the time a request takes.

    Raises:
        TimeLimitError: The system is a peer, and took longer than `seconds`.
    """
    limit = seconds if system in PEERS else None
    with TemporaryDirectory() as cache:
        return run_isolated(
            _measure, system, tool_lists(suites), size, requests, cache, seconds=limit
        )


def tool_lists(suites: Sequence[Suite]) -> list[Suite]:
    """Return the suites whose catalog is a list of tools."""
    lists = [suite for suite in suites if suite.catalog.name == "tools.json"]
    if not lists:
        raise SourceError("Speed is measured on the tools.json suites, and there is none.")
    return lists


def median_of(runs: Sequence[Json]) -> Json:
    """Return the median of each figure over several runs of one system."""
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def scaled_catalog(suites: Sequence[Suite], size: int) -> list[Json]:
    """Return the suites' tools, mixed in a fixed order and repeated under name prefixes."""
    return list(islice(_copies(suites), size))


def _copies(suites: Sequence[Suite]) -> Iterator[Json]:
    for copy in count():
        tools = []
        for number, suite in enumerate(suites, copy * len(suites)):
            # Parsed anew for each copy, so that no two tools share an object.
            for tool in json.loads(suite.catalog.read_bytes()):
                tool["name"] = f"s{number}_{tool['name']}"
                if "depends_on" in tool:
                    tool["depends_on"] = [f"s{number}_{name}" for name in tool["depends_on"]]
                tools.append({"description": "", **tool})
        if not tools:
            return
        random.Random(0).shuffle(tools)
        yield from tools


def distinct_requests(suites: Sequence[Suite], number: int) -> list[str]:
    """Return a fixed sample of the suites' requests, no two alike."""
    queries = sorted({request.query for suite in suites for request in suite.requests()})
    return random.Random(0).sample(queries, min(number, len(queries)))


def _measure(system: str, suites: Sequence[Suite], size: int, requests: int, cache: str) -> Json:
    os.environ["GRAPHIFY_CACHE"] = cache  # vectors from an earlier run would shorten the build
    tools, queries = scaled_catalog(suites, size), distinct_requests(suites, requests)
    searcher_for(system, _WARM_UP)("ping", _TOP_K)  # imports are not build time
    before = peak_megabytes()
    start = perf_counter()
    search = searcher_for(system, tools)
    search("ping", _TOP_K)  # an index that waits for the first request is build time
    built = perf_counter() - start
    times = []
    for query in queries:
        start = perf_counter()
        search(query, _TOP_K)
        times.append((perf_counter() - start) * 1000)
    return {
        "build_s": built,
        "median_ms": statistics.median(times),
        "p95_ms": sorted(times)[int(len(times) * 0.95)],
        "requests": len(times),
        "peak_mb": peak_megabytes(),
        "before_build_mb": before,
    }


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
