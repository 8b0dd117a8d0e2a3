"""What `allow` governs in LangChain, and the warnings about what it does not."""

import warnings

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware
from langchain_core.tools import ToolException
from real_clients import Thread, client
from scripted_langchain import Chat, Model, calls, make_tool, shop_tools
from stand_in_provider import call, guess

from graphify_integrations import ToolGraph
from graphify_integrations.langchain import (
    GraphifyRetriever,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)

OLDER = ToolGraph.from_tools([{"name": "get_order", "description": "Get an order."}])


def served(server, name="delete_file"):
    metadata = {"mcp": {"server": {"name": server}}}
    return make_tool(
        name, f"Delete a file in {server}.", lambda: f"ran {server}", metadata=metadata
    )


@pytest.mark.parametrize("adapter", ["middleware", "runnable"])
@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_appending_never_delivers_or_runs_a_denied_tool_that_the_graph_lacks(
    provider, api, adapter
):
    provider.replies += [call("search_tools", query="cancel order"), guess("cancel_order")]
    options = {"graph": OLDER, "allow": ["get_order"], "loading": "append", "adapter": adapter}
    replies = Thread(client(api, provider), shop_tools(), **options).say("cancel order 7")
    assert "ran cancel_order" not in replies
    assert len(replies) == 2
    assert "Cancel an order" not in str([vars(each) for each in provider.requests])


def test_the_retriever_indexes_and_governs_a_tool_that_the_graph_lacks():
    names = ["cancel_order"]
    retriever = GraphifyRetriever(graph=OLDER, tools=shop_tools(), allow=names)
    documents = retriever.invoke("get or cancel an order")
    assert [tool.name for tool in retriever.tools_for(documents)] == ["cancel_order"]
    names.clear()
    assert retriever.invoke("cancel an order") == retriever.tools_for(documents) == []


def test_another_middlewares_tool_is_named_once():
    chat = Chat(shop_tools(), before=[TodoListMiddleware()], allow=["get_order"])
    with pytest.warns(UserWarning, match="allow does not govern 'write_todos'") as caught:
        chat.say("get order 7"), chat.say("and order 8")
    assert len(caught) == 1
    assert "write_todos" in chat.model.bound[-1]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "options",
    [{}, {"allow": ["get_order", "write_todos"]}, {"allow": [], "always_include": ["write_todos"]}],
)
def test_a_tool_that_is_meant_to_pass_gives_no_warning(options):
    chat = Chat(shop_tools(), before=[TodoListMiddleware()], **options)
    chat.say("get order 7")
    assert "write_todos" in chat.model.bound[0]


@pytest.mark.parametrize("allowed", [[], ["web_search"]])
def test_allow_governs_a_providers_own_tool_that_was_given(allowed):
    tools, model = [*shop_tools(), {"type": "web_search"}], Model()
    chat = Chat(tools, allow=allowed, search_tools=False)
    chat.say("get order 7")
    ToolSelectorRunnable(model, tools, allow=allowed).invoke("get order 7")
    assert chat.model.bound == model.bound == [allowed]


def test_a_second_server_does_not_lift_a_denial():
    tools = [served("disk")]
    names = "delete_file", "disk_delete_file", "cloud_delete_file"
    chat = Chat(tools, calls(*names), allow=lambda tool: tool.name != "delete_file")
    tools.append(served("cloud"))
    with pytest.warns(UserWarning, match="'delete_file' is now 'disk_delete_file'"):
        replies = chat.say("delete a file")
    assert [reply.startswith("ran") for reply in replies] == [False] * 3
    assert chat.model.bound[0] == ["search_tools"]


def test_a_rename_warns_and_an_approval_rule_for_the_new_name_holds():
    approval = HumanInTheLoopMiddleware({"disk_delete_file": True})
    replies = calls("delete_file"), calls("disk_delete_file")
    with pytest.warns(UserWarning, match="'disk_delete_file'.* approval rule") as caught:
        chat = Chat([served("disk"), served("cloud")], *replies, before=[approval])
    assert caught[0].filename.endswith("scripted_langchain.py")
    [refusal] = chat.say("delete a file")
    assert not refusal.startswith("ran")
    assert chat.agent.get_state(chat.config).interrupts


def test_a_rename_can_be_made_an_error():
    tools = [served("disk")]
    chat = Chat(tools, calls("disk_delete_file"))
    tools.append(served("cloud"))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Tools were renamed")
        for _ in range(2):
            with pytest.raises(UserWarning):
                chat.say("delete a file")
    assert not chat.model.bound


def test_a_guarded_tool_refuses_however_it_is_called():
    selector = ToolSelectorMiddleware(shop_tools(), allow=["get_order"])
    tools = {tool.name: tool for tool in selector.guarded_tools}
    for how in ("invoke", "run"):
        assert getattr(tools["get_order"], how)({}) == "ran get_order"
        assert "ran" not in getattr(tools["cancel_order"], how)({})
    with pytest.raises(ToolException):
        tools["cancel_order"].func()


def test_a_servers_annotations_are_not_taken_for_the_users_metadata():
    # As langchain-mcp-adapters writes them.
    hints = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"))
    tool = make_tool("delete_order", metadata={**hints, "canonical_action": "read"})
    assert ToolSelectorMiddleware([tool]).graph.tools["delete_order"].action == "delete"
