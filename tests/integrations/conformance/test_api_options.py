"""Each API's calls go to its own client, with its own options."""

import httpx
import pytest
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent

from graphify_core.executor import runners_for
from graphify_integrations import Api, ArgumentError, ToolCatalog, ToolGraph, ToolSession
from graphify_integrations.langchain import ToolSelectorMiddleware
from graphify_integrations.llama_index import GraphifyObjectRetriever

KEY = "k3y0123456789abcdefghij"


def app(name, **top):
    item = {
        "parameters": [{"name": "tenant_id", "in": "query"}],
        "get": {"operationId": f"get_{name}_record"},
        "delete": {"operationId": f"delete_{name}_record"},
    }
    spec = {"openapi": "3.1.0", "info": {"title": "FastAPI"}, "paths": {f"/{name}": item}}
    return ToolGraph.from_tools(spec | top)


@pytest.fixture
def sent():
    return []


@pytest.fixture
def client(sent):
    def answer(request):
        sent.append((request.method, str(request.url), request.headers.get("x-user")))
        return httpx.Response(200, text="ok")

    return lambda base: httpx.Client(base_url=base, transport=httpx.MockTransport(answer))


def test_descriptions_with_one_title_never_share_a_client(client, sent, tmp_path):
    joined = ToolGraph.from_tools([*app("hr").tools.values(), *app("bill").tools.values()])
    joined.save(tmp_path / "both.json")
    graph, hr = ToolGraph.load(tmp_path / "both.json"), client("https://hr.test")
    for api in (None, "FastAPI"):
        with pytest.raises(ArgumentError, match=r"One client serves one API.*'delete_hr_record'"):
            runners_for(graph, hr, api=api)
    with pytest.raises(ArgumentError, match="One client serves one API"):
        ToolCatalog(apis={graph: hr})
    chosen = runners_for(graph, hr, api="get_hr_record")
    assert [each.tool.name for each in chosen] == ["delete_hr_record", "get_hr_record"]
    apis = {graph: Api(hr, api="get_hr_record"), app("bill"): client("https://bill.test")}
    session = ToolSession(ToolCatalog(apis=apis))
    for name in ("hr", "bill"):
        session.run(session.route(f"delete_{name}_record", {}))
    assert [url for _, url, _ in sent] == ["https://hr.test/hr", "https://bill.test/bill"]


@pytest.mark.parametrize("adapter", ["session", "langchain", "llama_index"])
async def test_a_catalogs_api_takes_options(adapter, client, sent):
    def who(context):
        return context if isinstance(context, str) else "ada"  # LlamaIndex gives its `Context`

    api = Api(
        client("https://hr.test"),
        read_only=True,
        fixed={"tenant_id": who},
        auth=lambda context: {"X-User": context and who(context)},
    )
    catalog, names = ToolCatalog(apis={app("hr"): api}), ("delete_hr_record", "get_hr_record")
    offered = ToolSession(catalog).select([("user", "delete the hr record")]).tools
    assert [tool.name for tool in offered] == ["get_hr_record"]
    if adapter == "session":
        session = ToolSession(catalog, context="ada")
        for name in names:
            await session.arun(session.route(name, {}))
    elif adapter == "langchain":
        model = scripted_langchain.Model(replies=list(map(scripted_langchain.calls, names)))
        agent = create_agent(model, middleware=[ToolSelectorMiddleware(catalog)])
        await agent.ainvoke(scripted_langchain.said("hr record"), context="ada")
    else:
        llm, _ = scripted_llama_index.scripted(*map(scripted_llama_index.calls, names))
        retriever = GraphifyObjectRetriever.from_tools(catalog)
        await FunctionAgent(llm=llm, tool_retriever=retriever).run("hr record")
    assert sent == [("GET", "https://hr.test/hr?tenant_id=ada", "ada")]


@pytest.mark.parametrize("own", [f"/{KEY}/v1/files", f"https://hr.test/{KEY}/v1/files"])
def test_a_key_in_a_servers_path_comes_from_the_client(own, client, sent):
    paths = {"/a": {"get": {"operationId": "a"}, "put": {"servers": [{"url": own}]}}}
    graph = app("hr", servers=[{"url": f"https://hr.test/{KEY}/v1"}], paths=paths)
    assert KEY not in repr([tool.model_dump() for tool in graph.tools.values()])
    for key in (KEY, "an0ther0123456789abcdefghij"):
        runners_for(graph, client(f"https://hr.test/{key}/v1"))[1].run({})
        assert sent[-1][1] == f"https://hr.test/{key}/v1/files/a"


def test_an_operation_whose_key_no_client_has_is_left_out(client, sent):
    own = f"https://hr.test/{KEY}/hooks"
    paths = {"/a": {"put": {"servers": [{"url": own}]}}}
    graph = app("hr", servers=[{"url": "https://hr.test/v1"}], paths=paths)
    with pytest.warns(UserWarning, match=r"need clients=\{'/\{key-\w+\}/hooks'"):
        assert runners_for(graph, client("https://hr.test/v1")) == []
    [server] = graph.tools["put_a"].metadata.openapi.servers
    runners_for(graph, client("https://hr.test/v1"), clients={server: client(own)})[0].run({})
    assert sent[-1][1] == f"{own}/a"
