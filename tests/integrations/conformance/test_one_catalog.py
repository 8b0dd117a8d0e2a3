"""One catalog serves every adapter, and the same conversation gets the same tools from each."""

import httpx
import pytest
from combinations import LOADINGS, every_pair
from server_configs import DEPOT
from wirings import (
    ADAPTERS,
    AGENTS,
    LARGER,
    ONE_OF_EACH,
    Script,
    Session,
    Use,
    functions,
    search,
    user,
)

from graphify_integrations import FeedbackStore, ToolCatalog
from graphify_integrations.langchain import GraphifyRetriever
from graphify_integrations.llama_index import GraphifyObjectRetriever

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

STOCK = """
openapi: 3.0.0
info: {title: Stock, version: "1"}
paths:
  /stock:
    get: {operationId: getStock, summary: Get the stock levels., responses: {"200": {description: Levels}}}
    delete: {operationId: wipeStock, summary: Wipe the stock., responses: {"204": {description: Gone}}}
"""  # noqa: E501
DENIED = {"depot_scrap_pallet", "wipeStock", "zip_folder", "get_weather"}

# Each turn is the user's message and the model's replies.
CONVERSATIONS = {
    "changing topics": [
        ("cancel order 7", Use("cancel_order"), "Cancelled."),
        ("what is the weather forecast?", Use("get_weather"), "Sunny."),
        ("delete the album and the playlist", Use("delete_album"), Use("delete_playlist"), "Done."),
        ("get the runbook, then restart the host", Use("get_runbook"), "Done."),
        ("thanks", "Welcome."),
    ],
    "an offer": [
        ("where is my parcel?", "It was lost. Shall I issue a refund?"),
        ("yes please", Use("issue_refund"), "Refunded."),
    ],
    "a search": [
        ("How much did we make?", search("list the orders"), Use("list_orders"), "A lot."),
        ("and last year?", Use("list_orders"), "Less."),
    ],
    "a made-up name": [("tidy up", Use("zip_folders"), Use("zip_folder"), "Done.")],
}


def held(adapter, tools, turns, **options):
    """Hold a conversation, and return its script."""
    script, messages = Script(), []
    agent = adapter(tools, script, **options)
    for text, *replies in turns:
        script.replies += replies
        messages = agent.run([*messages, user(text)])
    return script


@pytest.fixture(scope="module")
def larger():
    return ToolCatalog(functions([], LARGER))


@pytest.mark.slow
@pytest.mark.parametrize("conversation", CONVERSATIONS)
@pytest.mark.parametrize("options", [{}, {"top_k": 2, "loading": "dispatch"}], ids=str)
def test_the_same_conversation_gets_the_same_tools(larger, conversation, options):
    turns = CONVERSATIONS[conversation]
    expected = held(Session, larger, turns, **options)
    for adapter in AGENTS:
        got = held(adapter, larger, turns, **options)
        assert got.offered == expected.offered, adapter
        assert list(map(set, got.listed)) == list(map(set, expected.listed)), adapter


@pytest.fixture(scope="module")
def ran():
    return []


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with FeedbackStore(tmp_path_factory.mktemp("store") / "feedback.db") as store:
        yield store


@pytest.fixture(scope="module")
def catalog(tmp_path_factory, ran, store):
    def answer(request):
        ran.append(f"{request.method} {request.url.path}")
        return httpx.Response(200, json={"bolts": 12})

    spec = tmp_path_factory.mktemp("api") / "stock.yaml"
    spec.write_text(STOCK)
    client = httpx.Client(base_url="http://127.0.0.1:9", transport=httpx.MockTransport(answer))
    with ToolCatalog(
        functions(ran),
        mcp={"mcpServers": {"depot": DEPOT}},
        apis={spec: client},
        overlay={"tools": {"add_note": {"aliases": ["zorblat"]}}, "hidden": ["get_weather"]},
        allow=["get*", "add_*", "depot_find_*", "depot_book_*"],
        store=store,
    ) as catalog:
        yield catalog


@pytest.mark.slow
@every_pair(adapter=ONE_OF_EACH[:-1], loading=LOADINGS)
def test_an_agent_runs_the_allowed_tools_of_every_source(catalog, ran, adapter, loading):
    ran.clear()
    turns = [
        ("zorblat", Use("add_note"), "Noted."),
        ("find the pallet labelled P1", Use("depot_find_pallet", {"label": "P1"}), "Found."),
        ("get the stock levels", Use("getStock"), "Twelve."),
        ("scrap the pallet, wipe the stock, zip it", *map(Use, sorted(DENIED)), "I cannot."),
    ]
    script = held(adapter, catalog, turns, loading=loading, top_k=2)
    assert ran == ["add_note", "GET /stock"]
    assert "P1 is in bay 4" in script.texts[-1]
    assert script.texts[-1].count("No tool named") == len(DENIED)
    for at, name in enumerate(["add_note", "depot_find_pallet", "getStock"]):
        assert name in script.offered[2 * at]
    assert DENIED.isdisjoint(script.ever_offered())


@pytest.mark.slow
@pytest.mark.parametrize("adapter", AGENTS)
def test_every_adapter_selects_alike_from_every_source(catalog, adapter):
    turns = [("zorblat", "Hm."), ("scrap or find a pallet", "Hm."), ("wipe the stock", "No.")]
    assert held(adapter, catalog, turns).offered == held(Session, catalog, turns).offered


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_the_catalogs_store_counts_a_call_once(catalog, store, adapter):
    def successes():
        assert store.flush()
        found = store.suggestions(kind="preference")
        return sum(each.successes for each in found if each.tool == "get_order")

    before = successes()
    held(adapter, catalog, [("wismo", search("get an order"), Use("get_order"), "Here.")])
    assert successes() == before + 1


@pytest.mark.parametrize(
    ("request_text", "best"),
    [
        ("zorblat", "add_note"),
        ("scrap a pallet", "depot_find_pallet"),
        ("wipe the stock", "getStock"),
    ],
)
def test_both_retrievers_return_its_real_allowed_tools(catalog, request_text, best):
    retriever = GraphifyRetriever.from_tools(catalog)
    first = [tool.name for tool in retriever.tools_for(retriever.invoke(request_text))]
    found = GraphifyObjectRetriever.from_tools(catalog).retrieve(request_text)
    second = [tool.metadata.name for tool in found]
    assert first[0] == second[0] == best
    assert (DENIED | {"search_tools", "call_tool"}).isdisjoint([*first, *second])
