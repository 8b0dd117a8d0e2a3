"""The time to start from a saved catalog, and the time to change a few of its tools.

Each is measured beside its reference, in turns, and the median of each side is kept.
"""

import gc
import os
import random
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.isolation import run_isolated
from benchmarks.peers import Json, bm25s_index
from benchmarks.speed import distinct_requests, scaled_catalog, tool_lists
from benchmarks.suites import Suite
from benchmarks.systems import OURS
from graphify_core.graph import ToolGraph

SIZE = 5_000
CHANGED = 10
TURNS_PER_ROUND = 3  # a turn is short, so more of them are needed for a steady median

# Each program loads the saved catalog in argv[1], and prints the tools for the request in argv[2].
PROGRAMS = {
    OURS: """
import sys
from graphify_integrations import ToolGraph
graph = ToolGraph.load(sys.argv[1])
print([row.tool.name for row in graph.retrieve_with_scores(sys.argv[2], 5)])
""",
    "bm25s": """
import sys
import bm25s, Stemmer
index = bm25s.BM25.load(sys.argv[1], load_corpus=True, show_progress=False)
options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
tokens = bm25s.tokenize([sys.argv[2]], return_ids=False, **options)
tools, _ = index.retrieve(tokens, k=5, show_progress=False)
print([tool["name"] for tool in tools[0]])
""",
}


def measure_startup(suites: Sequence[Suite], size: int, turns: int) -> Json:
    """Return the seconds that a fresh process takes to import, load saved tools and answer once.

    bm25s uses its own `save` and `load`, with the tool dicts as its corpus, so that both systems
    end up able to hand a model the tools' schemas.
    """
    lists = tool_lists(suites)
    tools, queries = scaled_catalog(lists, size), distinct_requests(lists, turns)
    with TemporaryDirectory() as folder:
        saved = {system: Path(folder, system) for system in PROGRAMS}
        ToolGraph.from_tools(tools).save(saved[OURS])
        bm25s_index(tools).save(saved["bm25s"], corpus=tools, show_progress=False)
        # An installed package has bytecode. The first, untimed run of each program writes it.
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def start(system: str, turn: int) -> None:
            query = queries[turn % len(queries)]
            command = [sys.executable, "-c", PROGRAMS[system], saved[system], query]
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

        return median_seconds({system: partial(start, system) for system in PROGRAMS}, turns)


def measure_changes(suites: Sequence[Suite], size: int, turns: int) -> Json:
    """Return the seconds to change some tools and search once, by `with_tools` and by a build."""
    return run_isolated(_measure_changes, tool_lists(suites), size, turns)


def _measure_changes(suites: Sequence[Suite], size: int, turns: int) -> Json:
    tools, queries = scaled_catalog(suites, size), distinct_requests(suites, turns)
    graph = ToolGraph.from_tools(tools)
    graph.retrieve_with_scores("ping")
    changes = [_changed(tools, turn) for turn in range(turns + 1)]

    def update(turn: int) -> ToolGraph:
        return searched(graph.with_tools(list(changes[turn].values())), turn)

    def build(turn: int) -> ToolGraph:
        catalog = [changes[turn].get(tool["name"], tool) for tool in tools]
        return searched(ToolGraph.from_tools(catalog), turn)

    def searched(changed: ToolGraph, turn: int) -> ToolGraph:
        changed.retrieve_with_scores(queries[turn % len(queries)])
        return changed

    return median_seconds({"with_tools": update, "build": build}, turns)


def _changed(tools: Sequence[Json], turn: int) -> dict[str, Json]:
    """Return some tools by name, each with more text and a word that the catalog does not have."""
    chance = random.Random(turn)
    changed = {}
    for tool in chance.sample(tools, min(CHANGED, len(tools))):
        word = "".join(chance.choices("bcdfgklmnprstvz", k=8))
        description = f"{tool['description']} {chance.choice(tools)['description']} {word}"
        changed[tool["name"]] = {**tool, "description": description}
    return changed


def median_seconds(tasks: Mapping[str, Callable[[int], object]], turns: int) -> Json:
    """Run the tasks in turns, after one untimed turn, and return the median time of each."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for turn in range(turns + 1):
        for name, task in tasks.items():
            gc.collect()
            start = perf_counter()
            result = task(turn)
            times[name].append(perf_counter() - start)
            del result  # freeing it is no part of the task
    return {name: median(seconds[1:]) for name, seconds in times.items()}
