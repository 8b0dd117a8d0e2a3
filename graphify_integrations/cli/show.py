"""`graphify-tools show`."""

import click

from graphify_integrations.cli.output import Output, output_options, say
from graphify_integrations.cli.search import scores_option


@click.command()
@click.argument("file")
@click.option("--id", "prefix", metavar="ID", help="Only this selection_id, or its first letters.")
@click.option(
    "--last",
    metavar="N",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="The most records to show, from the end of the file.",
)
@scores_option
@output_options
def show(*, file: str, prefix: str | None, last: int, scores: bool, output: Output) -> None:
    """Draw stored trace records, from JSON or JSON Lines."""
    from graphify_integrations.display.ranking_page import ranking_page
    from graphify_integrations.display.records import read_rankings
    from graphify_integrations.display.view import ranking_view

    output.check([file])
    found = [r for r in read_rankings(file) if str(r.get("selection_id")).startswith(prefix or "")]
    if not found:
        raise click.ClickException(f"No selection_id in {file} starts with {prefix!r}.")
    if len(found) > last:
        say(f"Notice: these are the last {last:,} of {len(found):,} records; see --last and --id.")
    found = found[-last:]
    output.give(found, ranking_page([ranking_view(each) for each in found], detailed=scores))
