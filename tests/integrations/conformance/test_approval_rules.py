"""A rule that names a tool holds, whatever name the model is given for that tool."""

import pytest
from combinations import LOADINGS, ORDERS, every_pair
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted_langchain import said
from server_configs import DEPOT
from wirings import SOURCES, Script, Use, invoke, langchain_tools, ordered, results

from graphify_integrations import ToolCatalog
from graphify_integrations.langchain import ToolSelectorMiddleware

FILES = {"files.delete": "Delete a file.", "files.read": "Read a file."}
SPELLINGS = ["files.delete", "files_delete"]
MODES = ["batched", "per_call"]
THREAD = {"configurable": {"thread_id": "1"}}

pytestmark = pytest.mark.filterwarnings("ignore:Tools were renamed")

either_order = pytest.mark.parametrize("order", ORDERS)
every_source = pytest.mark.parametrize("source", SOURCES)
either_mode = pytest.mark.parametrize("mode", MODES)


def approval(name, mode):
    return HumanInTheLoopMiddleware({name: True}, interrupt_mode=mode)


def answer(mode, **decision):
    return Command(resume={"decisions": [decision]} if mode == "batched" else decision)


def build(ran, script, source, order, rule, saver=None, *, both=False, allow=None, **options):
    tools = langchain_tools(ran, FILES)
    given, more = SOURCES[source](tools, allow=allow)
    middleware = ordered(order, ToolSelectorMiddleware(given, **more, **options), rule)
    saver = saver or InMemorySaver()
    return create_agent(
        script.langchain(), tools if both else [], middleware=middleware, checkpointer=saver
    )


def run(agent, given, how="invoke"):
    return invoke(agent, how, given, THREAD, context="acme")


@every_pair(order=ORDERS, source=SOURCES, mode=MODES, loading=LOADINGS, how=["invoke", "ainvoke"])
def test_a_renamed_tool_waits_for_approval(order, source, mode, loading, how):
    ran, script = [], Script(Use("files_read"), Use("files_delete"))
    agent = build(ran, script, source, order, approval("files.delete", mode), loading=loading)
    assert "__interrupt__" in run(agent, said("hello"), how)
    assert ran == ["files.read"]
    run(agent, answer(mode, type="approve"), how)
    assert ran == ["files.read", "files.delete"]


@every_pair(order=ORDERS, mode=MODES, rule=SPELLINGS, called=SPELLINGS)
def test_no_spelling_runs_unasked_when_the_agent_has_the_tools_too(order, mode, rule, called):
    ran = []
    run(build(ran, Script(Use(called)), "list", order, approval(rule, mode), both=True), said("hi"))
    assert not ran


@every_pair(order=ORDERS, mode=MODES, source=["list", "tenants"], decision=["approve", "reject"])
def test_a_decision_holds_in_another_process(order, mode, source, decision):
    ran, saver, script = [], InMemorySaver(), Script(Use("files_delete"))
    first, second = (
        build(ran, script, source, order, approval("files.delete", mode), saver) for _ in "12"
    )
    assert "__interrupt__" in run(first, said("delete the file"))
    assert "__interrupt__" not in run(second, answer(mode, type=decision))
    assert ran == (["files.delete"] if decision == "approve" else [])


@every_pair(order=ORDERS, source=SOURCES, name=SPELLINGS)
def test_a_reviewer_cannot_edit_a_call_into_a_denied_tool(order, source, name):
    ran, rule = [], approval("files.read", "batched")  # an edit per call cannot change the tool
    agent = build(ran, Script(Use("files_read")), source, order, rule, allow=["files.read"])
    run(agent, said("read the file"))
    try:
        state = run(agent, answer("batched", type="edit", edited_action={"name": name, "args": {}}))
    except ValueError as error:  # LangChain's own refusal, of a name that the agent lacks
        assert "not an available tool" in str(error)
    else:
        assert "No tool named" in results(state)[0]
    assert not ran


@either_order
@every_source
def test_a_reviewer_can_edit_a_call_into_an_allowed_tool(order, source):
    ran, rule = [], approval("files.delete", "batched")
    agent = build(ran, Script(Use("files_delete")), source, order, rule)
    run(agent, said("delete the file"))
    run(agent, answer("batched", type="edit", edited_action={"name": "files_read", "args": {}}))
    assert ran == ["files.read"]


@either_order
@every_source
def test_a_call_limit_counts_a_renamed_tool(order, source):
    ran, limit = [], ToolCallLimitMiddleware(tool_name="files.delete", run_limit=1)
    script = Script(Use("files_delete"), Use("files_delete"), Use("files_read"))
    run(build(ran, script, source, order, limit), said("delete the files"))
    assert ran == ["files.delete", "files.read"]


@pytest.fixture(scope="module")
def two_servers():
    with ToolCatalog(mcp={"mcpServers": {"north": DEPOT, "south": DEPOT}}) as catalog:
        yield catalog


@pytest.mark.slow
@either_order
@either_mode
def test_a_rule_holds_for_each_server_that_has_the_tool(two_servers, order, mode):
    names = [t.safe_name for t in two_servers.graph.tools.values() if "book_truck" in t.name]
    assert len(names) == 2
    script = Script(*(Use(name, {"day": "Monday"}) for name in names))
    middleware = ordered(order, ToolSelectorMiddleware(two_servers), approval("book_truck", mode))
    agent = create_agent(script.langchain(), middleware=middleware, checkpointer=InMemorySaver())
    assert results(run(agent, said("book two trucks"))) == []
    assert results(run(agent, answer(mode, type="approve"))) == ["booked"]
    assert results(run(agent, answer(mode, type="approve"))) == ["booked"] * 2


@pytest.mark.slow
@either_order
def test_a_call_limit_counts_every_server_that_has_the_tool(two_servers, order):
    names = [t.safe_name for t in two_servers.graph.tools.values() if "book_truck" in t.name]
    script = Script(*(Use(name, {"day": "Monday"}) for name in names))
    limit = ToolCallLimitMiddleware(tool_name="book_truck", run_limit=1)
    middleware = ordered(order, ToolSelectorMiddleware(two_servers), limit)
    state = run(create_agent(script.langchain(), middleware=middleware), said("book two trucks"))
    assert results(state).count("booked") == 1
