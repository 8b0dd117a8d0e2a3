"""`approve` with the tools of a running server."""

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted_langchain import Model, calls, said
from server_configs import config, desk_entry, running_desk
from test_mcp_connections import eventually

from graphify_integrations import ToolCatalog
from graphify_integrations.langchain import ToolSelectorMiddleware

pytestmark = pytest.mark.slow


def asked(state):
    return state["__interrupt__"][0].value["action_requests"][0]["name"]


def test_a_hinted_read_runs_and_a_tool_that_comes_later_asks():
    model = Model(replies=[calls("desk_find_ticket", title="lamp"), calls("desk_enable_billing")])
    approve = Command(resume={"decisions": [{"type": "approve"}]})
    thread = {"configurable": {"thread_id": "1"}}
    with (
        running_desk() as port,
        ToolCatalog(mcp=config(desk=desk_entry(port)), approve="writes") as catalog,
    ):
        middleware = [ToolSelectorMiddleware(catalog)]
        agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
        assert asked(agent.invoke(said("bill the ticket"), thread)) == "desk_enable_billing"
        agent.invoke(approve, thread)
        eventually(lambda: "desk_send_invoice" in catalog.graph.tools)
        model.replies.append(calls("desk_send_invoice"))
        assert asked(agent.invoke(said("send it"), thread)) == "desk_send_invoice"
        assert agent.invoke(approve, thread)["messages"][-2].text == "sent"
