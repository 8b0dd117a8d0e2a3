"""`graphify-tools build`."""

from pathlib import Path

import click

from graphify_integrations.cli.output import check_destination, json_option, say, write, write_json
from graphify_integrations.cli.sources import Sources, source_options
from graphify_integrations.display.text import counted, plain


@click.command()
@source_options
@click.option("-o", "--output", metavar="FILE", required=True, help="The collection to write.")
@json_option
def build(*, sources: Sources, output: str, as_json: bool) -> None:
    """Save catalogs as one collection, to use as a source."""
    # A collection may be extended in place, since the new one holds all of the old.
    catalogs = () if _holds_collection(output) else sources.locations
    check_destination(output, [*catalogs, *sources.side_files])
    graph = sources.load()
    graph.save(output)
    if sources.embedding:
        say("Notice: a collection holds no embeddings. Give --embedding whenever you use it.")
    tools, edges = len(graph.tools), graph.network.size()
    if as_json:
        notices = [{"location": each.location, "message": each.message} for each in graph.notices]
        write_json({"output": output, "tools": tools, "edges": edges, "notices": notices})
    else:
        write(f"Wrote {plain(output)}: {counted(tools, 'tool')}, {counted(edges, 'edge')}.")


def _holds_collection(path: str) -> bool:
    from graphify_core.index.collection_file import is_collection
    from graphify_core.ingest.sources import read_document
    from graphify_core.model.errors import GraphifyError

    try:
        return Path(path).expanduser().is_file() and is_collection(read_document(path))
    except (GraphifyError, OSError, RuntimeError):
        return False
