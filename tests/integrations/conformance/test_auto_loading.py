"""With `loading="auto"`, the stand-in provider accepts what every real client sends."""

import pytest
from combinations import every_pair
from langchain_core.tools import StructuredTool
from one_provider import model_at, replying
from real_clients import Thread, client
from stand_in_provider import call
from wirings import langchain_tools

pytestmark = pytest.mark.slow

APIS = ["anthropic", "chat", "responses", "converse", "invoke", "bedrock", "mantle"]
APIS += ["vertex", "openrouter", "litellm"]

ADAPTERS = ["middleware", "runnable"]


@pytest.fixture
def provider():
    with replying() as provider:
        yield provider


def two_turns(provider, model, adapter, *, fails=(), **options):
    """Hold two turns that need different tools. A request fails before a call in `fails`."""
    thread = Thread(model, langchain_tools([]), adapter=adapter, top_k=2, **options)
    for text, name in [("cancel order 7", "cancel_order"), ("and the weather?", "get_weather")]:
        provider.replies += [*([400] if name in fails else []), call(name), "Done."]
        assert thread.say(text) == ["ok"]
    assert "get_weather" not in str(provider.requests[0].body.get("tools"))


@every_pair(adapter=ADAPTERS, api=APIS, how=["invoke", "astream"])
def test_two_turns_with_a_changing_selection_are_accepted(provider, adapter, api, how):
    two_turns(provider, model_at(api), adapter, how=how)
    assert api == "chat" or provider.only_extended()


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(
    ("api", "options"),
    [
        ("anthropic", {"model": "anthropic/claude-opus-5.5"}),
        ("anthropic", {"profile": {"max_input_tokens": 100_000}}),
        ("anthropic", {"profile": {"mid_conversation_tools": True}}),
        ("anthropic", {"output_version": "v1"}),
        ("converse", {"output_version": "v1"}),
        ("responses", {"output_version": "v0"}),
        ("chat", {"model": "anthropic/claude-opus-5.5"}),
    ],
    ids=str,
)
def test_a_clients_own_settings_are_accepted(provider, adapter, api, options):
    two_turns(provider, client(api, provider, **options), adapter)


@every_pair(
    adapter=ADAPTERS,
    fails=[(), ("get_weather",)],
    apis=[
        ("anthropic", "chat"),
        ("anthropic", "responses"),
        ("anthropic", "bedrock"),
        ("converse", "chat"),
        ("chat", "anthropic"),
    ],
)
def test_a_model_with_fallbacks_is_never_refused(provider, adapter, apis, fails):
    first, second = apis
    model = model_at(first).with_fallbacks([model_at(second)])
    two_turns(provider, model, adapter, fails=fails)
    assert len(provider.requests) == 4 + len(fails)


@every_pair(adapter=ADAPTERS, api=APIS[:4], keyword=["anyOf", "oneOf"])
def test_a_schema_with_alternatives_at_its_root_stays_callable(provider, adapter, api, keyword):
    branches = [
        {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
        for key in ("email", "phone_number")
    ]
    find = StructuredTool(
        name="find_member",
        description="Find a member.",
        args_schema={keyword: branches},
        func=lambda **arguments: f"found {arguments['email']}",
    )
    thread = Thread(model_at(api), [*langchain_tools([]), find], adapter=adapter, top_k=2)
    thread.say("track my parcel")
    provider.replies.append(call("find_member", email="a@example.com", phone_number="1"))
    assert thread.say("find the member") == ["found a@example.com"]
    assert "phone_number" in str(provider.requests[1].body)
