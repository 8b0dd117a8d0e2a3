"""The benchmark's command line."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import click

from benchmarks import speed
from benchmarks.chart import draw_chart
from benchmarks.peers import Json
from benchmarks.quality import measure_quality
from benchmarks.report import report
from benchmarks.suites import DEFAULT_FOLDER, FIRST, LABELS, Suite, find_suites
from benchmarks.systems import PEERS, QUICK, SYSTEMS, can_hold
from benchmarks.targets import targets
from benchmarks.verdicts import count_verdicts
from graphify_core.ingest.files import write_atomically
from graphify_core.model.errors import GraphifyError, SourceError, did_you_mean

PARTS = ("quality", "selector", "speed")

_PATH = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice((*PARTS, "report")))
@click.option("--suites", "folder", type=_PATH, default=DEFAULT_FOLDER, help="A folder of suites.")
@click.option("--only", metavar="SUITE", multiple=True, help="Run this suite alone. Repeatable.")
@click.option("--held-out", is_flag=True, help="Add the suites in benchmarks/labels.")
@click.option(
    "--system",
    "systems",
    type=click.Choice(SYSTEMS),
    multiple=True,
    default=QUICK,
    help="A system to run. Repeatable.",
)
@click.option("--all", "everything", is_flag=True, help="Rank with every system, slow ones too.")
@click.option("--limit", type=_COUNT, default=FIRST, help="Requests to take from each suite.")
@click.option("--size", "sizes", type=_COUNT, multiple=True, default=speed.SIZES, help="For speed.")
@click.option("--requests", type=_COUNT, default=speed.REQUESTS, help="Requests to time.")
@click.option("--rounds", type=_COUNT, default=speed.ROUNDS, help="Times to time each system.")
@click.option("-o", "--output", type=_PATH, default=Path("build/bench.json"), help="The JSON.")
@click.option("--update", is_flag=True, help="Keep what the JSON holds and this run leaves out.")
@click.option("--merge", type=_PATH, multiple=True, help="Start from this run's JSON. Repeatable.")
@click.option("--chart", type=_PATH, help="Draw nDCG@10 by suite into this PNG or SVG file.")
def main(
    *,
    parts: Sequence[str],
    folder: Path,
    only: Sequence[str],
    held_out: bool,
    systems: Sequence[str],
    everything: bool,
    limit: int,
    sizes: Sequence[int],
    requests: int,
    rounds: int,
    output: Path,
    update: bool,
    merge: Sequence[Path],
    chart: Path | None,
) -> None:
    """Run graphify beside its peers: all the parts, or those named. `report` measures nothing."""
    try:
        only_reports = set(parts) == {"report"}
        suites = [] if only_reports else _choose(folder, only, held_out=held_out)
        kept = [output] if (update or only_reports) and output.exists() else []
        run = _Run(output, limit, [*kept, *merge])
        for suite in suites:
            if not parts or "quality" in parts:
                run.quality(suite, SYSTEMS if everything else systems)
            if not parts or "selector" in parts:
                run.selector(suite)
        timed = [suite for suite in suites if not suite.held_out]
        for size in sizes if not parts or "speed" in parts else ():
            run.speed(timed, size, systems, requests, rounds)
        run.save()
        if chart:
            draw_chart(run.results, chart)
    except ModuleNotFoundError as error:
        raise click.UsageError(
            f"{error.name} is not installed; `make bench` installs it."
        ) from None
    except (GraphifyError, OSError) as error:
        raise click.UsageError(str(error)) from None
    print(report(run.results))


def _choose(folder: Path, only: Sequence[str], *, held_out: bool) -> list[Suite]:
    # The catalogs that a catalog.txt names lie beside the folder of suites.
    shared = DEFAULT_FOLDER.parent if folder.resolve().is_relative_to(LABELS) else folder / ".."
    suites = find_suites(folder, shared) + (find_suites(LABELS, shared) if held_out else [])
    names = {suite.name for suite in suites}
    for name in set(only) - names:
        raise SourceError(f"There is no suite {name!r}.{did_you_mean(name, names)}")
    return [suite for suite in suites if not only or suite.name in only]


class _Run:
    """The results so far, saved after every step so that a long run can be cut short."""

    def __init__(self, output: Path, limit: int, earlier: Sequence[Path]) -> None:
        self._output, self._limit = output, limit
        self.results: Json = {"limit": limit, "held_out": [], **{part: {} for part in PARTS}}
        for path in earlier:
            self._merge(path)
        self.results["environment"] = _environment()
        output.parent.mkdir(parents=True, exist_ok=True)

    def _merge(self, path: Path) -> None:
        found, results = read_results(path), self.results
        if found["limit"] != self._limit:
            raise SourceError(f"{path} was measured with --limit {found['limit']}.")
        results["held_out"] = sorted({*results["held_out"], *found["held_out"]})
        for suite, systems in found["quality"].items():
            results["quality"].setdefault(suite, {}).update(systems)
        results["selector"].update(found["selector"])
        results["speed"].update(found["speed"])  # a whole size at a time, as one run timed it

    def quality(self, suite: Suite, systems: Sequence[str]) -> None:
        for system in systems:
            click.echo(f"{suite.name}: {system}", err=True)
            if found := measure_quality(system, suite, self._limit):
                self.results["quality"].setdefault(suite.name, {})[system] = found
                self.save(suite)

    def selector(self, suite: Suite) -> None:
        click.echo(f"{suite.name}: selector", err=True)
        self.results["selector"][suite.name] = count_verdicts(suite, self._limit)
        self.save(suite)

    def speed(
        self, suites: list[Suite], size: int, systems: Sequence[str], requests: int, rounds: int
    ) -> None:
        # Times compare only within one run, so no earlier figure at this size is kept.
        found = self.results["speed"][str(size)] = {}
        runs: dict[str, list[Json]] = {each: [] for each in systems if can_hold(each, size)}
        # The systems take turns, because a shared machine's pace can halve for seconds at a time.
        for system in [*runs] * rounds:
            click.echo(f"{size:,} tools: {system}", err=True)
            runs[system].append(speed.measure_speed(system, suites, size, requests))
            found[system] = speed.median_of(runs[system])
            self.save()

    def save(self, suite: Suite | None = None) -> None:
        if suite and suite.held_out:
            self.results["held_out"] = sorted({*self.results["held_out"], suite.name})
        self.results["targets"] = [{**asdict(t), "met": t.met} for t in targets(self.results)]
        write_atomically(self._output, json.dumps(self.results, indent=1) + "\n")


def read_results(path: Path) -> Json:
    """Read the JSON that a run wrote."""
    try:
        results = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SourceError(f"Cannot read {path}: {error}") from None
    if not (isinstance(results, dict) and results.keys() >= {"limit", "held_out", *PARTS}):
        raise SourceError(f"{path} does not hold a benchmark's results.")
    return results


def _environment() -> Json:
    versions = {}
    for package in ("graphify-integrations", *(peer.package for peer in PEERS.values())):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            versions[package] = "not installed"
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return {"machine": machine, "python": platform.python_version(), "packages": versions}
