"""`graphify-tools search`."""

import click

from graphify_integrations.cli.output import json_option, say, show, write_json
from graphify_integrations.cli.sources import Sources, source_options


@click.command()
@click.argument("query")
@source_options
@click.option(
    "-k",
    "--top-k",
    metavar="N",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="The most tools to show.",
)
@click.option(
    "--context",
    metavar="TEXT",
    multiple=True,
    help="An earlier request of the conversation. Repeat it, oldest first.",
)
@click.option(
    "--history",
    metavar="TOOL",
    multiple=True,
    help="A tool that was already called. Repeat it, oldest first.",
)
@click.option(
    "--token-budget",
    metavar="N",
    type=click.IntRange(min=1),
    help="The most tokens that the tools' schemas may cost. The first tool always stays.",
)
@click.option("--scores", is_flag=True, help="Add a table of the signals behind each score.")
@json_option
def search(
    *,
    query: str,
    sources: Sources,
    top_k: int,
    context: tuple[str, ...],
    history: tuple[str, ...],
    token_budget: int | None,
    scores: bool,
    as_json: bool,
) -> None:
    """Rank the tools for a request, and show why."""
    graph = sources.load()

    from graphify_core.errors import did_you_mean
    from graphify_core.response import retrieve_graphify
    from graphify_integrations.display.terminal import render_ranking
    from graphify_integrations.display.view import ranking_view

    known = {name for tool in graph.tools.values() for name in (tool.name, tool.safe_name)}
    for name in history:
        if name not in known:
            say(f"Notice: --history {name!r} is not in the catalog.{did_you_mean(name, known)}")
    response = retrieve_graphify(
        graph, query, top_k, context=context, history=history, token_budget=token_budget
    )
    if as_json:
        write_json(response)
    else:
        view = ranking_view(response, request=query, catalog_size=len(graph.tools))
        show(render_ranking(view, scores=scores))
