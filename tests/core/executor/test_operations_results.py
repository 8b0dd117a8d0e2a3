"""Whatever a server does, the model gets a short result with no credential in it."""

import asyncio
import itertools

import httpx
import pytest
from mock_api import Api, parameter

from graphify_core.executor import Result

SECRET = "s3cret/0123456789"


@pytest.fixture(params=["sync", "async"])
def run(request):
    def run(api, **options):
        if request.param == "sync":
            return api.runner(**options).run({})
        return asyncio.run(api.runner(httpx.AsyncClient(**api.settings), **options).arun({}))

    return run


class Stream(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, pieces):
        self.pieces, self.taken, self.closed = pieces, 0, False

    def __iter__(self):
        for piece in self.pieces:
            self.taken += 1
            if isinstance(piece, Exception):
                raise piece
            yield piece

    async def __aiter__(self):
        for piece in self:
            yield piece

    def close(self):
        self.closed = True

    async def aclose(self):
        self.close()


def answering(status, client=(), **fields):
    return Api(answer=lambda _: httpx.Response(status, **fields), client=client)


def test_a_success_is_its_body_or_else_its_status(run):
    assert run(answering(200, content='{"a": "é"}'.encode())) == Result('{"a": "é"}')
    assert run(answering(204)) == Result("HTTP 204 No Content")
    assert run(answering(304)) == Result("HTTP 304 Not Modified")
    made = run(answering(201, headers={"Location": "/v1/a/7"}))
    assert made == Result("HTTP 201 Created\nLocation: https://api.test/v1/a/7")
    image = run(answering(200, content=b"\x89PNG\0", headers={"Content-Type": "image/png"}))
    assert image == Result("HTTP 200 OK. The body is left out: it is not text (image/png).")


def test_an_error_is_short(run):
    assert run(answering(409, text="taken")) == Result("HTTP 409 Conflict\ntaken", True)
    page = run(answering(502, html="<h1>Down</h1>" + "<p>sorry</p>" * 10_000))
    assert page.text.startswith("HTTP 502 Bad Gateway\nDown sorry")
    assert len(page.text) < 1100


def test_an_endless_body_is_cut_without_being_read(run):
    stream = Stream(itertools.repeat(b"0123456789"))
    result = run(answering(200, stream=stream), max_chars=95)
    assert result.text.startswith("0123456789" * 9 + "01234\n[Cut at 95 characters.")
    assert (result.is_error, stream.taken, stream.closed) == (False, 10, True)
    assert run(answering(200, text="x" * 95), max_chars=95).text == "x" * 95


def test_a_stream_that_stalls_or_drips_gives_what_has_arrived(run):
    stalled = run(answering(200, stream=Stream([b"one", httpx.ReadTimeout("")])))
    dripping = run(answering(200, {"timeout": 1e-9}, stream=Stream(itertools.repeat(b"one"))))
    assert stalled == dripping == Result("one\n[Cut: the response had not ended in time.]")


@pytest.mark.parametrize(
    ("error", "told"),
    [(httpx.ConnectError, "Not sent"), (httpx.ReadTimeout, "may have taken effect")],
)
def test_a_transport_error_says_whether_to_try_again(run, error, told):
    def fail(request):
        raise error(f"cannot use {request.url}")

    result = run(Api(answer=fail, client={"params": {"key": "k-123456"}}))
    assert result.is_error
    assert told in result.text
    assert "k-123456" not in result.text


def test_a_clients_raising_hook_gives_the_status_alone():
    hooks = {"response": [httpx.Response.raise_for_status]}
    api = answering(403, {"event_hooks": hooks, "params": {"key": SECRET}})
    assert api.runner().run({}) == Result("HTTP 403 Forbidden", True)


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    "client",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"headers": {"X-Api-Key": SECRET}},
        {"params": {"access_token": SECRET}},
        {"cookies": {"id": SECRET}},
        {"auth": ("ada", SECRET)},
    ],
    ids=["bearer", "header", "query", "cookie", "basic"],
)
def test_an_echoed_credential_is_hidden(client, status):
    def echo(request):
        return httpx.Response(status, text=f"{request.url} {list(request.headers.values())}")

    text = Api(answer=echo, client=client).runner().run({}).text
    assert "[hidden]" in text
    assert "0123456789" not in text
    assert "Basic " not in text


def test_an_error_hides_a_header_of_any_name_and_a_success_keeps_its_data():
    client = {"headers": {"X-Tenant": "north-wing"}}
    assert answering(200, client, text="north-wing").runner().run({}).text == "north-wing"
    assert "north-wing" not in answering(400, client, text="north-wing").runner().run({}).text


def test_the_models_own_values_and_a_plain_cookie_are_not_hidden():
    api = Api(
        "/a",
        parameter("filter", "query", style="deepObject"),
        answer=lambda _: httpx.Response(200, text="lovelace english"),
        client={"cookies": {"language": "english"}},
    )
    assert api.runner().run({"filter": {"author": "lovelace"}}).text == "lovelace english"


def test_a_cut_leaves_no_start_of_a_credential():
    api = answering(200, {"headers": {"X-Api-Key": SECRET}}, text=SECRET * 20)
    for max_chars in range(1, 60):
        assert "s3" not in api.runner(max_chars=max_chars).run({}).text


@pytest.mark.parametrize(
    "target", ["https://other.test/b", "http://api.test/b", "https://api.test:8443/b"]
)
def test_a_redirect_to_another_origin_is_not_followed(run, target):
    api = answering(307, {"follow_redirects": True}, headers={"Location": f"{target}?sig=abc"})
    result = run(api)
    assert result == Result(f"HTTP 307 Temporary Redirect\nRedirect not followed: {target}", True)
    assert len(api.sent) == 1


@pytest.mark.parametrize("follows", [True, False])
def test_a_redirect_on_the_same_origin_is_as_the_client_says(run, follows):
    def answer(request):
        moved = request.url.path == "/v1/a"
        return httpx.Response(307 if moved else 200, headers={"Location": "/v1/b"}, text="here")

    assert run(Api(answer=answer, client={"follow_redirects": follows})).is_error is not follows


def test_a_redirect_loop_ends(run):
    api = answering(307, {"follow_redirects": True}, headers={"Location": "/v1/a"})
    assert run(api).is_error
    assert len(api.sent) == 11


def test_a_base_url_without_the_described_path_is_pointed_out():
    api = Api(
        answer=lambda _: httpx.Response(404),
        top={"servers": [{"url": "/api/v1"}]},
        client={"base_url": "https://api.test"},
    )
    assert "described under /api/v1" in api.runner().run({}).text
