"""Real deepagents subagents get their own selection, and obey `allow` and approval rules."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted_langchain import Model, calls, make_tool, said

from graphify_integrations.langchain import ToolSelectorMiddleware

create_deep_agent = pytest.importorskip("deepagents").create_deep_agent

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Tools were renamed")]

CLERK = {"name": "clerk", "description": "Orders", "system_prompt": "Help."}
THREAD = {"configurable": {"thread_id": "1"}}
SOURCES = {
    "list": lambda tools: tools,
    "function": lambda tools: lambda: tools,
    "tenants": lambda tools: lambda context: tools,
}


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tools(ran):
    def tool(name):
        return make_tool(name, name.replace("_", " "), lambda: ran.append(name) or "ok")

    return [tool("get_order"), tool("delete_order"), tool("files.delete")]


def task(name="general-purpose", description="get and delete order 7"):
    return calls("task", description=description, subagent_type=name)


def delegate(tools, selector, subagents=(), *, how="invoke", context="acme"):
    """Have a subagent call both order tools, and return the tool lists that it was given."""
    name = subagents[0]["name"] if subagents else "general-purpose"
    model = Model(replies=[task(name), calls("get_order"), calls("delete_order")])
    agent = create_deep_agent(model, tools, middleware=[selector], subagents=list(subagents))
    result = getattr(agent, how)(said("see to order 7"), context=context)
    if how == "ainvoke":
        asyncio.run(result)
    assert not model.replies
    return model.bound[1:-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "subagents", "how"),
    [("list", [], "invoke"), ("function", [CLERK], "invoke"), ("tenants", [], "ainvoke")],
)
def test_a_subagent_selects_for_its_own_task_among_many_tools(tools, ran, source, subagents, how):
    many = [*tools, *(make_tool(f"lookup_{n}", f"Look up table {n}.") for n in range(341))]
    bound = delegate([], ToolSelectorMiddleware(SOURCES[source](many)), subagents, how=how)
    assert {"get_order", "delete_order", "search_tools", "read_file"} <= set(bound[0])
    assert max(map(len, bound)) < 40
    assert ran == ["get_order", "delete_order"]


@pytest.mark.parametrize("loading", ["bind", "dispatch"])
@pytest.mark.parametrize("is_given_twice", [False, True])
def test_a_subagent_is_neither_shown_nor_runs_a_denied_tool(tools, ran, loading, is_given_twice):
    selector = ToolSelectorMiddleware(tools, allow=["get_order"], loading=loading)
    bound = delegate(tools if is_given_twice else [], selector)
    assert not any("delete_order" in names for names in bound)
    assert ran == ["get_order"]


@pytest.mark.parametrize(
    ("inherits", "how"), [(True, "invoke"), (False, "invoke"), (False, "ainvoke")]
)
@pytest.mark.parametrize(
    ("role", "expected"), [("clerk", ["get_order"]), ("admin", ["get_order", "delete_order"])]
)
def test_allow_is_asked_with_the_parents_context(tools, ran, role, expected, inherits, how):
    selector = ToolSelectorMiddleware(
        tools, allow=lambda tool, role: role == "admin" or tool.name == "get_order"
    )
    clerk = CLERK if inherits else {**CLERK, "tools": tools[:2]}
    delegate([], selector, [clerk], how=how, context=role)
    assert ran == expected


def test_a_subagent_with_its_own_tools_gets_only_those(tools, ran):
    bound = delegate([], ToolSelectorMiddleware(tools), [{**CLERK, "tools": tools[:1]}])
    assert {"search_tools", "delete_order"}.isdisjoint(bound[0])
    assert ran == ["get_order"]


def test_a_compiled_subagent_cannot_run_a_denied_tool(tools, ran):
    model = Model(replies=[calls("get_order"), calls("delete_order")])
    clerk = {"name": "clerk", "description": "Orders", "runnable": create_deep_agent(model, tools)}
    selector = ToolSelectorMiddleware(tools, allow=["get_order"])
    parent = create_deep_agent(
        Model(replies=[task("clerk")]), middleware=[selector], subagents=[clerk]
    )
    parent.invoke(said("see to order 7"))
    assert ran == ["get_order"]


def test_a_subagent_can_list_the_middleware_itself(tools, ran):
    selector = ToolSelectorMiddleware(tools, allow=["get_order"])
    bound = delegate(selector.guarded_tools, selector, [{**CLERK, "middleware": [selector]}])
    assert not any("delete_order" in names for names in bound)
    assert ran == ["get_order"]


def test_a_subagents_own_selector_does_not_lift_its_parents_allow(tools, ran):
    clerk = {**CLERK, "middleware": [ToolSelectorMiddleware(tools)]}
    delegate([], ToolSelectorMiddleware(tools, allow=["get_order"]), [clerk])
    assert ran == ["get_order"]


@pytest.mark.parametrize("source", ["list", "tenants"])
@pytest.mark.parametrize("caller", ["parent", "general-purpose", "clerk"])
def test_an_approval_rule_holds_for_a_renamed_tool(tools, ran, source, caller):
    first = [] if caller == "parent" else [task(caller, "delete the file")]
    model, saver = Model(replies=[*first, calls("files_delete")]), InMemorySaver()

    def in_a_new_process():
        return create_deep_agent(
            model,
            middleware=[ToolSelectorMiddleware(SOURCES[source](tools))],
            subagents=[CLERK],
            interrupt_on={"files.delete": True},
            checkpointer=saver,
        )

    assert "__interrupt__" in in_a_new_process().invoke(said("tidy up"), THREAD, context="acme")
    assert not ran
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    in_a_new_process().invoke(approval, THREAD, context="acme")
    assert ran == ["files.delete"]


def test_an_approval_rule_holds_in_a_subagent_that_has_guarded_tools(tools, ran):
    selector = ToolSelectorMiddleware(tools)
    agent = create_deep_agent(
        Model(replies=[task("clerk"), calls("files_delete")]),
        middleware=[selector],
        subagents=[{**CLERK, "tools": selector.guarded_tools}],
        interrupt_on={"files.delete": True},
        checkpointer=InMemorySaver(),
    )
    assert "__interrupt__" in agent.invoke(said("tidy up"), THREAD)
    assert not ran


def test_deepagents_own_tools_work_unless_denied_by_name(tools):
    write = calls("write_file", file_path="/a.txt", content="a")
    for allow, files in [(["get_order"], ["/a.txt"]), ({"*": True, "write_file": False}, [])]:
        selector = ToolSelectorMiddleware(tools, allow=allow)
        agent = create_deep_agent(Model(replies=[task(), write]), middleware=[selector])
        assert list(agent.invoke(said("write it down")).get("files", ())) == files
