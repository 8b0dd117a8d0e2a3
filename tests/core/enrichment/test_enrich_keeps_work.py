"""Nothing that was paid for or reviewed is lost, and no call is wasted."""

import json
import threading
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest
from scripted_enrichment import Describer, Planner, secret_word

from graphify_core.enrichment import rate_limits
from graphify_core.ingest.overlay import read_overlays
from graphify_core.model import limits
from graphify_integrations import (
    ArgumentError,
    LimitError,
    SourceError,
    ToolCatalog,
    ToolGraph,
    enrich,
    retrieve_graphify,
)


def tools(count):
    return [{"name": f"tool_{number:03}"} for number in range(count)]


def test_a_tool_that_is_absent_keeps_its_entry_and_workflows_until_pruned(path, tmp_path):
    drafts = tmp_path / "drafts.jsonl"
    whole = enrich(tools(6), Planner(), path, draft_requests=drafts)
    before = path.read_bytes(), drafts.read_bytes()
    assert enrich(tools(3), Planner(), path, draft_requests=drafts).dropped == ()
    assert (path.read_bytes(), drafts.read_bytes()) == before
    grown = enrich([*tools(3), {"name": "new"}], Planner(), path)
    assert set(grown.workflows) >= set(whole.workflows) != set()
    pruned = enrich(tools(3), Planner(), path, prune=True)
    assert list(pruned.tools) == ["tool_000", "tool_001", "tool_002"]
    assert {step for each in pruned.workflows for step in each.steps} <= pruned.tools.keys()


def test_an_added_keyword_outlives_changes_to_its_tool(path):
    enrich(tools(2), Planner(), path)
    path.write_text(path.read_text().replace("Another word", "reviewed", 1))
    for text in ("One.", "Two."):
        reply = {each["name"]: {"keywords": [text], "examples": [text]} for each in tools(2)}
        changed = [each | {"description": text} for each in tools(2)]
        result = enrich(changed, lambda _, reply=reply: json.dumps(reply), path, workflows=False)
        assert {"reviewed", text} <= set(result.tools["tool_000"]["keywords"])
        assert result.tools["tool_001"]["keywords"] == (text,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_stay_with_their_lines(path, encoding, newline):
    enrich(tools(6), Planner(), path)
    commented = ["  # about the tool\n  tool_001:\n", "    - 'é #general'  # about a keyword\n"]
    text = path.read_text().replace("  tool_001:\n", commented[0], 1)
    text = text.replace("    keywords:\n", f"    keywords:\n{commented[1]}", 1)
    text = text.replace("- request:", "# about a workflow\n- request:", 1)
    path.write_text(f"# first\n{text}# last", encoding, newline=newline)
    for count in (7, 8):
        result = enrich(tools(count), Planner(), path)
        text = path.read_text("utf-8")
        assert all(each in text for each in (*commented, "# about a workflow\n- request:"))
        assert "# first\n# last\ntools:" in text
        assert text.count("#") == 8  # with the header's two, and the keyword's own
        assert "é #general" in result.tools["tool_000"]["keywords"]


def test_a_comment_outlives_its_line_and_its_tool(path):
    enrich(tools(2), Planner(), path, workflows=False)
    path.write_text(path.read_text().replace("Another word", "Another word # checked"))
    reply = json.dumps({"tool_000": {"keywords": ["new"], "examples": ["new"]}})
    changed = [{"name": "tool_000", "description": "New."}]
    enrich(changed, lambda _: reply, path, workflows=False, prune=True)
    assert "# checked\ntools:\n  # checked\n  tool_000:\n" in path.read_text()


def test_a_reworded_workflow_or_request_outlives_changes_to_its_tools(path, tmp_path):
    drafts = tmp_path / "drafts.jsonl"
    enrich(tools(6), Planner(), path, draft_requests=drafts)
    path.write_text(path.read_text().replace("task 0", "reviewed"))
    drafts.write_text(drafts.read_text().replace("kindly", "reviewed", 1))
    for text in ("One.", "Two."):
        changed = [each | {"description": text} for each in tools(6)]
        result = enrich(changed, Planner(lambda _: "[]"), path, draft_requests=drafts)
        assert [each.request for each in result.workflows] == ["reviewed"]
        assert drafts.read_text().count("reviewed") == 1


@pytest.mark.slow
def test_a_slower_run_keeps_what_a_faster_one_wrote(path):
    def overtaken(found):
        if len(slow.prompts) == 1:
            enrich(tools(400), Planner(), path)
            path.write_text(path.read_text().replace("Another word", "reviewed", 1))
        return json.dumps(found)

    slow = Describer(overtaken)
    result = enrich(tools(20), slow, path, concurrency=1)
    [saved] = read_overlays(path)
    assert (len(saved.tools), result.failed, result.calls) == (400, {}, 1)
    assert "reviewed" in saved.tools["tool_000"]["keywords"]
    assert enrich(tools(400), None, path, dry_run=True).calls == 0


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only by the waits for a rate limit."""
    clock = SimpleNamespace(now=0.0)

    def wait(limit, stop):
        clock.now = max(clock.now, limit._until)
        return not stop.is_set()

    monkeypatch.setattr(rate_limits, "monotonic", lambda: clock.now)
    monkeypatch.setattr(rate_limits, "time", lambda: clock.now)
    monkeypatch.setattr(rate_limits.RateLimit, "wait", wait)
    return clock


def limited(clock, seconds, headers):
    def reply(found):
        if clock.now < seconds:
            request = httpx.Request("POST", "http://127.0.0.1")
            httpx.Response(429, headers=headers, request=request).raise_for_status()
        return json.dumps(found)

    return Describer(reply)


@pytest.mark.parametrize(
    ("headers", "refused", "waited"),
    [
        ({"Retry-After": "10"}, 1, 10),
        ({"Retry-After": formatdate(10, usegmt=True)}, 1, 10),
        ({}, 5, 16),
    ],
)
def test_a_rate_limit_is_waited_out(headers, refused, waited, clock, path):
    model = limited(clock, 10, headers)
    result = enrich(tools(100), model, path, workflows=False, concurrency=1)
    assert (result.failed, result.calls, clock.now) == ({}, 5 + refused, waited)
    assert set(map(len, model.batches)) == {20}


@pytest.mark.parametrize(("headers", "calls"), [({"Retry-After": "86400"}, 1), ({}, 11)])
def test_a_spent_quota_ends_the_run(headers, calls, clock, path):
    with pytest.warns(UserWarning, match="429"):
        result = enrich(tools(100), limited(clock, 86400, headers), path, concurrency=1)
    assert (len(result.failed), result.calls) == (100, calls)


@pytest.mark.parametrize(
    "reply",
    [
        '<think>First, "tool_000": {"keywords": ["draft"], "examples": ["draft"]}, or',
        SimpleNamespace(content=[{"type": "thinking", "thinking": "First"}]),
        SimpleNamespace(content="", response_metadata={"finish_reason": "length"}),
        SimpleNamespace(text="", raw={"choices": [{"finish_reason": "length"}]}),
    ],
)
def test_a_reply_that_is_cut_off_while_thinking_is_called_that(reply, path):
    with pytest.warns(UserWarning, match="still thinking. Raise its max_tokens"):
        assert enrich(tools(1), lambda _: reply, path).tools == {}


def test_a_dry_run_refuses_a_catalog_that_will_not_fit(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OVERLAY_BYTES", limits.MAX_OVERLAY_BYTES // 100)
    with pytest.raises(LimitError, match="in parts"):
        enrich(tools(25_000 // 100), None, path, dry_run=True)


def test_a_wordy_model_is_stopped_by_its_first_replies(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OVERLAY_BYTES", 160_000)
    texts = {"keywords": ["a"], "examples": [f"{n} {'word ' * 38}" for n in range(8)]}
    ended = threading.Event()

    def wordy(found):
        if len(model.prompts) > 1:
            ended.wait(30)
        return json.dumps(dict.fromkeys(found, texts))

    model = Describer(wordy)
    with pytest.raises(LimitError, match="in parts"):
        enrich(tools(160), model, path, concurrency=1)
    ended.set()
    assert (len(read_overlays(path)[0].tools), len(model.prompts) <= 2) == (20, True)


@pytest.mark.parametrize("needs_run", [False, True])
def test_a_denied_tool_is_in_no_prompt(needs_run, path, tmp_path):
    given, model = tools(4), Planner()
    catalog = ToolCatalog((lambda user: given) if needs_run else given, allow=["*0", "*1", "*2"])
    catalog.view("ann")
    enrich(catalog, model, path, draft_requests=tmp_path / "drafts.jsonl")
    prompts = "".join((*model.prompts, *model.workflow_prompts))
    assert model.workflow_prompts and "tool_002" in prompts and "tool_003" not in prompts


def test_pruning_keeps_denied_and_hidden_tools(path):
    enrich(tools(4), Planner(), path)
    catalog = ToolCatalog(tools(3), allow=["tool_000"], overlay={"hidden": ["tool_001"]})
    assert enrich(catalog, Planner(), path, prune=True).dropped == ("tool_003",)


def test_a_rule_for_each_caller_is_not_guessed_at(path):
    catalog = ToolCatalog(tools(2), allow=lambda tool, user: user == "ann")
    with pytest.raises(ArgumentError, match="depends on the caller"):
        enrich(catalog, Planner(), path)
    assert enrich(catalog, Planner(), path, allow=["*1"]).asked == ("tool_001",)


@pytest.mark.parametrize("given", ["list", "function", "graph"])
def test_a_catalog_uses_its_enrichment_at_once_and_ranks_as_with_the_file(given, path):
    mine = {"tools": {"tool_001": {"keywords": []}}}
    catalog = {
        "list": lambda: ToolCatalog(tools(4), overlay=mine),
        "function": lambda: ToolCatalog(lambda: tools(4), overlay=mine),
        "graph": lambda: ToolCatalog(tools(4), graph=ToolGraph.from_tools(tools(4), overlay=mine)),
    }[given]()
    word = secret_word("tool_002")
    enrich(catalog, None, path, dry_run=True)
    assert retrieve_graphify(catalog, word)["results"] == []
    enrich(catalog, Planner(), path)
    restarted = ToolCatalog(tools(4), overlay=[path, mine])
    assert catalog.graph.tools == restarted.graph.tools
    assert catalog.graph.search(word).hits == restarted.graph.search(word).hits != ()
    assert catalog.graph.pipeline.settings.workflows == read_overlays(path)[0].workflows != ()
    with pytest.raises(SourceError, match="Cannot read"):
        ToolCatalog(tools(4), overlay=path.with_name("mistyped.yaml"))
