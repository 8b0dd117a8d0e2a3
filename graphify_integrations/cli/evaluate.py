"""`graphify-tools eval`."""

from typing import Any

import click

from graphify_integrations.cli.gates import Gate, gated, request_gates, run_gates
from graphify_integrations.cli.output import (
    Output,
    Status,
    activity,
    check_destination,
    output_options,
    say,
)
from graphify_integrations.cli.replay import (
    SESSION_OPTIONS,
    given,
    refuse,
    replay_options,
    why_not_command,
)
from graphify_integrations.cli.sources import Sources, source_options

_SESSION_OPTIONS = ("top_k", *SESSION_OPTIONS)


@click.command("eval")
@source_options
@click.option(
    "-q",
    "--queries",
    metavar="FILE",
    help="Labelled requests, as JSON Lines or CSV, with query and relevant.",
)
@replay_options
@click.option(
    "-k",
    "--top-k",
    metavar="N",
    type=click.IntRange(min=1),
    help="With --runs, the most tools that one step selects; by default, --max-tools.",
)
@click.option(
    "--limit", metavar="N", type=click.IntRange(min=1), help="Take the first N requests or runs."
)
@click.option(
    "--min",
    metavar="[KIND:]METRIC=VALUE",
    multiple=True,
    help="Exit 1 below this minimum, such as ndcg@10=0.6. The other metrics are hit@1, recall@5, "
    "complete@10 and mrr; with --runs, they are first_calls_offered, calls_offered and "
    "whole_runs. Repeatable.",
)
@click.option(
    "--max",
    metavar="METRIC=VALUE",
    multiple=True,
    help="With --runs, exit 1 above this maximum for tools_in_context, tokens_in_context or "
    "list_changed. Repeatable.",
)
@click.option(
    "--baseline",
    metavar="FILE",
    help="List the requests that rank worse than in this saved run, and exit 1 if any do.",
)
@click.option("--save-baseline", metavar="FILE", help="Save this run, if every gate passes.")
@output_options
def evaluate(
    *, sources: Sources, queries: str | None, runs: str | None, output: Output, **options: Any
) -> Status:
    """Measure on labelled requests or recorded runs, and gate on it."""
    if runs is not None:
        refuse(("queries", "baseline", "save_baseline"), "cannot be used with --runs")
        gates = run_gates(options["min"], options["max"])
        passed = _replay(sources, runs, gates, output, options["limit"])
    elif queries is not None:
        refuse((*_SESSION_OPTIONS, "max"), "needs --runs")
        others = {name: options[name] for name in ("limit", "baseline", "save_baseline")}
        passed = _rank(sources, queries, request_gates(options["min"]), output, **others)
    else:
        raise click.UsageError("Give labelled requests as --queries, or recorded runs as --runs.")
    return Status.DONE if passed else Status.GATE_FAILED


def _rank(
    sources: Sources,
    queries: str,
    gates: list[Gate],
    output: Output,
    *,
    limit: int | None,
    baseline: str | None,
    save_baseline: str | None,
) -> bool:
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
    report = gated(run.to_dict(), gates)
    output.give(report, evaluation_page(report))
    if save_baseline is not None and report["passed"]:
        run.save_baseline(save_baseline)
        say(f"Saved the baseline to {save_baseline}.")
    elif save_baseline is not None:
        say(f"A gate failed, so {save_baseline} was not written.")
    return bool(report["passed"])


def _replay(
    sources: Sources, runs: str, gates: list[Gate], output: Output, limit: int | None
) -> bool:
    from graphify_core import evaluation
    from graphify_integrations.display.replay_page import replay_page, unknown_calls_notice

    output.check([runs, *sources.files])
    graph, session = sources.load(), given(_SESSION_OPTIONS)
    with activity("Reading the runs") as progress:
        result = evaluation.evaluate_runs(
            graph,
            runs,
            limit=limit,
            progress=lambda done, total: progress(f"Replayed {done:,} of {total:,} runs"),
            **session,
        )
    report = gated(result.to_dict(), gates)
    for miss in report["misses"]:
        miss["command"] = why_not_command(sources, runs, session, miss)
    if output.as_json and report["unknown_calls"]:  # the page, which says so, is not printed
        say(f"Notice: {unknown_calls_notice(report)}")
    output.give(report, replay_page(report))
    return bool(report["passed"])
