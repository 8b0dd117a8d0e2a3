"""What the middleware costs and saves in a real agent with a scripted model.

Run it as `python -m benchmarks.agents`. It prints JSON.
"""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import click
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langsmith import tracing_context

from benchmarks.speed import distinct_requests, scaled_catalog
from benchmarks.suites import DEFAULT_FOLDER, REAL_APIS, Suite, find_suites
from graphify_core.graph import ToolGraph
from graphify_core.model.errors import GraphifyError
from graphify_integrations.langchain import ToolSelectorMiddleware

Json = dict[str, Any]

TOP_K = 5
_WARM_UP = 5


class _ScriptedModel(BaseChatModel):
    """Keeps the tools that it is bound to, and answers at once."""

    bound: Sequence[Any] = ()

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> "_ScriptedModel":
        self.bound = tools
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage("done"))])


def measure_overhead(suites: Sequence[Suite], size: int = 1000, requests: int = 200) -> Json:
    """Time a one-call turn with and without the middleware, on each request in turn.

    Every timed call starts a turn, so it includes a selection. The model converts no schemas, so
    the plain agent is not charged for sending the whole catalog.
    """
    lists = [suite for suite in suites if suite.catalog.name == "tools.json"]
    tools = _tools(ToolGraph.from_tools(scaled_catalog(lists, size)))
    agents = {
        "plain": create_agent(_ScriptedModel(), tools),
        "selecting": create_agent(
            _ScriptedModel(), tools, middleware=[ToolSelectorMiddleware(tools)]
        ),
    }
    clocks = {"wall": perf_counter, "cpu": process_time}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for query in distinct_requests(lists, requests + _WARM_UP):
        for name, agent in agents.items():
            starts = {kind: clock() for kind, clock in clocks.items()}
            agent.invoke({"messages": [{"role": "user", "content": query}]})
            for kind, clock in clocks.items():
                times[name, kind].append((clock() - starts[kind]) * 1000)
    figures: Json = {"tools": len(tools), "requests": len(times["plain", "wall"][_WARM_UP:])}
    for kind in clocks:
        plain, selecting = (times[name, kind][_WARM_UP:] for name in agents)
        added = sorted(ours - theirs for ours, theirs in zip(selecting, plain, strict=True))
        figures[kind] = {
            "plain_median_ms": statistics.median(plain),
            "added_median_ms": statistics.median(added),
            "added_p95_ms": added[int(len(added) * 0.95)],
        }
    return figures


def measure_saving(suite: Suite) -> Json:
    """Return the share of schema text left out of a first model call, and what was still bound.

    The search tool counts as sent. Tokens are taken to be in proportion to bytes.
    """
    graph, model = suite.graph(), _ScriptedModel()
    tools = _tools(graph)
    selector = ToolSelectorMiddleware(tools, graph=graph, top_k=TOP_K)
    agent = create_agent(model, tools, middleware=[selector])
    sizes = {tool.name: _size(tool) for tool in (*tools, *selector.tools)}
    everything = sum(sizes[tool.name] for tool in tools)
    saved, target_bound, all_bound = [], [], []
    for request in (each for each in suite.requests() if each.relevant):
        agent.invoke({"messages": [{"role": "user", "content": request.query}]})
        bound = {tool.name for tool in model.bound}
        saved.append(1 - sum(map(sizes.__getitem__, bound)) / everything)
        is_bound = {name: graph.tools[name].safe_name in bound for name in request.relevant}
        target_bound.append(is_bound.get(request.target, any(is_bound.values())))
        all_bound.append(all(is_bound.values()))
    return {
        "tools": len(tools),
        "requests": len(saved),
        "tokens_saved": statistics.fmean(saved),
        "target_bound": statistics.fmean(target_bound),
        "all_relevant_bound": statistics.fmean(all_bound),
    }


def measure_agents(suites: Sequence[Suite]) -> Json:
    """Return the overhead, and the saving on each real API with the mean, all with tracing off."""
    with tracing_context(enabled=False):
        saving = {suite.name: measure_saving(suite) for suite in suites if suite.name in REAL_APIS}
        overhead = measure_overhead(suites)
    shares = ("tokens_saved", "target_bound", "all_relevant_bound")
    mean = {key: statistics.fmean(each[key] for each in saving.values()) for key in shares}
    return {"top_k": TOP_K, "overhead": overhead, "saving": saving | {"mean": mean}}


def _tools(graph: ToolGraph) -> list[BaseTool]:
    functions = (tool.to_function() for tool in graph.tools.values())
    return [
        StructuredTool(
            name=each["name"],
            description=each["description"],
            args_schema=each["parameters"],
            func=lambda **_: "",
        )
        for each in functions
    ]


def _size(tool: BaseTool) -> int:
    schema = convert_to_openai_tool(tool)
    return len(json.dumps(schema, ensure_ascii=False, separators=(",", ":")).encode())


@click.command()
@click.option("--suites", type=Path, default=DEFAULT_FOLDER, help="The folder of suites.")
def main(suites: Path) -> None:
    """Measure the middleware's time per model call, and the schema tokens that it saves."""
    try:
        found = find_suites(suites)
    except GraphifyError as error:
        raise click.UsageError(str(error)) from None
    has_list = any(suite.catalog.name == "tools.json" for suite in found)
    if not has_list or {suite.name for suite in found}.isdisjoint(REAL_APIS):
        raise click.UsageError(f"{suites} needs a tools.json suite and one of {REAL_APIS}.")
    print(json.dumps(measure_agents(found), indent=2))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.agents")
