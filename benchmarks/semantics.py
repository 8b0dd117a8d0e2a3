"""Derived semantics against labelled operations: `python -m benchmarks.semantics`."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import click

from benchmarks.suites import DEFAULT_FOLDER, LABELS
from graphify_core.graph import ToolGraph
from graphify_core.model.tool import Tool


def labelled_tools(labels: Path, shared: Path) -> Iterator[tuple[dict[str, str], Tool]]:
    """Yield each row of a file of labels with the tool that it describes."""
    for line in labels.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        yield row, _by_route(shared / row["catalog"])[row["method"], row["path"]]


@cache
def _by_route(catalog: Path) -> dict[tuple[str, str], Tool]:
    tools = ToolGraph.from_url(catalog).tools.values()
    return {(op.method, op.path): tool for tool in tools if (op := tool.metadata.openapi)}


def agreement(row: dict[str, str], tool: Tool) -> dict[str, bool]:
    """Say which derived facts agree with their labels."""
    resource = row["primary_resource"]
    return {
        "action": tool.action == row["canonical_action"],
        "shape": tool.shape == row["result_shape"],
        "resource": tool.resource == resource,
        "resource, last word": tool.resource.split("_")[-1] == resource.split("_")[-1],
    }


@click.command()
@click.option("--labels", type=Path, default=LABELS / "semantics.jsonl", help="The labelled rows.")
@click.option("--shared", type=Path, default=DEFAULT_FOLDER.parent, help="Where the catalogs are.")
def main(labels: Path, shared: Path) -> None:
    """Print the share of operations on which each derived fact is right."""
    results = [agreement(*pair) for pair in labelled_tools(labels, shared)]
    for fact in results[0]:
        right = sum(result[fact] for result in results)
        print(f"{fact:<20} {right}/{len(results)}  {right / len(results):.1%}")


if __name__ == "__main__":
    main()
