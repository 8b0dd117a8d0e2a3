"""Whether every operation of the real APIs can be called: `python -m benchmarks.calls`.

Each operation is called four times through a mock transport: with the default and the strict
schema, and with only the required arguments and with all of them. It passes if openapi-core accepts
all four requests, and each holds every text that was passed.
"""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import click
import httpx

from benchmarks.generated_arguments import FILE_NAME, ArgumentGenerator
from benchmarks.request_validator import RequestValidator
from benchmarks.suites import DEFAULT_FOLDER
from graphify_core.executor import Runner, runners_for
from graphify_core.graph import ToolGraph


class Failure(NamedTuple):
    """A call that did not arrive as the description asks."""

    operation: str
    cause: str
    detail: str


def real_apis(shared: Path) -> dict[str, Path]:
    """Return the descriptions of real APIs in the shared folder, by name."""
    found = {path.parent.name: path for path in shared.glob("suites/*/openapi.*")}
    found |= {p.stem: p for p in shared.glob("catalogs/*") if p.suffix in (".json", ".yaml")}
    return dict(sorted(found.items()))


def check_api(path: Path, seed: int = 0, sample: int | None = None) -> tuple[int, list[Failure]]:
    """Call an API's operations, or a sample of them. Return how many, and the failures."""
    graph, validator = ToolGraph.from_url(path), RequestValidator(path)
    names = list(graph.tools)
    if sample is not None:
        names = random.Random(seed).sample(names, min(sample, len(names)))
    sent: list[httpx.Request] = []
    transport = httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(204))
    # The application sets the required headers that hold credentials.
    headers = {
        name: "credential"
        for tool in graph.tools.values()
        for name in tool.metadata.openapi.client_headers
    }
    clients = {
        url: httpx.Client(base_url=url, transport=transport, headers=headers)
        for url in (validator.base_url, *validator.servers)
    }
    options = {"clients": clients, "files": {FILE_NAME: b"%PDF-1.7\r\n\0"}}
    failures = []
    for strict in (False, True):
        runners = runners_for(graph, clients[validator.base_url], strict=strict, **options)
        by_name = {runner.tool.name: runner for runner in runners}
        for name, everything in product(names, (False, True)):
            generator = ArgumentGenerator(f"{seed} {name}", everything=everything)
            mode = f"{'strict' if strict else 'default'}, {'all' if everything else 'required'}"
            for cause, detail in _problems(by_name.get(name), generator, validator, sent):
                failures.append(Failure(name, cause, f"({mode}) {detail}"))
    return len(names), failures


def _problems(
    runner: Runner | None,
    generator: ArgumentGenerator,
    validator: RequestValidator,
    sent: list[httpx.Request],
) -> Iterator[tuple[str, str]]:
    if runner is None:
        yield "left out with a warning", ""
        return
    result = runner.run(generator.value(runner.parameters))
    if result.is_error:
        yield "not sent", result.text
        return
    request, operation = sent.pop(), runner.tool.metadata.openapi
    try:
        errors = validator.problems(operation.method, operation.path, request)
    except Exception as error:  # noqa: BLE001 - whatever stops the validator is a cause to list
        yield f"the validator stops with {type(error).__name__}", str(error)
        return
    yield from map(_cause, errors)
    body = request.read().decode(errors="replace")
    arrived = " ".join([unquote(str(request.url)), *request.headers.values(), body, unquote(body)])
    for text in generator.texts:
        if text not in arrived and json.dumps(text)[1:-1] not in arrived:
            yield "a value did not arrive", text


def _cause(error: BaseException) -> tuple[str, str]:
    """Name an error by the schema keyword that was broken, or else by its type."""
    place = getattr(error, "name", "body")
    while error.__cause__ is not None and not hasattr(error, "schema_errors"):
        error = error.__cause__
    for broken in getattr(error, "schema_errors", ()):
        path = re.sub(r"^\$", place, broken.json_path)
        return f"breaks {broken.validator}", f"{path}: {broken.message[-150:]}"
    return type(error).__name__, f"{place}: {error}"


@click.command()
@click.argument("apis", nargs=-1)
@click.option("--shared", type=Path, default=DEFAULT_FOLDER.parent, help="Where the catalogs are.")
@click.option("--seed", default=0, help="Decides the arguments.")
@click.option("--sample", type=int, help="Call only this many operations of each API.")
def main(apis: tuple[str, ...], shared: Path, seed: int, sample: int | None) -> None:
    """Print the share of operations whose calls are all valid, and list the rest by cause."""
    found = real_apis(shared)
    if not found or not found.keys() >= set(apis):
        raise click.UsageError(f"The APIs in {shared} are: {', '.join(found) or 'none'}.")
    totals: Counter[str] = Counter()
    by_cause: dict[str, dict[str, str]] = defaultdict(dict)
    for api in apis or found:
        count, failures = check_api(found[api], seed, sample)
        passed = count - len({each.operation for each in failures})
        totals.update(count=count, passed=passed)
        print(f"{api:<16} {passed:>5}/{count:<5} {passed / count:.1%}", flush=True)
        for each in failures:
            by_cause[each.cause].setdefault(f"{api} {each.operation}", each.detail)
    share = totals["passed"] / totals["count"]
    print(f"{'all':<16} {totals['passed']:>5}/{totals['count']:<5} {share:.1%}")
    for cause, operations in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"\n{cause}: {len(operations)}")
        for operation, detail in operations.items():
            print(f"  {operation} {' '.join(detail.split())[:240]}")


if __name__ == "__main__":
    main()
