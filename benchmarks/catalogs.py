"""`python -m benchmarks.catalogs`: what real catalogs cost to load, and how that grows."""

import gc
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import Any

import click

from benchmarks.suites import DEFAULT_FOLDER
from graphify_core.graph import ToolGraph
from graphify_core.index.collection_file import read_sources
from graphify_core.ingest.collect import collect
from graphify_core.ingest.sources import read_document
from graphify_core.model.errors import GraphifyError
from graphify_core.search.build import build_pipeline

CATALOGS = (
    "suites/gitea/openapi.json",
    "suites/square/openapi.json",
    "suites/docker/openapi.yaml",
    "suites/box/openapi.json",
    "catalogs/stripe.yaml",
    "catalogs/kubernetes.json",
    "catalogs/airflow.yaml",
    "catalogs/keycloak.json",
    "catalogs/mcp/kubernetes.json",
    "catalogs/mcp/zscaler.json",
    "catalogs/mcp/buildkite.json",
    "catalogs/mcp/cloudflare.json",
)
GROWN = ("suites/gitea/openapi.json", "catalogs/stripe.yaml", "catalogs/mcp/zscaler.json")
FACTOR = 10


@dataclass(frozen=True, slots=True)
class Cost:
    """The processor seconds and the saved bytes of one catalog."""

    tools: int
    parse: float
    build: float
    size: int


def measure(path: Path, scratch: Path) -> Cost:
    """Time the steps of `ToolGraph.from_url`, and save the result."""
    gc.collect()
    start = process_time()
    document = read_document(path)
    parsed = process_time()
    graph = ToolGraph(build_pipeline(collect(*read_sources([document]), {})))
    built = process_time()
    saved = scratch / "collection.json"
    graph.save(saved)
    return Cost(len(graph.tools), parsed - start, built - parsed, saved.stat().st_size)


def repeated(data: Any, times: int) -> Any:
    """Return a catalog several times over. Each copy has its own names, paths and schemas."""
    if isinstance(data, list):
        return [{**tool, "name": f"c{n}_{tool['name']}"} for n in range(times) for tool in data]
    whole = {key: data[key] for key in ("openapi", "swagger") if key in data} | {"paths": {}}
    for n in range(times):
        text = json.dumps(data).replace('"$ref": "#/', f'"$ref": "#/x-c{n}/')
        copy = json.loads(text.replace('"operationId": "', f'"operationId": "c{n}_'))
        whole["paths"] |= {f"/c{n}{path}": item for path, item in copy.pop("paths").items()}
        whole[f"x-c{n}"] = copy
    return whole


def growth(path: Path, scratch: Path) -> list[Cost]:
    """Measure a catalog once and `FACTOR` times over, both written as JSON."""
    data, file = read_document(path).data, scratch / "repeated.json"
    costs = []
    for times in (1, FACTOR):
        file.write_text(json.dumps(repeated(data, times)), encoding="utf-8")
        costs.append(measure(file, scratch))
    return costs


@click.command(context_settings={"show_default": True})
@click.option(
    "--shared",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=DEFAULT_FOLDER.parent,
    help="The folder that holds catalogs/ and suites/.",
)
def main(*, shared: Path) -> None:
    """Print each real catalog's parse time, build time beyond parsing, and saved size."""
    ToolGraph.from_tools([{"name": "ping"}])  # imports are not build time
    with tempfile.TemporaryDirectory() as folder:
        try:
            _print_costs(shared, Path(folder))
            _print_growth(shared, Path(folder))
        except GraphifyError as error:
            raise click.ClickException(str(error)) from error


def _print_costs(shared: Path, scratch: Path) -> None:
    print("| Catalog | Tools | Parse, CPU s | Build, CPU s | Saved, MB |\n|---|--:|--:|--:|--:|")
    for name in CATALOGS:
        cost = measure(shared / name, scratch)
        figures = f"{cost.parse:.2f} | {cost.build:.2f} | {cost.size / 1e6:.2f}"
        print(f"| {name} | {cost.tools:,} | {figures} |", flush=True)


def _print_growth(shared: Path, scratch: Path) -> None:
    print(f"\n| {FACTOR} times the size | Tools | Parse | Build | Saved |\n|---|--:|--:|--:|--:|")
    for name in GROWN:
        one, many = growth(shared / name, scratch)
        ratios = (many.parse / one.parse, many.build / one.build, many.size / one.size)
        figures = " | ".join(f"{ratio:.1f}x" for ratio in ratios)
        print(f"| {name} | {many.tools:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.catalogs")
