"""Pages, long JSON, files, the reshape hook, and servers that never finish."""

import asyncio
import base64
import gzip
import json
import socket
import threading
import tracemalloc
import zlib
from contextlib import contextmanager, suppress
from typing import TypedDict

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from langgraph.graph import StateGraph
from mock_api import Api, parameter
from obedient_agents import ChatModel, LangChainConversation, LlamaIndexConversation

from graphify_core.executor.replies.content import MAX_BODY_BYTES
from graphify_integrations import langchain, llama_index

ROWS = [{"id": number, "title": f"row {number} " * 5} for number in range(100)]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16) + bytes(range(256)) * 400
PDF = b"%PDF-1.7\n" + b"plain text " * 5000
SECRET = "s3cret+0123456789"


def answering(*names, status=200, headers=(), client=(), **fields):
    """The body is streamed in pieces, as a real server's is."""
    whole = httpx.Response(status, **fields)

    def answer(_):
        pieces = (whole.content[at : at + 1000] for at in range(0, len(whole.content), 1000))
        kind = {"content-type": whole.headers.get("content-type", "")}
        return httpx.Response(status, headers=kind | dict(headers), content=pieces)

    declared = (parameter(name, "query") for name in names)
    return Api("/a", *declared, answer=answer, client=client, summary="Get a report")


def text_of(api, arguments=(), **options):
    return api.runner(**options).run(dict(arguments)).text


def test_field_case_26_the_next_page_is_given_as_arguments():
    link = f'</v1/a?page=1>; rel="prev", </v1/a?q=x&page=3&key={SECRET}>; rel="next last"'
    headers = {"Link": link, "X-Total-Count": "57"}
    api = answering("q", "page", json=[1, 2], headers=headers, client={"params": {"key": SECRET}})
    assert json.loads(text_of(api, {"q": "x", "page": 2})) == {
        "items": [1, 2],
        "_note": ["There is a next page: call again with page=3 set.", "X-Total-Count: 57"],
    }


def test_field_case_26_paging_headers_reach_the_model_with_any_body():
    headers = {"Link": "</v1/a?after=k>; rel=next", "X-Next-Cursor": "k"}
    notes = ["There is a next page, at https://api.test/v1/a?after=k", "X-Next-Cursor: k"]
    assert json.loads(text_of(answering(json={"a": []}, headers=headers))) == {
        "a": [],
        "_note": notes,
    }
    assert text_of(answering(text="a,b", headers=headers)) == f"a,b\n[{notes[0]}]\n[{notes[1]}]"
    busy = answering(status=429, text="slow down", headers={"Retry-After": "30"})
    assert text_of(busy) == "HTTP 429 Too Many Requests\nRetry-After: 30\nslow down"


def test_a_complete_page_is_left_as_it_is():
    headers = {"X-Total-Count": "2", "X-Total-Pages": "1", "X-HasMore": "false", "X-Next-Page": ""}
    assert text_of(answering(text="[1.10, 2]", headers=headers)) == "[1.10, 2]"


def test_field_case_28_escapes_are_readable():
    data = {"a": "물 é 😀", "b": '\\u0041 " \n \ud800 \u202e'}
    for max_chars in (1000, 200):
        text = text_of(answering(text=json.dumps(data, indent=100)), max_chars=max_chars)
        assert "물 é 😀" in text.encode().decode()
        assert json.loads(text) == data
    assert "물" in text_of(answering(status=400, text=json.dumps(data)))


@pytest.mark.parametrize(
    "spelling",
    [
        r"s3cret\u002B",
        "s3cret%2b",
        "s3cret&#43;",
        r"s3cret\\u002B",
        "s3cret%252B",
        "s3cret&amp;#43;",
        "s3cret ",
    ],
)
@pytest.mark.parametrize("template", ['{"a": "%s0123456789"}', "key %s0123456789"])
def test_an_escaped_credential_is_hidden(spelling, template):
    api = answering(text=template % spelling, client={"headers": {"X-Api-Key": SECRET}})
    assert "[hidden]" in text_of(api)
    assert not any("s3" in text_of(api, max_chars=limit) for limit in range(1, 40))


def test_long_json_keeps_whole_items_and_its_short_fields():
    page = {"data": ROWS, "has_more": True, "cursor": "c-100"}
    api = answering("limit", "cursor", json=page, headers={"Link": "<?cursor=c-100>; rel=next"})
    text = text_of(api, max_chars=1000)
    shown = json.loads(text)
    kept = len(shown["data"])
    assert 900 < len(text) <= 1000
    assert shown.pop("_note") == [
        f"Shown: the first {kept} of 100 items of data; {100 - kept} left out.",
        f"For the rest, call again with limit={kept} set, and page on from that reply. "
        "A cursor in this reply would skip what is left out.",
    ]
    assert shown == page | {"data": ROWS[:kept]}


@pytest.mark.parametrize("names", [("per_page", "page"), ("limit", "offset"), ("skip",)])
def test_following_the_advice_skips_no_item(names):
    def answer(request):
        query = {key: int(value) for key, value in request.url.params.items()}
        size = query.get(names[0], 40) if names[1:] else 40
        start = query.get("offset", query.get("skip", (query.get("page", 1) - 1) * size))
        return httpx.Response(200, json=ROWS[start : start + size])

    api = Api("/a", *(parameter(name, "query") for name in names), answer=answer)
    arguments = {"per_page": 40, "page": 2} if "page" in names else {names[-1]: 40}
    first = json.loads(text_of(api, arguments, max_chars=1000))
    advice = first["_note"][1].partition("with ")[2].removesuffix(" set.")
    second = json.loads(text_of(api, (each.split("=") for each in advice.split(", "))))
    assert first["items"][0]["id"] == 40
    assert second[0]["id"] <= first["items"][-1]["id"] + 1 <= second[-1]["id"]


def test_one_long_item_is_cut_inside_and_digits_are_kept():
    text = '[{"price": 0.12345678901234567890123, "body": "%s", "id": 7}]' % ("é" * 5000)
    shown = json.loads(text_of(answering(text=text), max_chars=500))
    assert shown["items"][0] | {"body": ""} == {
        "price": "0.12345678901234567890123",
        "body": "",
        "id": 7,
    }
    assert "of 5000 characters of [0].body" in shown["_note"][0]


@pytest.mark.slow
def test_any_json_stays_valid_and_within_the_limit():
    leaves = (
        st.none() | st.integers() | st.builds(str.__mul__, st.text(max_size=3), st.integers(0, 900))
    )
    values = st.recursive(
        leaves, lambda x: st.lists(x) | st.dictionaries(st.text(max_size=9), x), max_leaves=8
    )
    replies = []
    runner = Api(answer=lambda _: httpx.Response(200, json=replies[-1])).runner(max_chars=900)

    @settings(derandomize=True, database=None, deadline=None, max_examples=60)
    @given(st.lists(values, min_size=1) | st.dictionaries(st.text(max_size=9), values))
    def check(data):
        replies.append(data)
        text = runner.run({}).text
        assert len(text) <= 900
        assert json.loads(text) == data or "Shown: the first" in json.loads(text)["_note"][0]

    check()


def test_json_past_the_size_limit_is_still_valid():
    api = answering(content=b"[" + b'"%s",' % (b"x" * 97) * (MAX_BODY_BYTES // 90))
    assert "of at least" in json.loads(text_of(api))["_note"][0]


def test_reshape_runs_before_hiding_and_shortening():
    def reshape(tool, response):
        return [{"by": tool.name, "id": row["id"], "key": SECRET} for row in response.json()]

    api = answering(json=ROWS, client={"headers": {"X-Api-Key": SECRET}})
    shown = json.loads(text_of(api, reshape=reshape, max_chars=400))
    assert shown["items"][1] == {"by": "op", "id": 1, "key": "[hidden]"}
    assert "of 100 items" in shown["_note"][0]
    assert text_of(api, reshape=lambda *_: None) == text_of(api)
    count = {"reshape": lambda tool, response: f"{len(response.content)} bytes", "max_chars": 20}
    assert text_of(answering(content=PNG), **count) == f"{len(PNG)} bytes"
    assert text_of(answering(status=404), **count) == "HTTP 404 Not Found"
    assert "too large" in text_of(answering(content=b"x" * (MAX_BODY_BYTES + 1)), **count)


@pytest.mark.parametrize("start", [LangChainConversation, LlamaIndexConversation])
@pytest.mark.parametrize(
    ("content", "kind", "media_type"),
    [(PNG, "image", "image/png"), (PDF, "file", "application/pdf")],
    ids=["png", "pdf"],
)
async def test_an_image_or_a_pdf_is_a_content_block(start, content, kind, media_type):
    headers = {"content-type": "image/jpg", "content-disposition": 'inline; filename="../q3.x"'}
    api = answering(content=content, headers=headers)
    chat = start(api.graph, api.client)
    text, failed = await chat.turn("get the report", "op")
    assert (f"the file q3.x ({media_type}" in text, failed) == (True, False)
    assert chat.file() == (kind, media_type, content)
    assert chat.successes() == [True]


@pytest.mark.parametrize(
    ("content", "media"), [(b"PK\3\4\0\0", True), (PNG, False)], ids=["zip", "off"]
)
def test_a_file_that_a_model_cannot_read_goes_to_the_application(content, media):
    api = answering(content=content)
    (tool,) = langchain.openapi_tools(api.graph, api.client, media=media)
    message = tool.invoke({"type": "tool_call", "name": "op", "args": {}, "id": "1"})
    assert "not text" in message.content
    assert base64.b64decode(message.artifact["base64"]) == content
    output = llama_index.openapi_tools(api.graph, api.client, media=media)[0].call()
    assert [block.block_type for block in output.blocks] == ["text"]
    assert base64.b64encode(content) in output.raw_output.model_dump().values()


class CallsOnce(ChatModel):
    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        calls = [] if messages[1:] else [{"name": "op", "args": {}, "id": "1"}]
        reply = AIMessage("", tool_calls=calls, response_metadata=self.conversation)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@pytest.mark.parametrize(
    ("provider", "media", "is_shown"),
    [
        ("anthropic", None, True),
        ("google_genai", None, True),
        ("ollama", None, False),
        ("ollama", True, True),
        ("anthropic", False, False),
    ],
)
async def test_langchain_gives_an_image_to_a_provider_that_takes_it(provider, media, is_shown):
    api = answering(content=PNG)
    tools = langchain.openapi_tools(api.graph, api.client, media=media)
    agent = create_agent(CallsOnce(conversation={"model_provider": provider}), tools)
    message = (await agent.ainvoke({"messages": ["go"]}))["messages"][2]
    assert (isinstance(message.content, list), message.artifact is None) == (is_shown, is_shown)


@pytest.mark.parametrize("responses", [False, True])
def test_only_openais_responses_api_is_sent_an_image(responses):
    sent = []

    def openai(request):
        sent.append(request.content.decode())
        function = {"name": "op", "arguments": "{}"}
        calls = [] if sent[1:] else [{"id": "1", "type": "function", "function": function}]
        if responses:
            output = [{"type": "function_call", "call_id": "1", **function} for _ in calls]
            return httpx.Response(200, json={"id": "resp_1", "output": output})
        message = {"role": "assistant", "content": "", "tool_calls": calls}
        return httpx.Response(200, json={"id": "chatcmpl-1", "choices": [{"message": message}]})

    model = ChatOpenAI(
        model="gpt-4o",
        api_key="none",
        base_url="http://127.0.0.1:9/v1",
        http_client=httpx.Client(transport=httpx.MockTransport(openai)),
        use_responses_api=responses,
    )
    api = answering(content=PNG)
    create_agent(model, langchain.openapi_tools(api.graph, api.client)).invoke({"messages": ["go"]})
    assert ("data:image/png;base64" in sent[1]) == responses


def test_a_graph_without_messages_is_given_the_image():
    class State(TypedDict):
        reply: list

    api = answering(content=PNG)
    (tool,) = langchain.openapi_tools(api.graph, api.client)
    graph = StateGraph(State).add_node("call", lambda _: {"reply": tool.invoke({})})
    state = graph.set_entry_point("call").compile().invoke({"reply": []})
    assert state["reply"][1]["type"] == "image"


@contextmanager
def dripping(start, drip):
    """A server that sends its start, and then one drip after another until the test ends."""
    stop = threading.Event()

    def serve():
        connection, _ = server.accept()
        with connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(start)
            while not stop.wait(0.01):
                connection.sendall(drip)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.getsockname()[1]}"
        finally:
            stop.set()


def gzip_start():
    packer = zlib.compressobj(wbits=31)
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
    return head + packer.compress(b"so far") + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [httpx.Client, httpx.AsyncClient])
@pytest.mark.parametrize(
    ("start", "drip", "told"),
    [
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a", "No whole response (ReadTimeout)"),
        (gzip_start(), b"\0\0\0\xff\xff", "so far\n[Cut: the response had not ended in time.]"),
    ],
    ids=["headers", "empty-flushes"],
)
def test_field_case_29_a_server_that_never_finishes_is_left(kind, start, drip, told):
    with dripping(start, drip) as url:
        runner = Api().runner(kind(base_url=url, timeout=0.5, trust_env=False))
        assert asyncio.run(runner.arun({})).text.startswith(told)


def test_field_case_29_packed_bodies_take_bounded_memory():
    packer = zlib.compressobj(wbits=31)
    packed = b"".join(packer.compress(b"a" * 10**6) for _ in range(100)) + packer.flush()
    headers = {"Content-Encoding": "gzip"}
    once = Api(answer=lambda _: httpx.Response(200, headers=headers, content=iter([packed])))
    twice = answering(content=gzip.compress(packed), headers={"Content-Encoding": "gzip, gzip"})
    tracemalloc.start()
    results = [api.runner().run({}) for api in (once, twice)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * MAX_BODY_BYTES
    assert "[Cut at 20,000" in results[0].text
    assert (results[1].is_error, "packed as gzip, gzip" in results[1].text) == (True, True)
    assert "damaged" in text_of(answering(content=b"not gzip", headers=headers))


@pytest.mark.parametrize(
    ("charset", "written"),
    [(name, "utf-8") for name in ("hex", "zlib", "rot13", "idna", "undefined", "nonsense")]
    + [("latin-1", "latin-1"), ("utf-16", "utf-16"), ("utf-8", "utf-8-sig")],
)
def test_field_case_29_any_charset_gives_text(charset, written):
    headers = {"content-type": f"text/plain; charset={charset}"}
    assert text_of(answering(content="café".encode(written), headers=headers)) == "café"


INTEGER, TEXT = {"type": "integer"}, {"type": "string"}


@pytest.mark.parametrize(
    ("schemas", "advice"),
    [
        ({"limit": INTEGER, "page": TEXT}, "limit=12 set, and page on"),
        ({"limit": TEXT, "page": TEXT | {"default": "1"}}, "limit=12, page=2 set"),
        ({"$count": {"type": "boolean"}, "$top": INTEGER}, "top=12 set"),
        ({"size": INTEGER | {"enum": [5, 10, 50]}, "page": INTEGER}, "size=10, page=2 set"),
        ({"size": TEXT | {"enum": ["small", "large"]}}, "ask for less"),
        ({"limit": INTEGER | {"minimum": 50}}, "ask for less"),
        ({"startIndex": INTEGER | {"default": 1}}, "startIndex=13 set"),
    ],
)
def test_the_advice_gives_only_values_that_the_arguments_take(schemas, advice):
    rows = ["x" * 200] * 100
    declared = (parameter(name, "query", schema) for name, schema in schemas.items())
    api = Api("/a", *declared, answer=lambda _: httpx.Response(200, json=rows))
    assert advice in json.loads(text_of(api, max_chars=2700))["_note"][1]


def test_a_cut_reply_keeps_its_link_if_no_argument_leads_on():
    api = answering("after", json=ROWS, headers={"Link": "<?after=k>; rel=next"})
    notes = json.loads(text_of(api, max_chars=1000))["_note"]
    assert notes[2] == "There is a next page: call again with after=k set."


def test_a_page_size_alone_is_not_given_as_the_next_page():
    api = answering("per_page", json=[1], headers={"Link": "<?per_page=30&after=k>; rel=next"})
    assert json.loads(text_of(api))["_note"] == [
        "There is a next page, at https://api.test/v1/a?per_page=30&after=k"
    ]


def test_a_cursor_after_many_long_fields_is_kept():
    page = {f"day{number}": "x" * 300 for number in range(20)} | {"cursor": "c-2"}
    shown = json.loads(text_of(answering(json=page), max_chars=1200))
    assert list(shown) == ["day0", "day1", "day2", "cursor", "_note"]
    assert shown["_note"][0] == "Shown: the first 3 of 20 long fields; 17 left out."


@pytest.mark.parametrize(
    ("packed", "told"),
    [
        (gzip.compress(b"one, ") + gzip.compress(b"two"), "one, two"),
        (gzip.compress(b"one") + bytes(8), "one"),
        (b"", "HTTP 200 OK"),
        (
            gzip.compress(json.dumps(ROWS).encode())[:200],
            "HTTP 200 OK. The body cannot be read: its compressed data is damaged.",
        ),
    ],
    ids=["two members", "padded", "empty", "truncated"],
)
def test_gzip_is_read_to_its_end(packed, told):
    assert text_of(answering(content=packed, headers={"Content-Encoding": "gzip"})) == told
