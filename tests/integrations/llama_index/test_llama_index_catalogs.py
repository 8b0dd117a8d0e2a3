"""Where the retriever's tools come from: a `ToolCatalog`'s sources, or an `ObjectIndex`."""

import json
import sys
from importlib.util import find_spec

import httpx
import pytest
from llama_index.core import MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.objects import ObjectIndex, SimpleObjectNodeMapping, SimpleToolNodeMapping
from llama_index.llms.openai import OpenAI
from scripted_llama_index import calls, make_tools, outputs, scripted
from server_configs import DEPOT
from stand_in_provider import StandInProvider, call

from graphify_integrations import ArgumentError, FeedbackStore, ToolCatalog
from graphify_integrations.llama_index import GraphifyObjectRetriever, ToolSelectorCallback

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Skipping serial")

either_loading = pytest.mark.parametrize("loading", ["bind", "dispatch"])
needs_mcp = pytest.mark.skipif(
    not (find_spec("mcp") and find_spec("dotenv")), reason="needs the mcp extra"
)

EITHER_KEY = {
    "anyOf": [
        {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
        for key in ("email", "phone")
    ]
}


def add_note(text: str) -> str:
    """Add a note."""
    return f"noted {text}"


@pytest.fixture
def apis(tmp_path):
    operation = {"operationId": "getInvoice", "summary": "Get an invoice."}
    spec = {
        "openapi": "3.1.0",
        "info": {"title": "Shop"},
        "paths": {"/invoice": {"get": operation}},
    }
    (path := tmp_path / "shop.json").write_text(json.dumps(spec))
    transport = httpx.MockTransport(lambda request: httpx.Response(200, text=request.url.path))
    with httpx.Client(base_url="http://127.0.0.1", transport=transport) as client:
        yield {path: client}


def agent_on(provider, retriever):
    llm = OpenAI("gpt-4.1", api_base=f"{provider.url}/v1", api_key="stand-in", max_retries=0)
    return FunctionAgent(llm=llm, tool_retriever=retriever)


@pytest.mark.slow
@needs_mcp
@either_loading
async def test_one_catalog_gives_functions_a_server_and_an_api(apis, loading):
    replies = call("add_note", text="hi"), call("depot_find_pallet", label="P7"), call("getInvoice")
    mcp, allow = {"mcpServers": {"depot": DEPOT}}, {"*scrap*": False, "*": True}
    with (
        ToolCatalog([add_note], mcp=mcp, apis=apis, allow=allow) as catalog,
        StandInProvider(*replies) as provider,
    ):
        agent = agent_on(provider, GraphifyObjectRetriever(catalog, k=4, loading=loading))
        response = await agent.run("add a note, find or scrap pallet P7, and get the invoice")
    noted, found, invoice = outputs(response)
    assert (noted, found) == ("noted hi", "P7 is in bay 4")
    assert "/invoice" in invoice
    assert "scrap_pallet" not in json.dumps(provider.requests[-1].body)


@either_loading
@pytest.mark.parametrize("has_callback", [True, False])
async def test_a_catalogs_store_learns_each_call_once(tmp_path, loading, has_callback):
    pytest.importorskip("sqlalchemy")
    with FeedbackStore(f"sqlite:///{tmp_path}/feedback.db") as store:
        callback = ToolSelectorCallback(store=store) if has_callback else None
        catalog = ToolCatalog(make_tools(), store=store)
        retriever = GraphifyObjectRetriever(catalog, loading=loading, callback=callback)
        for number in (7, 8):
            llm, _ = scripted(calls("search_tools", query="track parcel"), calls("track_parcel"))
            await FunctionAgent(llm=llm, tool_retriever=retriever).run(f"wismo {number}")
        assert store.flush()
        [learned] = store.suggestions(kind="preference")
    assert (learned.tool, learned.successes, learned.corrections) == ("track_parcel", 2, 2)


SERVER = """
import json, sys
for line in sys.stdin:
    if "id" not in (request := json.loads(line)):
        continue
    params = request.get("params", {})
    result = {
        "initialize": {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "crm", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "find_member", "inputSchema": json.loads(sys.argv[1])}]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(params.get("arguments"))}]},
    }.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


@needs_mcp
@either_loading
async def test_a_schema_with_any_of_at_its_root_stays_callable(tmp_path, loading):
    (script := tmp_path / "crm.py").write_text(SERVER)
    arguments = [str(script), json.dumps({"type": "object", **EITHER_KEY})]
    mcp = {"mcpServers": {"crm": {"command": sys.executable, "args": arguments}}}
    with (
        ToolCatalog(mcp=mcp) as catalog,
        StandInProvider(call("crm_find_member", phone="555")) as provider,
    ):
        agent = agent_on(provider, GraphifyObjectRetriever(catalog, loading=loading))
        assert outputs(await agent.run("find a member")) == ['{"phone": "555"}']
    function = provider.requests[0].offered["crm_find_member"]["function"]
    assert list(function["parameters"]["properties"]) == ["email", "phone"]
    assert '["email"] or ["phone"]' in function["description"]


@pytest.fixture
def embedding(monkeypatch):
    monkeypatch.setattr(Settings, "_embed_model", MockEmbedding(embed_dim=4))


async def assert_selects_from(index, tools):
    retriever = GraphifyObjectRetriever.from_tools(index, k=1)
    assert retriever.retrieve("cancel order 7") == [tools[0]]
    llm, offered = scripted(calls("zip_folder"))
    response = await FunctionAgent(llm=llm, tool_retriever=retriever).run("zip the folder")
    assert (offered[0], outputs(response)) == (["search_tools", "zip_folder"], ["ran zip_folder"])


@pytest.mark.parametrize("mapping", [None, SimpleToolNodeMapping, SimpleObjectNodeMapping])
async def test_an_object_index_gives_its_tools(embedding, mapping):
    tools = make_tools()
    index = ObjectIndex.from_objects(tools, mapping and mapping.from_objects(tools))
    await assert_selects_from(index, tools)


async def test_a_persisted_object_index_gives_its_tools(embedding, tmp_path):
    with pytest.warns(UserWarning, match="Unable to persist ObjectNodeMapping"):
        ObjectIndex.from_objects(make_tools()).persist(str(tmp_path))
    tools = make_tools()
    index = ObjectIndex.from_persist_dir(str(tmp_path), SimpleToolNodeMapping.from_objects(tools))
    await assert_selects_from(index, tools)


def test_an_object_index_that_cannot_list_its_tools_names_the_fix(embedding):
    index = ObjectIndex.from_objects_and_index(make_tools(), VectorStoreIndex([]))
    with pytest.raises(ArgumentError, match="Pass the list that you built it from"):
        GraphifyObjectRetriever.from_tools(index)
