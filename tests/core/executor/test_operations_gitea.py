"""A real Gitea, described by its own /swagger.v1.json. The models are scripted."""

import base64
import json
import re
import struct
import zlib
from functools import partial
from uuid import uuid4

import httpx
import pytest
from obedient_agents import LangChainConversation, LlamaIndexConversation

from graphify_integrations import ToolGraph
from graphify_integrations.langchain import openapi_tools

pytestmark = pytest.mark.slow

agents = pytest.mark.parametrize("start", [LangChainConversation, LlamaIndexConversation])


@pytest.fixture(scope="module")
def graph(gitea):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        return ToolGraph.from_url(f"{gitea[0]}/swagger.v1.json")


@pytest.fixture(scope="module")
def settings(gitea):
    url, token = gitea
    headers = {"Authorization": f"token {token}"}
    return {"base_url": f"{url}/api/v1", "headers": headers, "trust_env": False, "timeout": 30}


@pytest.fixture(scope="module")
def server(settings):
    with httpx.Client(**settings) as client:
        yield client


@pytest.fixture(scope="module")
def call(graph, server):
    tools = {tool.name: tool for tool in openapi_tools(graph, server)}
    return lambda name, /, **arguments: tools[name].invoke(arguments)


@pytest.fixture(scope="module")
def repo(call):
    call("createCurrentUserRepo", name="files", auto_init=True, default_branch="main")
    return {"owner": "ada", "repo": "files"}


@pytest.mark.parametrize(
    ("start", "is_async"),
    [
        (partial(LangChainConversation, sync=True), False),
        (LangChainConversation, True),
        (LlamaIndexConversation, False),
        (LlamaIndexConversation, True),
    ],
    ids=["langchain-sync", "langchain-async", "llama_index-sync", "llama_index-async"],
)
async def test_an_agent_opens_finds_and_comments_on_an_issue(
    graph, settings, server, start, is_async
):
    name = f"garden-{uuid4().hex[:6]}"
    here = {"owner": "ada", "repo": name}
    async with httpx.AsyncClient(**settings) as async_client:
        chat = start(graph, async_client if is_async else server)
        await chat.turn(f"create a repository called {name}", "createCurrentUserRepo", name=name)
        for title in ("Gate squeaks", "Hose leaks"):
            request = f'open an issue titled "{title}" in ada/{name}'
            await chat.turn(request, "issueCreateIssue", **here, title=title)
        request = "find the open issues in that repository"
        text, _ = await chat.turn(request, "issueListIssues", **here, state="open", type="issues")
        (number,) = [each["number"] for each in json.loads(text) if each["title"] == "Hose leaks"]
        request = f'comment on issue {number} with "Tape holds 물"'
        await chat.turn(request, "issueCreateComment", **here, index=number, body="Tape holds 물")
        text, failed = await chat.turn("show issue 99", "issueGetIssue", **here, index=99)

    issues = server.get(f"/repos/ada/{name}/issues").json()
    assert {each["title"]: each["comments"] for each in issues} == {
        "Gate squeaks": 0,
        "Hose leaks": 1,
    }
    comments = server.get(f"/repos/ada/{name}/issues/2/comments").json()
    assert [(each["user"]["login"], each["body"]) for each in comments] == [
        ("ada", "Tape holds 물")
    ]
    assert failed
    assert text.startswith("HTTP 404")
    assert chat.successes() == [True] * 5 + [False]
    assert max(map(len, chat.offers)) < len(graph.tools) / 10


def test_a_branch_and_a_file_path_may_hold_slashes(call, server, repo):
    branch, path = "feature/gate", "docs/a b/50% #1?.md"
    call("repoCreateBranch", **repo, new_branch_name=branch)
    content = base64.b64encode(b"oil it").decode()
    call("repoCreateFile", **repo, filepath=path, branch=branch, content=content)
    commit = json.loads(call("repoGetBranch", **repo, branch=branch))["commit"]["id"]
    tree = server.get(f"/repos/ada/files/git/trees/{commit}", params={"recursive": True}).json()
    assert path in [entry["path"] for entry in tree["tree"]]
    assert call("repoGetRawFile", **repo, filepath=path, ref=branch) == "oil it"


def test_a_path_argument_reaches_only_what_it_names(call, server, repo):
    call("repoCreateBranch", **repo, new_branch_name="keep")
    for branch in ("..", "x/../..", "", "%2e%2e", "keep?", "keep#", "x/../keep"):
        call("repoDeleteBranch", **repo, branch=branch)
    assert server.get("/repos/ada/files/branches/keep").status_code == 200
    call("repoDeleteBranch", **repo, branch="keep")
    assert server.get("/repos/ada/files/branches/keep").status_code == 404


def test_a_file_is_uploaded_and_a_text_body_is_sent(call, server, repo):
    index = json.loads(call("issueCreateIssue", **repo, title="Notes"))["number"]
    call("issueCreateIssueAttachment", **repo, index=index, name="a.txt", attachment="one\ntwo")
    (asset,) = server.get(f"/repos/ada/files/issues/{index}/assets").json()
    assert server.get(asset["browser_download_url"]).text == "one\ntwo"
    assert "<strong>bold</strong>" in call("renderMarkdownRaw", body="**bold**")


def test_a_binary_body_is_left_out(call, repo):
    assert "not text" in call("repoGetArchive", **repo, archive="main.zip")


def test_a_wrong_token_is_an_error_that_does_not_hold_it(graph, settings):
    token = "0123456789abcdef" * 2 + "01234567"
    with httpx.Client(**settings | {"headers": {"Authorization": f"token {token}"}}) as client:
        tools = {tool.name: tool for tool in openapi_tools(graph, client, read_only=True)}
        text = tools["userGetCurrent"].invoke({})
    assert text.startswith("HTTP 401")
    assert token not in text
    assert "repoDelete" not in tools


def picture():
    """Return a PNG of one pixel."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"\0\xff\x80\0")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))


@agents
async def test_an_agent_uploads_supplied_bytes_and_sees_an_image(graph, server, call, repo, start):
    png, path = picture(), f"{uuid4().hex}.png"
    index = json.loads(call("issueCreateIssue", **repo, title="Photo"))["number"]
    call("repoCreateFile", **repo, filepath=path, content=base64.b64encode(png).decode())
    chat = start(graph, server, strict=True, fixed=repo, files={"gate.png": png})

    upload = f"create an attachment on issue {index}", "issueCreateIssueAttachment"
    text, failed = await chat.turn(*upload, index=index, name=None, attachment="/etc/hostname")
    assert (failed, "gate.png" in text) == (True, True)
    await chat.turn(*upload, index=index, name=None, attachment="gate.png")
    (asset,) = server.get(f"/repos/ada/files/issues/{index}/assets").json()
    assert (asset["name"], server.get(asset["browser_download_url"]).content) == ("gate.png", png)

    await chat.turn(f"get the raw file {path}", "repoGetRawFile", filepath=path, ref=None)
    assert chat.file() == ("image", "image/png", png)


@pytest.fixture(scope="module")
def backlog(call):
    here = {"owner": "ada", "repo": "backlog"}
    call("createCurrentUserRepo", name="backlog")
    for number in range(12):
        call("issueCreateIssue", **here, title=f"Weed bed {number}")
    return here


@agents
@pytest.mark.parametrize(("arguments", "max_chars"), [({"limit": 5}, 20_000), ({}, 6_000)])
async def test_an_agent_that_follows_the_notes_sees_every_issue(
    graph, server, backlog, start, arguments, max_chars
):
    chat, pages = start(graph, server, fixed=backlog, max_chars=max_chars), []
    for _ in range(12):
        text, _ = await chat.turn("list the repository's issues", "issueListIssues", **arguments)
        page = json.loads(text)
        pages.append([issue["number"] for issue in page["items"]])
        assert (len(text) <= max_chars, "X-Total-Count: 12" in page["_note"]) == (True, True)
        if not (advice := re.findall(r"(\w+)=(\d+)", " ".join(page["_note"]))):
            break
        arguments = arguments | dict(advice)
    assert len(pages) > 2
    assert [number for page in pages for number in page] == list(range(12, 0, -1))


def test_each_users_own_token_is_sent(graph, gitea, settings):
    with httpx.Client(**settings | {"headers": {}}) as client:
        tools = openapi_tools(
            graph,
            client,
            auth=lambda config: {"Authorization": f"token {config['configurable']['token']}"},
        )
        who = next(tool for tool in tools if tool.name == "userGetCurrent")
        assert json.loads(who.invoke({}, {"configurable": {"token": gitea[1]}}))["login"] == "ada"
        assert who.invoke({}, {"configurable": {"token": "0" * 40}}).startswith("HTTP 401")
