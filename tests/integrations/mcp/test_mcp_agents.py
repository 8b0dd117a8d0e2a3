"""A config, an OpenAPI description and a function in one agent, with a scripted model."""

import json

import httpx
import pytest
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent
from server_configs import config, desk_entry, plain

from graphify_integrations import ArgumentError, langchain, llama_index
from graphify_integrations.mcp import MCPServers

pytestmark = pytest.mark.slow

SECRET = "s3cr3t-4f9a1c77"
SHOP = httpx.Client(
    base_url="http://127.0.0.1:9",
    transport=httpx.MockTransport(lambda request: httpx.Response(200, text=request.url.path)),
)
STEPS = [
    ("search_tools", {"query": "take a photo", "server": "b"}),
    ("desk_find_ticket", {"title": "printer"}),
    ("cancelOrder", {"orderId": "7"}),
    ("greet", {"who": "Ana"}),
    ("a_swap_tool", {"add": "send_invoice"}),
    ("a_send_invoice", {"config": 1, "self": 2}),
    ("a_crash", {}),
    ("desk_delete_ticket", {"ticket_id": "T-1"}),
]


def greet(who: str) -> str:
    """Greet a person."""
    return f"Hello, {who}"


def allow(tool):
    return tool.name != "a_crash"


@pytest.fixture
def servers(desk_port, commerce):
    entries = config(a=plain(API_KEY=SECRET), b=plain(), desk=desk_entry(desk_port))
    with MCPServers(entries, include=[commerce, greet]) as opened:
        yield opened


def check(replies):
    found, ticket, order, greeting, _, invoice, denied, failed = replies
    assert "b_take_photo" in found and "a_take_photo" not in found
    assert "T-1" in ticket and "/orders/7/cancel" in order and greeting == "Hello, Ana"
    assert json.loads(invoice) == {"tool": "send_invoice", "config": 1, "self": 2}
    assert "a_crash" in denied and "connection" not in denied
    assert "still open" in failed


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_langchain(servers, how, langsmith):
    own = [*langchain.openapi_tools(servers.graph, SHOP), greet]
    selector = langchain.ToolSelectorMiddleware(
        lambda: [*langchain.mcp_tools(servers), *own], graph=lambda: servers.graph, allow=allow
    )
    wanted = [{"name": name, "args": args, "id": name} for name, args in STEPS]
    replies = [scripted_langchain.AIMessage("", tool_calls=[call]) for call in wanted]
    model = scripted_langchain.Model(replies=replies)
    agent = create_agent(model, middleware=[selector])
    with langsmith.tracing():
        result = getattr(agent, how)(scripted_langchain.said("find the printer ticket"))
        result = await result if how == "ainvoke" else result
    messages = [message for message in result["messages"] if message.type == "tool"]
    assert "desk_find_ticket" in model.bound[0]
    assert "server" in model.schemas[0][0]["function"]["parameters"]["properties"]
    check([message.text for message in messages])
    assert messages[1].artifact == {"structured_content": {"ticket_id": "T-1", "title": "printer"}}
    assert [message.status for message in messages[-3:]] == ["success", "error", "error"]
    traces = b"".join(run["raw"] for run in langsmith.runs())
    assert b'"server":"desk"' in traces
    assert SECRET.encode() not in traces and b"Bearer" not in traces


async def test_llama_index(servers):
    own = [*llama_index.openapi_tools(servers.graph, SHOP), greet]
    retriever = llama_index.GraphifyObjectRetriever.from_tools(
        lambda: [*llama_index.mcp_tools(servers), *own],
        graph=lambda: servers.graph,
        allow=allow,
        search_tools=True,
    )
    llm, offered = scripted_llama_index.scripted(
        *(scripted_llama_index.calls(name, **arguments) for name, arguments in STEPS)
    )
    response = await FunctionAgent(llm=llm, tool_retriever=retriever).run("find the printer ticket")
    assert "desk_find_ticket" in offered[0]
    check(scripted_llama_index.outputs(response))
    assert response.tool_calls[-1].tool_output.is_error


def test_the_runnables_search_takes_a_server(servers):
    runnable = langchain.ToolSelectorRunnable(
        scripted_langchain.Model(), langchain.mcp_tools(servers), search_tools=True
    )
    [search] = [tool for tool in runnable.tools if tool.name == "search_tools"]
    found = search.invoke({"query": "take a photo", "server": "b"})
    assert "b_take_photo" in found and "a_take_photo" not in found


def test_tools_carry_their_listing_without_a_graph(servers):
    for adapter, retriever in [
        (langchain, langchain.GraphifyRetriever),
        (llama_index, llama_index.GraphifyObjectRetriever),
    ]:
        tools = adapter.mcp_tools(servers)
        assert list(map(id, tools)) == list(map(id, adapter.mcp_tools(servers)))
        tool = retriever.from_tools(tools).graph.tools["desk_find_ticket"]
        assert tool.annotations == {"server": "desk", "readOnlyHint": True}
        assert tool.contract.produces == servers.graph.tools[tool.name].contract.produces != ()
        with pytest.raises(ArgumentError, match="MCPServers"):
            adapter.mcp_tools("mcp.json")


def test_an_image_stays_an_image(servers):
    [camera] = [tool for tool in langchain.mcp_tools(servers) if tool.name == "a_take_photo"]
    assert [block["type"] for block in camera.invoke({})] == ["text", "image"]
    [camera] = [t for t in llama_index.mcp_tools(servers) if t.metadata.name == "a_take_photo"]
    assert camera.call().blocks[1].resolve_image().read().startswith(b"\x89PNG")
