"""`graphify-tools eval`."""

import click

from graphify_integrations.cli.gates import Gate, parse_gates
from graphify_integrations.cli.output import (
    Output,
    Status,
    activity,
    check_destination,
    output_options,
    say,
)
from graphify_integrations.cli.sources import Sources, source_options


@click.command("eval")
@source_options
@click.option(
    "-q",
    "--queries",
    metavar="FILE",
    required=True,
    help="Labelled requests, as JSON Lines or CSV, with query and relevant.",
)
@click.option("--limit", metavar="N", type=click.IntRange(min=1), help="Take the first N requests.")
@click.option(
    "--min",
    "gates",
    metavar="[KIND:]METRIC=VALUE",
    multiple=True,
    callback=parse_gates,
    help="Exit 1 below this minimum, such as ndcg@10=0.6. The other metrics are hit@1, recall@5, "
    "complete@10 and mrr. Repeatable.",
)
@click.option(
    "--baseline",
    metavar="FILE",
    help="List the requests that rank worse than in this saved run, and exit 1 if any do.",
)
@click.option("--save-baseline", metavar="FILE", help="Save this run, if every gate passes.")
@output_options
def evaluate(
    *,
    sources: Sources,
    queries: str,
    limit: int | None,
    gates: list[Gate],
    baseline: str | None,
    save_baseline: str | None,
    output: Output,
) -> Status:
    """Measure the ranking on labelled requests, and gate on it."""
    from graphify_core import evaluation
    from graphify_integrations.display.gate_pages import evaluation_page

    output.check([queries, baseline, save_baseline, *sources.files])
    if save_baseline is not None:
        check_destination(save_baseline, [queries, *sources.files])
    graph = sources.load()
    with activity("Reading the requests") as progress:
        run = evaluation.evaluate(
            graph,
            queries,
            limit=limit,
            baseline=baseline,
            progress=lambda done, total: progress(f"Ranked {done:,} of {total:,} requests"),
        )
    report = run.to_dict()
    checked = [gate.check(report) for gate in gates]
    passed = not run.regressions and all(gate["passed"] for gate in checked)
    report = {"passed": passed, "gates": checked, **report}
    output.give(report, evaluation_page(report))
    if save_baseline is not None and passed:
        run.save_baseline(save_baseline)
        say(f"Saved the baseline to {save_baseline}.")
    elif save_baseline is not None:
        say(f"A gate failed, so {save_baseline} was not written.")
    return Status.DONE if passed else Status.GATE_FAILED
