"""A catalog of the user's own tools, and each caller's view of it."""

import copy
import gc
import threading
import weakref
from typing import Annotated

import pytest
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId
from llama_index.core.workflow import Context
from pydantic import BaseModel

from graphify_core.catalog.hooks import acall_hook, call_hook
from graphify_core.catalog.policy import Policy, bare_tool
from graphify_integrations import ArgumentError, Tool, ToolCatalog, ToolGraph
from graphify_integrations.catalog import catalog_for


def get_order(order_id: int):
    """Get an order."""


def delete_order(order_id: int):
    """Delete an order."""


TOOLS = [get_order, delete_order]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


@pytest.mark.parametrize(
    "item",
    [
        {"type": "function", "function": {"name": "weather", "parameters": SCHEMA}},
        {"type": "function", "name": "weather", "parameters": SCHEMA},
        {"name": "weather", "input_schema": SCHEMA},
        {"name": "weather", "inputSchema": SCHEMA},
        Tool(name="weather", parameters=SCHEMA),
    ],
)
def test_each_form_is_read_and_a_providers_tool_is_not(item):
    native = {"type": "web_search_20250305", "name": "web_search"}
    snapshot = ToolCatalog([native, item]).view().snapshot
    assert snapshot.unindexed == (native,)
    assert snapshot.entry("weather").given is item
    assert snapshot.find("weather").parameters == SCHEMA


def test_what_is_no_tool_is_refused():
    with pytest.raises(ArgumentError, match="not int"):
        ToolCatalog([7])


def test_injected_parameters_are_left_out():
    def refund(
        amount: Annotated[int, "In cents."],
        runtime: ToolRuntime[dict, dict],
        config: RunnableConfig | None,
        state: Annotated[dict, InjectedState],
        user: Annotated[str, InjectedState("user")],
        secret: Annotated[str, InjectedToolArg()],
        call_id: Annotated[str, InjectedToolCallId],
        ctx: Context[dict],
        unimported: "missing.ToolRuntime",  # noqa: F821
        own: type("Context", (BaseModel,), {}),
    ):
        """Refund an order."""

    parameters = ToolCatalog([refund]).view().find("refund").parameters
    assert list(parameters["properties"]) == parameters["required"] == ["amount", "own"]


def test_the_same_tools_give_the_same_subset():
    graph = ToolGraph.from_tools(TOOLS)
    catalogs = [ToolCatalog(TOOLS), ToolCatalog(graph=graph), ToolCatalog(lambda: [*TOOLS])]
    subsets = [catalog.view().snapshot.subset for catalog in catalogs]
    for catalog, subset in zip(catalogs, subsets, strict=True):
        assert list(catalog.view_of([{"name": "other"}]).snapshot.ids) == ["other"]
        assert catalog.view().snapshot.subset is subset
        assert copy.deepcopy(catalog) is catalog
    assert len({subset.token for subset in subsets}) == 3


def test_without_adds_a_tool_that_the_graph_lacks_is_unindexed():
    for catalog in (ToolCatalog([get_order]), ToolCatalog(graph=ToolGraph.from_tools([get_order]))):
        snapshot = catalog.view_of(TOOLS, adds=False).snapshot
        assert (list(snapshot.ids), snapshot.unindexed) == (["get_order"], (delete_order,))


async def test_each_caller_has_its_own_tools_and_permissions():
    async def tools(user):
        return TOOLS if user != "guest" else [get_order]

    catalog = ToolCatalog(tools, allow=lambda tool, user: user == "admin" or tool.action == "read")
    assert (catalog.first, catalog.needs_run, catalog.can_change) == (None, True, True)
    names = ["delete_order", "get_order"]
    views = {user: await catalog.aview(user) for user in ("guest", "clerk", "admin")}
    assert [view.permitted(names) for view in views.values()] == [names[1:], names[1:], names]
    assert views["clerk"].snapshot.find("delete_order")
    assert not views["clerk"].find("delete_order")
    assert list(catalog.graph.tools) == names
    with pytest.raises(ArgumentError, match="tools= is an async function"):
        catalog.view("admin")


def test_a_default_cannot_stand_in_for_the_context():
    with pytest.raises(ArgumentError, match="'tenant' of tools= has a default"):
        ToolCatalog(lambda tenant="zeta": TOOLS)


def test_a_view_can_only_be_narrowed():
    view = ToolCatalog(TOOLS, allow={"*": True, "rm": False}).view()
    assert view.without([]) is view is view.narrowed(Policy(None), None)
    assert view.without(["get_order"]).permitted(["get_order", "delete_order"]) == ["delete_order"]
    narrow = view.narrowed(Policy(lambda tool, banned: tool.name != banned), "get_order")
    assert list(map(narrow.denies_name, ["rm", "get_order", "ls"])) == [True, True, False]
    assert (narrow.find("get_order"), narrow.permits(bare_tool("rm"))) == (None, False)


def test_a_rule_is_asked_about_a_tool_outside_the_catalog():
    catalog = ToolCatalog([get_order], allow=lambda tool: {"read": True}[tool.action])
    outside = catalog.as_tool(delete_order)
    assert outside.action == "delete"
    assert catalog.as_tool(delete_order) is outside
    assert not catalog.view().permits(outside)
    assert catalog.as_tool({"type": "web_search"}).name == "web_search"
    assert catalog.other_names("delete_order") is None


@pytest.mark.filterwarnings("ignore:Tools were renamed")
def test_other_names_are_those_of_every_caller():
    served = [{"name": "delete_file", "server": server} for server in ("disk", "cloud")]
    tools = {"a": [*served, get_order], "b": [{"name": "get.order"}]}
    catalog = ToolCatalog(lambda user: tools[user])
    catalog.view("a")
    assert catalog.other_names("disk_delete_file") == {"delete_file"}
    assert catalog.other_names("get_order") == frozenset()
    catalog.view("b")
    assert catalog.other_names("get_order") == {"get.order"}
    assert ToolCatalog(graph=catalog.graph).other_names("cloud_delete_file") == {"delete_file"}


@pytest.mark.slow
def test_a_callers_tool_is_not_kept_alive():
    catalog, tool = ToolCatalog(lambda given: given), Tool(name="mine")
    catalog.view([tool])
    catalog.view([get_order])
    held = weakref.ref(tool)
    del tool
    gc.collect()
    assert held() is None


def test_an_adapter_uses_the_catalog_that_it_is_given_or_makes_one():
    catalog = catalog_for(TOOLS, None, None, {"weights": {"history": 0}})
    assert catalog_for(catalog, None, None, {}) is catalog
    with pytest.raises(ArgumentError, match="overlay= cannot be given beside"):
        catalog_for(catalog, None, None, {"overlay": "tools.yaml"})
    with pytest.raises(ArgumentError, match="'mcp' is not an option"):
        catalog_for(TOOLS, None, None, {"mcp": "mcp.json"})


async def test_a_hook_may_be_sync_or_async():
    async def double(number):
        return 2 * number

    assert await acall_hook(double, 2) == await acall_hook(lambda n: double(n), 2) == 4
    assert await acall_hook(threading.get_ident) != threading.get_ident()
    assert call_hook(abs, -1, option="query") == 1
    with pytest.raises(ArgumentError, match="query= is an async function"):
        call_hook(double, 2, option="query")
