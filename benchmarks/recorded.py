"""Recorded replies to the enrichment prompt. Run `python -m benchmarks.recorded --help`."""

import json
import re
from pathlib import Path

import click

from benchmarks.suites import DEFAULT_FOLDER, LABELS, Suite, find_suites
from graphify_core.enrichment import Enrichment, enrich_graph
from graphify_core.enrichment.batches import batch_size, batches
from graphify_core.enrichment.prompts import enrichment_prompt
from graphify_core.enrichment.replies import find_entries
from graphify_core.graph import ToolGraph
from graphify_core.model.errors import SourceError

RECORDINGS = Path(__file__).resolve().parent / "recordings"
# The suites that the targets are stated on, and one of the validation set.
HEADLINE = ("box", "github_mcp", "mixed_servers", "clinc150", "metatool", "massive")
RECORDED = (*HEADLINE, "airflow")

_LANGUAGES = {"massive": ("en", "es")}
_FOLDER = click.Path(file_okay=False, path_type=Path)


def has_recordings(suite: Suite) -> bool:
    """Say whether there are replies for a suite."""
    return (RECORDINGS / suite.name).is_dir()


def languages_of(suite: Suite) -> tuple[str, ...]:
    """Return the languages that a suite is enriched in."""
    return _LANGUAGES.get(suite.name, ("en",))


def replay(suite: Suite, graph: ToolGraph, path: Path) -> Enrichment:
    """Run `enrich` with a model that answers from the suite's recordings.

    A reply is looked up tool by tool, so the recordings still serve if the batches change.

    Raises:
        SourceError: A tool has no usable recording.
    """
    recorded = {}
    for file in sorted((RECORDINGS / suite.name).glob("*.txt")):
        recorded |= find_entries(file.read_text(encoding="utf-8"), graph.tools)

    def model(prompt: str) -> str:
        names = (json.loads(line)["name"] for line in re.findall(r'(?m)^\{"name": .*', prompt))
        return json.dumps({name: recorded[name] for name in names if name in recorded})

    result = enrich_graph(graph, model, path, languages_of(suite))
    if result.failed:
        raise SourceError(f"{suite.name} has no usable recording for {', '.join(result.failed)}.")
    return result


@click.command(context_settings={"show_default": True})
@click.argument("what", type=click.Choice(["prompts", "overlays"]))
@click.argument("output", type=_FOLDER)
@click.option("--suites", "folder", type=_FOLDER, default=DEFAULT_FOLDER, help="The suites.")
def main(what: str, output: Path, folder: Path) -> None:
    """Write the prompts to answer as OUTPUT/SUITE/NNN.txt, or the overlays as OUTPUT/SUITE.yaml."""
    output.mkdir(parents=True, exist_ok=True)
    for suite in (*find_suites(folder), *find_suites(LABELS, folder / "..")):
        if what == "prompts" and suite.name in RECORDED:
            _write_prompts(suite, output / suite.name)
        elif what == "overlays" and has_recordings(suite):
            print(replay(suite, suite.graph(), output / f"{suite.name}.yaml"))


def _write_prompts(suite: Suite, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    languages, tools = languages_of(suite), suite.graph().tools.values()
    for number, batch in enumerate(batches(tools, batch_size(len(languages)))):
        prompt = enrichment_prompt(batch, languages)
        (folder / f"{number:03}.txt").write_text(prompt, encoding="utf-8")


if __name__ == "__main__":
    main()
