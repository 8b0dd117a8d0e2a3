"""The four checks of what is known about the tools."""

from collections import Counter
from collections.abc import Callable

from graphify_core.diagnostics.check import CheckContext, Finding, Rule, Violation, share_without
from graphify_core.ingest.semantics.contract import returned_fields
from graphify_core.ingest.semantics.wording import headline
from graphify_core.model.tool import Tool

_LARGE_CATALOG = 40
_LARGEST_MODULE = 0.75


def _tools_where(lacks: Callable[[Tool], bool]) -> Callable[[CheckContext], Finding]:
    def examine(context: CheckContext) -> Finding:
        tools = context.graph.tools.values()
        # The less text a tool has, the more it depends on what it lacks.
        lacking = sorted(filter(lacks, tools), key=lambda t: len(t.summary) + len(t.description))
        offenders = (Violation(tool.name, headline(tool) or "no description") for tool in lacking)
        return share_without(offenders, len(tools))

    return examine


def _modules(context: CheckContext) -> Finding:
    tools = context.graph.tools.values()
    if len(tools) < _LARGE_CATALOG:
        return Finding(None)
    sizes = Counter(tool.metadata.module or "" for tool in tools)
    poor = {
        module: size
        for module, size in sizes.most_common()
        if not module or size == 1 or size > _LARGEST_MODULE * len(tools)
    }
    offenders = [
        Violation(module or "(no module)", f"{size:,} of {len(tools):,} tools")
        for module, size in poor.items()
    ]
    return Finding((len(tools) - sum(poor.values())) / len(tools), offenders)


COVERAGE = (
    Rule(
        "action_coverage",
        "tools with a known action",
        _tools_where(lambda tool: tool.action == "unknown"),
        "minimum",
        0.9,
        "State canonical_action in the overlay, or give a summary that starts with a verb.",
    ),
    Rule(
        "resource_coverage",
        "tools with a primary resource",
        _tools_where(lambda tool: not tool.resource),
        "minimum",
        0.9,
        "State primary_resource in the overlay, with one spelling for each kind of thing.",
    ),
    Rule(
        "module_coverage",
        f"tools in a module that splits the catalog, from {_LARGE_CATALOG} tools up",
        _modules,
        "minimum",
        0.7,
        "State module in the overlay, or tag the tools by area. A module of one tool, or of more "
        f"than {_LARGEST_MODULE:.0%} of them, splits nothing.",
    ),
    Rule(
        "contract_coverage",
        "tools with request or response fields",
        _tools_where(lambda tool: not (tool.contract.consumes or returned_fields(tool))),
        "minimum",
        0.8,
        "State consumes and produces in the overlay, or add the schemas to the source.",
    ),
)
