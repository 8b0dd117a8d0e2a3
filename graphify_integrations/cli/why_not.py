"""`graphify-tools why-not`."""

from typing import Any

import click

from graphify_integrations.cli.output import Output, activity, output_options
from graphify_integrations.cli.search import check_names, search_options
from graphify_integrations.cli.sources import Sources, source_options


@click.command("why-not")
@click.argument("query")
@click.argument("tool")
@source_options
@search_options
@click.option(
    "--allow",
    metavar="TOOL",
    multiple=True,
    help="A tool that may be offered. Repeatable; without it, all may be.",
)
@click.option(
    "--no-verify",
    is_flag=True,
    help="List the fixes without trying them. Each try fits the index again.",
)
@output_options
def why_not(
    *,
    query: str,
    tool: str,
    sources: Sources,
    allow: tuple[str, ...],
    no_verify: bool,
    output: Output,
    **options: Any,
) -> None:
    """Say why a tool was not picked, and print the fix."""
    from graphify_core import diagnostics
    from graphify_integrations.display.ranking_page import diagnosis_page

    output.check(sources.files)
    graph = sources.load()
    check_names(graph, "--history", options["history"])
    check_names(graph, "--allow", allow)
    with activity("Ranking") as progress:
        report = diagnostics.why_not(
            graph,
            query,
            tool,
            allow=allow or None,
            verify=not no_verify,
            progress=progress,
            **options,
        ).to_dict()
    output.give(report, diagnosis_page(report))
