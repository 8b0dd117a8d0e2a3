"""`graphify-tools search`, and the options of a search."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from graphify_integrations.cli.output import Output, output_options, say
from graphify_integrations.cli.sources import Sources, source_options

if TYPE_CHECKING:
    from graphify_core.graph import ToolGraph

top_k_option = click.option(
    "-k",
    "--top-k",
    metavar="N",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="The most tools in a result.",
)
scores_option = click.option(
    "--scores", is_flag=True, help="Add a table of the signals behind each score."
)

# Each has the name of an argument of `retrieve_graphify`.
_OPTIONS = (
    top_k_option,
    click.option(
        "--context",
        metavar="TEXT",
        multiple=True,
        help="An earlier request of the conversation. Repeat it, oldest first.",
    ),
    click.option(
        "--history",
        metavar="TOOL",
        multiple=True,
        help="A tool that was already called. Repeat it, oldest first.",
    ),
    click.option(
        "--token-budget",
        metavar="N",
        type=click.IntRange(min=1),
        help="The most tokens that the tools' schemas may cost. The first tool always stays.",
    ),
)


def search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the options of a search."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def check_names(graph: "ToolGraph", option: str, names: Sequence[str]) -> None:
    """Say which of an option's tools the catalog lacks."""
    from graphify_core.model.errors import did_you_mean

    known = {name for tool in graph.tools.values() for name in (tool.name, tool.safe_name)}
    for name in names:
        if name not in known:
            say(f"Notice: {option} {name!r} is not in the catalog.{did_you_mean(name, known)}")


@click.command()
@click.argument("query")
@source_options
@search_options
@scores_option
@output_options
def search(*, query: str, sources: Sources, scores: bool, output: Output, **options: Any) -> None:
    """Rank the tools for a request, and show why."""
    output.check(sources.files)
    graph = sources.load()

    from graphify_core.graph import retrieve_graphify
    from graphify_integrations.display.ranking_page import ranking_page
    from graphify_integrations.display.view import ranking_view

    check_names(graph, "--history", options["history"])
    response = retrieve_graphify(graph, query, **options)
    view = ranking_view(response, request=query, catalog_size=len(graph.tools))
    output.give(response, ranking_page([view], detailed=scores))
