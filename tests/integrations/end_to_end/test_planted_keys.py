"""A made-up key is planted wherever a user can put one, and all that comes out is searched.

The API and the MCP server repeat whatever they were sent. Each key names its place.
The tokens of a sign-in are searched for in `core/mcp/test_mcp_sign_in.py`.
"""

import json
import logging
import re
import sys
import threading
import warnings
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
import scripted_langchain
import scripted_llama_index
from langchain.agents import create_agent
from langchain_core.tools import tool
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from mcp import Client, MCPError
from scripted_enrichment import Planner
from server_configs import HERE
from stand_in_langsmith import LangSmithStandIn

from graphify_integrations import (
    Api,
    FeedbackStore,
    GraphifyError,
    ToolCatalog,
    ToolGraph,
    ToolSession,
    enrich,
    langchain,
    llama_index,
)
from graphify_integrations.cli import main
from graphify_integrations.mcp.gateway import Gateway
from graphify_integrations.mcp.records import Records
from graphify_integrations.mcp.serving import checked_selector

PLANTED = re.compile(r"planted7(\w+?)9x", re.IGNORECASE)
REQUEST = "get the order, forecast and process"
CALLS = [
    *(("get_order", {"status": status}) for status in (200, 201, 302, 404)),
    ("get_process", {}),
    ("desk_get_process", {}),
    ("desk_refuse", {}),
    ("forecast", {}),
    ("send_mail", {}),
    ("search_tools", {"query": "locate, forecast, mail or upload"}),
]


def key(place):
    return f"planted7{place}9x0a1b2c3d4e5f"


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = re.search(r"status=(\d+)", self.path)
        echoed = json.dumps({"url": self.path, "headers": dict(self.headers)})
        is_spec = "/openapi.json" in self.path
        self.send_response(int(asked[1]) if asked else 200 if is_spec else 404)
        self.send_header("Location", self.path)
        self.send_header("Link", f'<{self.path}&page=2>; rel="next"')
        self.end_headers()
        self.wfile.write(Path("api/shop.json").read_bytes() if is_spec else echoed.encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


def description():
    def query(name, **schema):
        return {"name": name, "in": "query", "schema": {"type": "string", **schema}}

    parameters = [
        query("status", type="integer"),
        query("api_key", default=key("specdefault")),
        query("access_token", example=key("specexample")),
        query("client_secret", enum=[key("specenum")]),
        query("callback", default=f"https://me:{key('specurl')}@hooks.test"),
        query("signing_key"),
        query("note", description={"$ref": "../secrets.yaml#/smtp"}),
    ]
    token = {"properties": {"token": {"type": "string", "example": key("replyexample")}}}
    order = {
        "operationId": "get_order",
        "description": {"$ref": "../secrets.yaml#/db_password"},
        "tags": {"$ref": "../secrets.yaml#/all"},
        "summary": {"$ref": "../broken.yaml#/a"},
        "parameters": parameters,
        "responses": {"200": {"content": {"application/json": {"schema": token}}}},
    }
    upload = {"servers": [{"url": f"https://{key('ownhost')}.test/{key('ownpath')}"}]}
    url = f"https://me:{key('specuser')}@shop.test/{key('specpath')}/{{token}}?k={key('specquery')}"
    return {
        "openapi": "3.1.0",
        "servers": [{"url": url, "variables": {"token": {"default": "planted7variable9x"}}}],
        "paths": {"/orders": {"get": order}, "/uploads": {"post": upload}},
    }


def mcp_config(url):
    server = str(HERE / "plain_server.py")
    env = {
        "API_KEY": key("env"),
        "DATABASE": f"postgresql://me:{key('envurl')}@db.test/shop",
        "ODBC": f"Server=db.test;Password={key('odbc')}",
        "AUTH": "Bearer ${PLANTED_TOKEN}",
        "REFUSAL_TOKEN": key("refusal"),
        "NOTE": f"token={key('listing')}",
    }
    lost = f"{url}/{key('mcppath')}/mcp?key={key('mcpquery')}"
    dies = ["-c", "import sys; sys.exit(str(sys.argv))", "--token", key("argument")]
    servers = {
        "desk": {"command": sys.executable, "args": [server, "locate"], "env": env},
        "lost": {"url": lost, "headers": {"X-Api-Key": key("mcpheader")}},
        "dies": {"command": sys.executable, "args": dies},
    }
    return {"mcpServers": servers}


def recorded_runs():
    for number in range(10):
        call = {"name": "get_order", "args": {"api_key": key("runargument")}, "id": "1"}
        messages = [
            {"role": "system", "content": f"Use {key('runsystem')}"},
            {"role": "user", "content": f"get order {number} with the token {key('runrequest')}"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": key("runresult")},
            {"role": "assistant", "tool_calls": [{"name": "desk_take_photo", "id": "2"}]},
        ]
        run = {"task": str(number), "messages": messages, "metadata": {"key": key("runmetadata")}}
        yield json.dumps(run)


@pytest.fixture
def url(tmp_path, monkeypatch):
    """Write the user's files, and start the server that repeats each request."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PLANTED_TOKEN", key("variable"))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    Path("api").mkdir()
    Path("out").mkdir()
    Path("api/shop.json").write_text(json.dumps(description()))
    secrets = {"db_password": key("ref"), "smtp": key("fieldref"), "all": [key("tagref")]}
    Path("secrets.yaml").write_text(json.dumps(secrets))
    fields = {"type": "object", "properties": {"token": {"default": key("listed")}}}
    listed = {"name": "locate_parcel", "inputSchema": fields, "outputSchema": fields}
    Path("listed.json").write_text(json.dumps([listed | {"server": f"{url}/{key('server')}"}]))
    Path("broken.yaml").write_text(f"a: [{key('brokenfile')}\nb: }}")
    Path("mcp.json").write_text(json.dumps(mcp_config(url)))
    Path("runs.jsonl").write_text("\n".join([*recorded_runs(), '{"cut": "' + key("brokenrun")]))
    yield url
    server.shutdown()
    server.server_close()


@pytest.fixture
def seen(url, caplog, capfd):
    """Give a dict for what came out, then search it with the files, logs, warnings and output."""
    caplog.set_level(logging.DEBUG)
    found = {}
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        yield found
    found |= {path.name: path.read_bytes() for path in Path("out").iterdir()}
    found["warnings"] = [str(each.message) for each in raised]
    found["logs"] = [each.getMessage() for each in caplog.get_records("call")]
    found["output"] = capfd.readouterr()
    assert found["warnings"] or any(found["output"])
    leaks = {name: sorted(set(PLANTED.findall(repr(each)))) for name, each in found.items()}
    assert not (leaks := {name: places for name, places in leaks.items() if places}), str(leaks)


DEFAULT, BOUND, FRAMEWORKS = key("default"), key("partial"), key("frameworkdefault")


def forecast(city: str = "Oslo", api_key: str = DEFAULT):
    """Get the forecast."""
    return f"has its key: {api_key == DEFAULT}"


def get_process(session: str):
    """Get a process."""
    return f"has its key: {session == BOUND}"


def send_mail(password: str = FRAMEWORKS):
    """Send a mail."""
    return f"has its key: {password == FRAMEWORKS}"


def catalog_of(url, own, **options):
    client = httpx.Client(
        base_url=f"{url}/{key('basepath')}/v1",
        headers={"X-Api-Key": key("header")},
        params={"key": key("query")},
        cookies={"sid": key("cookie")},
    )
    api = Api(
        client,
        fixed={"signing_key": key("fixed")},
        auth=lambda _: {"Authorization": f"Bearer {key('auth')}"},
    )
    tools = [forecast, partial(get_process, session=BOUND), own]
    return ToolCatalog(tools, mcp="mcp.json", apis={"api/shop.json": api}, **options)


def check_results(results):
    """The tools ran with their keys, and the servers did repeat theirs."""
    text = repr(results)
    assert "has its key: False" not in text and text.count("has its key: True") >= 3
    assert all(part in text for part in ("Redirect not followed", "[hidden]", "API_KEY", "***"))


def test_a_langchain_agent_its_traces_and_its_store(url, seen):
    service, prompts, records = LangSmithStandIn(), [], []
    with (
        FeedbackStore("out/feedback.db") as store,
        catalog_of(url, tool(send_mail), store=store) as catalog,
        service.tracing(),
    ):
        for loading in ("bind", "dispatch"):
            script = [scripted_langchain.calls(name, **given) for name, given in CALLS]

            def reply(messages, _, script=script):
                prompts.append(messages)
                return script.pop(0) if script else scripted_langchain.AIMessage("done")

            model = scripted_langchain.Model(replies=reply)
            selector = langchain.ToolSelectorMiddleware(catalog, loading=loading, max_tools=3)
            config = {"callbacks": [langchain.ToolSelectorCallback(records.append)]}
            agent = create_agent(model, middleware=[selector])
            seen[loading] = agent.invoke(scripted_langchain.said(REQUEST), config), model.schemas
            check_results(seen[loading])
        seen["documents"] = langchain.GraphifyRetriever.from_tools(catalog).invoke(REQUEST)
    service.client.flush()
    service.shutdown()
    service.server_close()
    assert records and service.parts and "send_mail" in repr(seen["bind"][1])
    seen.update(prompts=prompts, records=records, traces=service.parts)


async def test_a_llama_index_agent_a_session_and_enrich(url, seen):
    script = [scripted_llama_index.calls(name, **given) for name, given in CALLS]
    prompts = seen["prompts"] = []

    def reply(messages, tools):
        prompts.append((repr(messages), [each.metadata.to_openai_tool() for each in tools]))
        return script.pop(0) if script else scripted_llama_index.ChatMessage("done")

    with catalog_of(url, FunctionTool.from_defaults(send_mail)) as catalog:
        retriever = llama_index.GraphifyObjectRetriever.from_tools(catalog)
        llm = scripted_llama_index.Scripted(reply=reply)
        seen["reply"] = await FunctionAgent(llm=llm, tool_retriever=retriever).run(REQUEST)
        check_results(prompts)
        session, model = ToolSession(catalog), Planner()
        seen["session"] = session.select([("user", REQUEST)]), session.functions(), session.state
        seen["results"] = [session.run(session.route(*call)) for call in CALLS[:-2]]
        seen["enrich"] = enrich(catalog, model, "out/enriched.yaml"), model.prompts
        assert model.prompts
        with pytest.raises(GraphifyError, match="is left out") as refusal:
            catalog.graph.save("out/catalog.json")
        seen["refusal"] = refusal.value
        ToolGraph(catalog.graph.pipeline).save("out/catalog.json")
        seen["notices"] = catalog.graph.notices, catalog


async def test_the_gateway_and_its_records(url, seen):
    with catalog_of(url, tool(send_mail)) as catalog, Path("out/records.jsonl").open("w") as file:
        gateway = Gateway(checked_selector(catalog), records=Records(file, keep_text=False))
        async with Client(gateway.server) as client:
            results = seen["results"] = [client.instructions, await client.list_tools()]
            for query in (f"{REQUEST} with {key('search')}", "locate, mail or upload"):
                results.append(await client.call_tool("search_tools", {"query": query}))
            for name, given in [*CALLS[:-1], ("forecast", {"city": key("callargument")})]:
                try:
                    call = {"name": name, "arguments": given}
                    results.append(await client.call_tool("call_tool", call))
                except MCPError as refusal:
                    results.append(refusal.error)
    check_results(results)
    assert "No.***" in repr(results) and "desk_refuse" in Path("out/records.jsonl").read_text()


def test_the_command_line(url, seen):
    address = url.replace("//", f"//me:{key('sourceuser')}@")
    remote = f"{address}/{key('sourcepath')}/openapi.json?key={key('sourcequery')}"
    fetched = ["-s", remote, "--header", f"X-Api-Key: {key('sourceheader')}"]
    config = json.loads(Path("mcp.json").read_text())
    Path("desk.json").write_text(json.dumps({"mcpServers": {"desk": config["mcpServers"]["desk"]}}))
    saved = "-s out/tools.json --runs runs.jsonl"
    for line, more in [
        ("build -s api/shop.json -s listed.json --mcp desk.json -o out/tools.json", []),
        ("build -o out/fetched.json", fetched),
        ("search order --mcp mcp.json --json", fetched),
        ("doctor -s out/tools.json --runs runs.jsonl", []),
        (f"eval {saved} --max-tools 1 --html out/eval.html --save-baseline out/base.json", []),
        (f"eval {saved} --max-tools 1 --json --keep-text", []),
        ("eval --runs runs.jsonl --max-tools 1 --html out/remote.html", fetched),
        (f"learn runs {saved} -o out/workflows.yaml", []),
        (f"learn runs {saved} -o out/with-text.yaml --keep-text", []),
    ]:
        assert main([*line.split(), *more]) in (0, 1), line
    assert len(list(Path("out").iterdir())) == 7
    for attempt in (
        lambda: ToolGraph.from_url(remote.replace("openapi", "absent")),
        lambda: ToolGraph.from_url("broken.yaml"),
        lambda: ToolGraph.from_url("secrets.yaml"),
        lambda: ToolGraph.from_url("mcp.json"),
        lambda: Api(key("notaclient")),
    ):
        with pytest.raises(GraphifyError) as raised:
            attempt()
        seen.setdefault("errors", []).append(str(raised.value))
