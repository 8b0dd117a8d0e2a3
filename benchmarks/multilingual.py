"""A multilingual embedder on foreign requests: `python -m benchmarks.multilingual`.

It needs sentence-transformers, which no environment of the Makefile installs because of its size.
"""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

import click

from benchmarks.suites import DEFAULT_FOLDER, Suite, find_suites
from graphify_core.evaluation import measure
from graphify_core.graph import ToolGraph

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SUITES = ("massive", "tldr_multilingual", "mixed_servers")


def _by_kind(suite: Suite, graph: ToolGraph) -> dict[str, float]:
    """Return nDCG@10 for all of a suite's requests, and for each kind or language."""
    found = defaultdict(list)
    for request in suite.requests():
        if request.relevant:
            names = [hit.tool.name for hit in graph.search(request.query, 10).hits]
            for kind in ("all", request.kind):
                found[kind].append(measure(names, request.relevant)["ndcg@10"])
    return {kind: round(mean(values), 3) for kind, values in found.items()}


@click.command()
@click.option("--suites", type=Path, default=DEFAULT_FOLDER, help="A folder of suites.")
def main(suites: Path) -> None:
    """Print the means with words alone, and with the model's vectors too."""
    from sentence_transformers import SentenceTransformer

    encode = SentenceTransformer(MODEL).encode
    report = {
        suite.name: {
            "words": _by_kind(suite, suite.graph()),
            "multilingual": _by_kind(suite, suite.graph(embedding=encode)),
        }
        for suite in find_suites(suites)
        if suite.name in _SUITES
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
