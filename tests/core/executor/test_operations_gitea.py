"""A real Gitea, described by its own /swagger.v1.json. The models are scripted."""

import base64
import json
from functools import partial
from uuid import uuid4

import httpx
import pytest
from obedient_agents import LangChainConversation, LlamaIndexConversation

from graphify_integrations import ToolGraph
from graphify_integrations.langchain import openapi_tools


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
