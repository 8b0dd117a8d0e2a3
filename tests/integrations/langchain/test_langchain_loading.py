"""The loading modes, with the real clients, against a stand-in that enforces providers' rules."""

import json
from pathlib import Path

import pytest
from combinations import every_pair
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    wrap_model_call,
)
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage, messages_from_dict, messages_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from real_clients import Thread, client
from scripted_langchain import Model, make_tool, shop_tools
from shop import SHOP
from stand_in_provider import call, guess

from graphify_integrations import ArgumentError, ToolGraph
from graphify_integrations.langchain import ToolSelectorRunnable

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parents[2] / "released" / "files"
APPENDING = [("anthropic", "auto"), ("responses", "auto")]
FIXED = [*APPENDING, ("anthropic", "dispatch"), ("responses", "dispatch"), ("chat", "dispatch")]
ONE_OF_EACH = [*APPENDING, ("chat", "dispatch")]
ADAPTERS = ["middleware", "runnable"]


def tools():
    runbook = make_tool("get_runbook", "Get a runbook.", lambda **_: "Call drain_node first.")
    return [*shop_tools(), runbook, make_tool("drain_node", "Evict its pods.", arguments=["node"])]


def results(request):
    """Return all that a request says after the model's last reply."""
    replies = [at for at, each in enumerate(request.messages) if each.get("role") == "assistant"]
    return json.dumps(request.messages[replies[-1] + 1 :])


@every_pair(fixed=FIXED, adapter=ADAPTERS, how=["invoke", "ainvoke", "stream", "astream"])
def test_every_request_extends_the_last(provider, fixed, adapter, how):
    api, loading = fixed
    saver = InMemorySaver() if how.startswith("a") else None
    options = {"adapter": adapter, "how": how, "saver": saver, "loading": loading, "top_k": 1}
    thread = Thread(client(api, provider), tools(), **options)
    provider.replies += [call("cancel_order"), "Cancelled."]
    assert thread.say("cancel order 7") == ["ran cancel_order"]
    provider.replies += [
        ["Let me see.", call("get_runbook")],
        [call("drain_node", node="né 1"), call("search_tools", query="weather forecast")],
        call("get_weather"),
    ]
    _, drained, _, weather = thread.say("get the runbook")
    assert (drained, weather) == ("ran drain_node", "ran get_weather")
    assert provider.only_extended()
    assert "zip_folder" not in json.dumps(provider.requests[-1].body)
    calls = [each["call"] for each in thread.records if "call" in each]
    assert [(each["tool"], each["after_search"]) for each in calls] == [
        ("cancel_order", False),
        ("get_runbook", False),
        ("drain_node", False),
        ("get_weather", True),
    ]
    assert thread.messages[-6].tool_calls[0]["args"] == {"node": "né 1"}
    assert {each.type.lower()[:2] for each in thread.messages} == {"hu", "ai", "to"}


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(("api", "loading"), FIXED)
def test_standard_content_blocks_are_sent_back_alike(provider, api, loading, adapter):
    model = client(api, provider, output_version="v1")
    thread = Thread(model, tools(), adapter=adapter, how="stream", loading=loading, top_k=1)
    provider.replies += [call("get_runbook"), call("drain_node", node="a")]
    assert thread.say("get the runbook")[1] == "ran drain_node"
    assert provider.only_extended()
    assert ('"name": "call_tool"' in json.dumps(provider.requests[-1].messages)) == (
        loading != "auto"
    )


def test_claude_refuses_a_list_that_changes(provider):
    thread = Thread(client("anthropic", provider), tools(), loading="bind", top_k=1)
    thread.say("cancel order 7")
    with pytest.raises(Exception, match="bound to a different conversation"):
        thread.say("zip the folder")


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(("api", "loading"), ONE_OF_EACH)
def test_a_new_process_with_a_changed_catalog_needs_only_the_messages(
    provider, api, loading, adapter
):
    def area(name):
        return {"mcp": {"server": {"name": name}}}

    options = {"adapter": adapter, "loading": loading, "top_k": 1}
    old = [make_tool(name, metadata=area("desk")) for name in ("add_note", "zip_folder")]
    first = Thread(client(api, provider), old, **options)
    first.say("add a note")
    first.say("zip the folder")
    stored = json.dumps(messages_to_dict(first.messages), sort_keys=True)
    new = [make_tool("add_note", arguments=["colour"]), make_tool("send_fax", metadata=area("fax"))]
    second = Thread(
        client(api, provider), new, messages=messages_from_dict(json.loads(stored)), **options
    )
    provider.replies += [call("send_fax")]
    assert second.say("send a fax") == ["ran send_fax"]
    last = json.dumps(provider.requests[-1].body)
    assert "tools for: fax." in last
    assert "colour" in last
    assert "zip_folder" not in last


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(("api", "loading"), ONE_OF_EACH)
def test_one_process_repeats_what_it_sent_when_the_catalog_changes(provider, api, loading, adapter):
    listed = [make_tool("add_note"), make_tool("zip_folder")]
    thread = Thread(client(api, provider), listed, adapter=adapter, loading=loading, top_k=1)
    thread.say("add a note")
    thread.say("zip the folder")
    listed[:] = [make_tool("add_note", arguments=["colour"]), make_tool("send_fax")]
    thread.say("send a fax")
    assert provider.only_extended()
    last = provider.requests[-1]
    # OpenAI documents no way to redefine a tool, and only Anthropic can withdraw one.
    assert ("colour" in json.dumps(last.messages)) == (api != "responses")
    assert ("zip_folder" in last.offered) == (api == "responses")


def test_a_tool_that_is_no_longer_allowed_is_withdrawn_and_refused(provider):
    allowed = {"cancel_order", "add_note"}
    thread = Thread(client("anthropic", provider), tools(), allow=lambda t: t.name in allowed)
    thread.say("cancel order 7")
    allowed.remove("cancel_order")
    provider.replies += [guess("cancel_order")]
    assert thread.say("cancel order 8")[0].startswith("No tool named")
    assert "Cancel an order" not in json.dumps(provider.requests[-1].body)
    allowed.add("cancel_order")
    provider.replies += [call("cancel_order")]
    assert thread.say("cancel order 9") == ["ran cancel_order"]
    assert provider.refusals == []


@pytest.mark.parametrize("decision", ["approve", "reject", "edit"])
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("loading", ["append", "dispatch"])
def test_approval_sees_the_real_tool_and_resumes_elsewhere(provider, loading, place, decision):
    ran = []
    drain = make_tool("drain_node", run=lambda node: ran.append(node), arguments=["node"])
    approval = HumanInTheLoopMiddleware({"drain_node": True})
    options = {place: [approval], "loading": loading, "saver": InMemorySaver(), "top_k": 1}
    provider.replies += [call("get_runbook"), call("drain_node", node="a")]
    first = Thread(client("anthropic", provider), [*tools()[:-1], drain], **options)
    first.say("get the runbook")
    [pause] = first.agent.get_state(first.config).interrupts
    [asked] = pause.value["action_requests"]
    assert (asked["name"], asked["args"], ran) == ("drain_node", {"node": "a"}, [])
    answer = {"type": decision}
    if decision == "edit":
        answer["edited_action"] = {"name": "drain_node", "args": {"node": "b"}}
    second = Thread(client("anthropic", provider), [*tools()[:-1], drain], **options)
    second.run(Command(resume={"decisions": [answer]}))
    assert ran == {"approve": ["a"], "reject": [], "edit": ["b"]}[decision]
    assert second.messages[-1].text == "done"
    assert provider.only_extended()


def test_a_tools_other_name_does_not_get_round_approval(provider):
    tool = make_tool("stock/move")
    [indexed] = ToolGraph.from_tools([{"name": tool.name}]).tools.values()
    options = {
        "after": [HumanInTheLoopMiddleware({indexed.safe_name: True})],
        "loading": "dispatch",
    }
    thread = Thread(client("chat", provider), [tool], saver=InMemorySaver(), **options)
    provider.replies += [guess("call_tool", name="stock/move", arguments="{}")]
    assert thread.say("move the stock") == []
    assert thread.agent.get_state(thread.config).interrupts


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(("api", "loading"), ONE_OF_EACH)
def test_a_retry_sends_the_same_request(provider, api, loading, place):
    retry = ModelRetryMiddleware(initial_delay=0, jitter=False)
    thread = Thread(client(api, provider), tools(), loading=loading, **{place: [retry]})
    provider.replies += [500, call("get_runbook"), 500, call("drain_node")]
    assert thread.say("get the runbook")[1] == "ran drain_node"
    assert provider.requests[2].body == provider.requests[3].body
    assert provider.only_extended()


@pytest.mark.parametrize(("api", "loading"), ONE_OF_EACH)
def test_tools_are_delivered_again_after_a_summary(provider, api, loading):
    provider.thinking = False  # a summary itself ends what a thinking block is bound to
    summariser = SummarizationMiddleware(
        Model(replies=["They talked."] * 9), trigger=("messages", 4), keep=("messages", 1)
    )
    options = {"loading": loading, "before": [summariser], "saver": InMemorySaver(), "top_k": 1}
    thread = Thread(client(api, provider), tools(), **options)
    provider.replies += ["Done.", *[call("zip_folder")] * 4, call("add_note")]
    thread.say("add a note")
    thread.say("zip the folder")
    assert "They talked." in thread.messages[0].text
    assert provider.replies == []
    assert all(
        each.body["tools"] == provider.requests[0].body["tools"] for each in provider.requests
    )


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_dispatched_call_that_cannot_run_is_answered(provider, adapter):
    options = {"adapter": adapter, "loading": "dispatch", "top_k": 1}
    thread = Thread(
        client("anthropic", provider), tools(), allow=lambda t: "zip" not in t.name, **options
    )
    provider.replies += [
        guess("call_tool", name="zip_folder", arguments="{}"),
        guess("call_tool", name="add_note", arguments="{'text': oops"),
        guess("call_tool", name="add_note", text="beside the name"),
        guess("call_tool"),
        guess("call_tool", name="trak_parcel", arguments="{}"),
        call("track_parcel"),
    ]
    denied, *malformed, misspelt, ran = thread.say("hello")
    assert denied.startswith("No tool named 'zip_folder' is available.")
    assert [each[:16] for each in malformed] == ["Nothing was run."] * 3
    assert "The nearest are: track_parcel" in misspelt
    assert ran == "ran track_parcel"
    assert provider.only_extended()


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(("api", "loading"), FIXED)
def test_a_forced_tool_need_not_be_in_the_list(provider, api, loading, place):
    @wrap_model_call
    def force(request, handler):
        is_forced = request.messages[-1].text == "qwerty"
        return handler(request.override(tool_choice="zip_folder" if is_forced else None))

    # The later models refuse any forced tool.
    model = client(api, provider, **({"model": "claude-opus-5"} if api == "anthropic" else {}))
    thread = Thread(model, tools(), loading=loading, top_k=1, **{place: [force]})
    provider.replies += ["Done.", call("zip_folder")]
    thread.say("add a note")
    assert thread.say("qwerty") == ["ran zip_folder"]
    forcing = provider.requests[1]
    expected = {"anthropic": "zip_folder", "responses": "required"}.get(api)
    expected = "call_tool" if loading == "dispatch" else expected
    assert ("call only: zip_folder" in results(forcing)) == (expected == "required")
    assert expected in json.dumps(forcing.body["tool_choice"])
    assert ("only to run: zip_folder" in results(forcing)) == (loading == "dispatch")
    assert provider.only_extended()


@pytest.mark.parametrize("api", ["anthropic", "responses"])
@pytest.mark.parametrize(("opening", "listed"), [("add a note", ["add_note"]), ("hello", [])])
def test_without_a_search_tool_the_first_selection_is_the_list(provider, api, opening, listed):
    thread = Thread(client(api, provider), tools(), adapter="runnable", search_tools=False, top_k=1)
    provider.replies += ["Done.", call("zip_folder")]
    thread.say(opening)
    assert thread.say("zip the folder") == ["ran zip_folder"]
    assert provider.requests[-1].tools == listed
    assert provider.only_extended()


@pytest.mark.parametrize("loading", ["auto", "bind"])
def test_a_thread_that_the_first_release_paused_carries_on(provider, loading):
    stored = json.loads((RELEASED / "thread.json").read_bytes())
    area = {"mcp": {"server": {"name": "shop"}}} if loading == "auto" else None
    shop = [make_tool(name, text, metadata=area) for name, text in SHOP.items()]
    options = {"saver": InMemorySaver(), "loading": loading, "top_k": 1}
    thread = Thread(client("anthropic", provider), shop, **options)
    state = {**stored, "messages": messages_from_dict(stored["messages"])}
    thread.agent.update_state(thread.config, state, as_node="model")
    assert thread.run(None) == ["ran cancel_order"]
    assert thread.records[0]["selection_id"] == stored["graphify_binding"]["selection"]
    assert list(provider.requests[0].offered) == ["search_tools", "cancel_order"]
    if loading == "auto":
        provider.replies += [call("zip_folder")]
        assert thread.say("zip the folder") == ["ran zip_folder"]


@pytest.mark.parametrize(("api", "loading"), ONE_OF_EACH)
def test_a_sliding_window_keeps_the_list_and_the_tools(provider, api, loading):
    @wrap_model_call
    def last_two_turns(request, handler):
        starts = [at for at, message in enumerate(request.messages) if message.type == "human"]
        return handler(request.override(messages=request.messages[starts[-2:][0] :]))

    provider.thinking = False
    thread = Thread(
        client(api, provider), tools(), loading=loading, before=[last_two_turns], top_k=1
    )
    for name in ("add_note", "zip_folder", "move_file", "track_parcel"):
        provider.replies += [call(name), call("add_note"), "Done."]
        assert thread.say(name.replace("_", " ")) == [f"ran {name}", "ran add_note"]
    assert all(
        each.body["tools"] == provider.requests[0].body["tools"] for each in provider.requests
    )


def test_the_model_can_change_within_a_conversation(provider):
    messages, wanted = [], ["add_note", "zip_folder", "move_file", "track_parcel"]
    for api, name in zip(["anthropic", "chat", "responses", "anthropic"], wanted, strict=True):
        provider.thinking = False
        provider.replies += [call(name)]
        thread = Thread(client(api, provider), tools(), messages=messages, top_k=1)
        assert thread.say(name.replace("_", " ")) == [f"ran {name}"]
        messages = thread.messages
    first, last = provider.requests[1].prefix(), provider.requests[-1].prefix()
    assert last[: len(first)] == first


def test_a_fallback_of_another_kind_gets_its_own_form(provider):
    claude, gpt = client("anthropic", provider), client("chat", provider)
    threads = [
        Thread(claude, tools(), before=[ModelFallbackMiddleware(gpt)]),
        Thread(claude.with_fallbacks([gpt]), tools(), adapter="runnable"),
    ]
    for thread in threads:
        provider.replies += [500, call("add_note"), 500]
        assert thread.say("add a note") == ["ran add_note"]
    assert provider.refusals == []


def test_a_wrapped_model_is_recognised(provider):
    claude = client("anthropic", provider)
    settings = {"base_url": provider.url, "api_key": "stand-in", "max_tokens": 99}
    configurable = init_chat_model("claude-opus-5-5", configurable_fields=["model"], **settings)
    for model in (claude.with_config(tags=["a"]), claude.with_fallbacks([claude]), configurable):
        ToolSelectorRunnable(model, tools(), search_tools=True).invoke("add a note")
        assert provider.requests[-1].messages[-1]["role"] == "system"


def test_append_on_a_model_that_cannot_is_an_error(provider):
    with pytest.raises(ArgumentError, match=r"gpt-5.5 cannot add a tool.*'dispatch'"):
        ToolSelectorRunnable(client("chat", provider), tools(), loading="append")
    with pytest.raises(ArgumentError, match="cannot add a tool"):
        Thread(Model(), tools(), loading="append").say("add a note")


def test_a_delivery_waits_for_a_place_where_claude_takes_it(provider):
    provider.thinking = False
    thread = Thread(client("anthropic", provider), tools(), top_k=1)
    provider.replies += ["", call("add_note")]
    thread.say("add a note")
    assert thread.say("go on") == ["ran add_note"]
    thread.run({"messages": [("user", "zip the folder"), AIMessage("I will")]})
    assert provider.refusals == []


def test_another_agents_deliveries_are_left_out(provider):
    notes = Thread(client("responses", provider), tools()[8:9], agent={"name": "notes"})
    notes.say("add a note")
    options = {"agent": {"name": "orders"}, "messages": notes.messages}
    Thread(client("responses", provider), tools()[:1], **options).say("cancel order 7")
    assert list(provider.requests[-1].offered) == ["search_tools", "cancel_order"]


def test_a_renamed_agent_keeps_its_deliveries_and_a_damaged_one_is_made_again(provider):
    first = Thread(client("responses", provider), tools(), agent={"name": "old"})
    first.say("add a note")
    second = Thread(client("responses", provider), tools(), messages=first.messages)
    second.say("zip the folder")
    assert provider.only_extended()
    damaged = {"response_metadata": {"graphify_delivery": "{"}}
    second.messages[1] = second.messages[1].model_copy(update=damaged)
    provider.replies += [call("add_note")]
    assert second.say("add another note") == ["ran add_note"]


def test_a_definition_is_appended_as_the_client_would_bind_it(provider):
    extras = {"input_examples": [{"text": "a"}], "defer_loading": True}
    note = make_tool("add_note", "Add a note.", arguments=["text"], extras=extras)
    shown = note.model_copy(update={"extras": {"input_examples": [{"text": "a"}]}})
    for api in ("anthropic", "responses"):
        for settings in ({}, {"strict": True}):
            model = client(api, provider)
            ToolSelectorRunnable(model, [note], search_tools=True).invoke("add a note", **settings)
            model.bind_tools([shown], **settings).invoke("add a note")
            appended, bound = provider.requests[-2:]
            assert appended.tools == ["search_tools"]
            assert appended.offered["add_note"] == bound.offered["add_note"]


def test_a_schema_that_claude_refuses_is_flattened(provider):
    either = make_tool("add_note")
    either.args_schema["anyOf"] = [{"required": ["a"]}, {"required": ["b"]}]
    provider.replies += [call("add_note")]
    assert Thread(client("anthropic", provider), [either]).say("add a note") == ["ran add_note"]
