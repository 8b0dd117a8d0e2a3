"""Requests that providers refused, and other middleware that changes the tool list."""

import pytest
from langchain.agents.middleware import ProviderToolSearchMiddleware, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy
from pydantic import BaseModel
from real_clients import Thread, client
from scripted_langchain import make_tool, shop_tools
from stand_in_provider import call

from graphify_integrations import ToolGraph
from graphify_integrations.langchain import ToolSelectorRunnable


@pytest.mark.parametrize("adapter", ["middleware", "runnable"])
@pytest.mark.parametrize("api", ["anthropic", "responses"])
@pytest.mark.parametrize("loading", ["bind", "append", "dispatch"])
def test_a_deferred_tool_is_shown_once_it_is_selected(provider, loading, api, adapter):
    tools = [make_tool("add_note", extras={"defer_loading": True})]
    provider.replies += [call("add_note")]
    thread = Thread(client(api, provider), tools, loading=loading, adapter=adapter)
    assert thread.say("add a note") == ["ran add_note"]
    assert tools[0].extras == {"defer_loading": True}


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_a_later_provider_search_gets_the_tools_that_it_names(provider, how):
    search = ProviderToolSearchMiddleware(searchable_tools=["zip_folder", "move_file"])
    thread = Thread(client("anthropic", provider), shop_tools(), after=[search], how=how)
    provider.replies += [call("add_note")]
    assert thread.say("add a note and zip the folder") == ["ran add_note"]
    listed = provider.requests[-1].body["tools"]
    deferred = [tool["name"] for tool in listed if tool.get("defer_loading")]
    assert deferred == ["move_file", "zip_folder"]
    assert provider.only_extended()


@pytest.mark.parametrize("name", ["zip_folder", "made_up"])
def test_but_not_one_that_is_denied_or_unknown(provider, name):
    search = ProviderToolSearchMiddleware(searchable_tools=[name])
    thread = Thread(client("anthropic", provider), shop_tools(), after=[search], allow=["add_note"])
    with pytest.raises(ValueError, match=name):
        thread.say("add a note")


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("loading", ["bind", "append", "dispatch"])
def test_the_cache_breakpoint_is_on_the_last_tool_that_is_sent(provider, loading, place):
    caching = pytest.importorskip("langchain_anthropic.middleware")
    options = {place: [caching.AnthropicPromptCachingMiddleware()], "loading": loading}
    graph = ToolGraph.from_tools([{"name": tool.name} for tool in shop_tools()])
    thread = Thread(client("anthropic", provider), shop_tools(), graph=graph, **options)
    provider.replies += [call("move_file")]
    assert thread.say("move the file and add a note") == ["ran move_file"]
    for request in provider.requests:
        *others, last = ("cache_control" in tool for tool in request.body["tools"])
        assert last
        assert not any(others)


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ["middleware", "runnable"])
@pytest.mark.parametrize(
    "options", [{"top_k": 32}, {"max_tools": 200}, {"top_k": 150, "loading": "dispatch"}]
)
def test_openai_never_gets_more_than_128_tools(provider, options, adapter):
    things = ["parcel", "invoice", "coupon", "album", "ticket"]
    tools = [make_tool(f"get_{thing}_{n}") for thing in things for n in range(40)]
    thread = Thread(client("chat", provider), tools, adapter=adapter, **options)
    for text in [*things, " and ".join(things)][:: -1 if "loading" in options else 1]:
        thread.say(f"get the {text}")
    assert max(len(each.tools) for each in provider.requests) == 128


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
def test_settings_about_tools_are_dropped_when_there_are_none(provider, api):
    @wrap_model_call
    def one_at_a_time(request, handler):
        return handler(request.override(model_settings={"parallel_tool_calls": False}))

    model = client(api, provider)
    Thread(model, shop_tools(), before=[one_at_a_time], search_tools=False).say("hello")
    ToolSelectorRunnable(model, shop_tools(), search_tools=False).invoke(
        "hello", parallel_tool_calls=False
    )
    assert [each.tools for each in provider.requests] == [[], []]


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
def test_structured_output_never_sends_an_empty_list(provider, api):
    class Answer(BaseModel):
        text: str

    agent = {"response_format": ProviderStrategy(Answer)}
    thread = Thread(client(api, provider), shop_tools(), search_tools=False, agent=agent)
    provider.replies += ['{"text": "hi"}']
    assert thread.agent.invoke({"messages": ["hello"]})["structured_response"] == Answer(text="hi")
