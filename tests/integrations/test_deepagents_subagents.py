"""Denied tools refuse to run in real deepagents subagents, which get no parent's middleware."""

import asyncio
import warnings

import pytest
from scripted_langchain import Model, calls, make_tool, said

from graphify_integrations.langchain import ToolSelectorMiddleware

create_deep_agent = pytest.importorskip("deepagents").create_deep_agent

pytestmark = pytest.mark.filterwarnings("ignore:allow does not govern")


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tools(ran):
    def tool(name):
        return make_tool(name, name.replace("_", " "), lambda: ran.append(name) or "ok")

    return [tool("get_order"), tool("delete_order")]


def delegate(tools, selector, subagents=(), *, how="invoke", context=None):
    """Have a subagent call both tools, and return the tool lists that the model was given."""
    name = subagents[0]["name"] if subagents else "general-purpose"
    task = calls("task", description="get and delete order 7", subagent_type=name)
    model = Model(replies=[task, calls("get_order"), calls("delete_order")])
    agent = create_deep_agent(model, tools, middleware=[selector], subagents=list(subagents))
    result = getattr(agent, how)(said("see to order 7"), context=context)
    if how == "ainvoke":
        asyncio.run(result)
    assert not model.replies
    return model.bound


def test_plain_tools_give_a_warning_because_a_subagent_runs_them(tools, ran):
    with pytest.warns(UserWarning, match="may start a subagent.*guarded_tools"):
        delegate(tools, ToolSelectorMiddleware(tools, allow=["get_order"]))
    assert ran == ["get_order", "delete_order"]


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize(
    ("role", "expected"),
    [("clerk", ["get_order"]), ("admin", ["get_order", "delete_order"]), (None, [])],
)
def test_guarded_tools_ask_allow_with_the_parents_context(tools, ran, role, expected, how):
    selector = ToolSelectorMiddleware(
        tools, allow=lambda tool, role: role == "admin" or tool.name == "get_order"
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*may start a subagent")
        delegate(selector.guarded_tools, selector, how=how, context=role)
    assert ran == expected


@pytest.mark.parametrize("loading", ["bind", "dispatch"])
def test_a_named_subagent_cannot_run_a_denied_tool(tools, ran, loading):
    selector = ToolSelectorMiddleware(tools, allow=["get_order"], loading=loading)
    guarded = selector.guarded_tools
    clerk = {"name": "clerk", "description": "Orders", "system_prompt": "Help.", "tools": guarded}
    parent, *_ = delegate(guarded, selector, [clerk])
    assert "get_order" in parent
    assert ran == ["get_order"]


def test_a_subagent_with_the_middleware_is_not_offered_a_denied_tool(tools, ran):
    selector = ToolSelectorMiddleware(tools, allow=["get_order"])
    clerk = {"name": "clerk", "description": "Orders", "system_prompt": "Help."}
    bound = delegate(selector.guarded_tools, selector, [{**clerk, "middleware": [selector]}])
    assert not any("delete_order" in names for names in bound)
    assert ran == ["get_order"]
