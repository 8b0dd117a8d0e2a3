"""What many tenants cost one agent, when each has its own subset of a large catalog.

Run it as `python -m benchmarks.tenants`. It prints JSON.
"""

import json
import random
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from time import process_time
from typing import Any

import click
from langchain.agents import create_agent
from langchain_core.tools import BaseTool, StructuredTool
from langsmith import tracing_context

from benchmarks.agents import MAX_TOOLS, ScriptedModel
from benchmarks.isolation import run_isolated
from benchmarks.speed import distinct_requests, peak_megabytes, scaled_catalog, tool_lists
from benchmarks.suites import DEFAULT_FOLDER, Suite, find_suites
from graphify_core.ingest.sources.names import preferred_safe_name
from graphify_core.model.errors import GraphifyError
from graphify_integrations.langchain import GraphifyRetriever, ToolSelectorMiddleware

Json = dict[str, Any]
ToolLists = Sequence[Sequence[BaseTool]]
# Answers a tenant's request, and returns the tools that were offered.
Server = Callable[[int, str], Sequence[Any]]

_WARM_UP = 100  # requests, for the caches of words


def measure_tenants(
    suites: Sequence[Suite], adapter: str, tenants: int, size: int, subset: int, own: int
) -> Json:
    """Return a request's CPU time with many tenants and with one, the memory, and any leaks.

    Args:
        suites: The suites whose tools and requests are used.
        adapter: `middleware`, for a whole one-step run of an agent, or `retriever`.
        tenants: How many tenants there are.
        size: How many tools they choose from.
        subset: How many each has.
        own: How many of those each describes in its own words.
    """
    result: Json = run_isolated(_measure, tool_lists(suites), adapter, tenants, size, subset, own)
    return result


def _measure(
    suites: Sequence[Suite], adapter: str, tenants: int, size: int, subset: int, own: int
) -> Json:
    catalog, requests = scaled_catalog(suites, size), distinct_requests(suites, tenants)
    lists = _tool_lists(catalog, tenants, subset, own)
    # The lone tenant's tools take no context, so it has an index of only its own tools.
    alone, shared = (_SERVERS[adapter](each) for each in (lists[:1], lists))
    with tracing_context(enabled=False):
        for request in requests[:_WARM_UP]:
            alone(0, request)
        before, figures, leaks = peak_megabytes(), {}, 0
        for visit in ("first_visit", "second_visit", "third_visit"):
            times: dict[Server, list[float]] = {alone: [], shared: []}
            for tenant in range(tenants):
                request = requests[tenant % len(requests)]
                # Whichever goes second finds the request's words in the caches.
                for server, who in [(alone, 0), (shared, tenant)][:: 1 if tenant % 2 else -1]:
                    start = process_time()
                    offered = server(who, request)
                    times[server].append(1000 * (process_time() - start))
                    leaks += len(set(map(id, offered)).difference(map(id, lists[who])))
            one, many = statistics.fmean(times[alone]), statistics.fmean(times[shared])
            figures[visit] = {
                "one_tenant_ms": round(one, 2),
                "all_tenants_ms": round(many, 2),
                "ratio": round(many / one, 2),
                "added_peak_mb": round(peak_megabytes() - before),
            }
    return {**figures, "tools_of_other_tenants_offered": leaks}


def _tool_lists(catalog: Sequence[Json], tenants: int, subset: int, own: int) -> ToolLists:
    """Give each tenant a random subset, and its own version of the catalog's first few tools."""
    common, chance = [_tool(each) for each in catalog[own:]], random.Random(0)
    return [
        [_tool(each, f" For account {tenant}.") for each in catalog[:own]]
        + chance.sample(common, subset - own)
        for tenant in range(tenants)
    ]


def _tool(described: Json, suffix: str = "") -> BaseTool:
    return StructuredTool(
        name=preferred_safe_name(described["name"]),
        description=described["description"] + suffix,
        args_schema=described.get("inputSchema", {}),
        func=lambda **_: "ok",
    )


def _middleware(lists: ToolLists) -> Server:
    def tools_of(context: Json) -> Sequence[BaseTool]:
        return lists[context["tenant"]]

    tools: Any = tools_of if len(lists) > 1 else lambda: lists[0]
    model = ScriptedModel()
    selector = ToolSelectorMiddleware(tools, max_tools=MAX_TOOLS, search_tools=True)
    agent = create_agent(model, middleware=[selector])

    def serve(tenant: int, request: str) -> Sequence[Any]:
        agent.invoke({"messages": [("user", request)]}, context={"tenant": tenant})
        return model.bound[1:]  # the search tool is first

    return serve


def _retriever(lists: ToolLists) -> Server:
    def tools_of(config: Json) -> Sequence[BaseTool]:
        return lists[config["configurable"]["tenant"]]

    retriever = GraphifyRetriever.from_tools(tools_of if len(lists) > 1 else lists[0], k=MAX_TOOLS)

    def serve(tenant: int, request: str) -> Sequence[Any]:
        return retriever.tools_for(retriever.invoke(request, {"configurable": {"tenant": tenant}}))

    return serve


_SERVERS = {"middleware": _middleware, "retriever": _retriever}
_COUNT = click.IntRange(min=2)


@click.command()
@click.option("--suites", type=Path, default=DEFAULT_FOLDER, help="The folder of suites.")
@click.option("--adapter", type=click.Choice(list(_SERVERS)), default="middleware")
@click.option("--tenants", type=_COUNT, default=1000, help="How many tenants there are.")
@click.option("--tools", type=_COUNT, default=3000, help="How many tools they choose from.")
@click.option("--subset", type=_COUNT, default=300, help="How many tools each has.")
@click.option("--own", type=click.IntRange(min=0), default=0, help="How many each rewords.")
def main(suites: Path, adapter: str, tenants: int, tools: int, subset: int, own: int) -> None:
    """Measure a request's time and the memory when many tenants share one index."""
    if not own <= subset <= tools:
        raise click.UsageError("--own cannot be more than --subset, nor that more than --tools.")
    try:
        figures = measure_tenants(find_suites(suites), adapter, tenants, tools, subset, own)
    except GraphifyError as error:
        raise click.UsageError(str(error)) from None
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.tenants")
