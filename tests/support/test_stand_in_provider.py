"""The stand-in refuses what the providers refuse, or the tests that use it would prove nothing."""

import operator
from functools import reduce

import httpx
import pytest
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from real_clients import CLAUDE, client
from scripted_langchain import make_tool
from stand_in_provider import StandInProvider, call
from stand_in_rules import INLINE_TOOLS_BETA, TOOL_CHANGES_BETA

USER = {"role": "user", "content": "hi"}


def tool(name):
    return {"name": name, "input_schema": {"type": "object"}}


def addition(name):
    definition = {"type": "tool_definition", "definition": tool(name)}
    return {"role": "system", "content": [{"type": "tool_addition", "tool": definition}]}


def removal(name):
    reference = {"type": "tool_reference", "name": name}
    return {"role": "system", "content": [{"type": "tool_removal", "tool": reference}]}


def function(name, **schema):
    return {"type": "function", "name": name, "parameters": {"type": "object", **schema}}


def added_function(name):
    return {"type": "additional_tools", "role": "developer", "tools": [function(name)]}


def post(provider, path, beta=INLINE_TOOLS_BETA, **body):
    headers = {"anthropic-beta": beta}
    return httpx.post(f"{provider.url}/v1/{path}", json={"model": "m", **body}, headers=headers)


def test_a_thinking_block_is_bound_to_all_that_came_before_it():
    with StandInProvider() as provider:
        first = {"model": CLAUDE, "tools": [tool("a")], "messages": [USER, addition("b")]}
        reply = {
            "role": "assistant",
            "content": post(provider, "messages", **first).json()["content"],
        }
        later = {**first, "messages": [*first["messages"], reply, USER]}
        assert post(provider, "messages", **later).is_success
        assert provider.only_extended()
        changes = [{"tools": [tool("a"), tool("c")]}, {"system": "x"}, {"messages": [USER, reply]}]
        for change in changes:
            assert "different conversation" in post(provider, "messages", **later | change).text
        post(provider, "messages", messages=[USER])
        assert not provider.only_extended()


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("messages", {"messages": [USER, addition("a"), USER]}, "follows a user turn"),
        ("messages", {"messages": [addition("a")]}, "follows a user turn"),
        ("messages", {"tools": [tool("a")] * 2}, "unique"),
        ("messages", {"tools": [tool("a")], "tool_choice": {"name": "b"}}, "no tool is named"),
        ("chat/completions", {"tools": []}, "empty"),
        ("chat/completions", {"tools": [tool(f"t{n}") for n in range(129)]}, "too long"),
        ("chat/completions", {"messages": [USER, addition("a")]}, "takes text"),
        ("responses", {"messages": [{"type": "additional_tools"}]}, "developer"),
        ("responses", {}, "The script calls absent"),
        ("messages", {"beta": TOOL_CHANGES_BETA, "messages": [USER, addition("a")]}, "beta"),
        ("messages", {"beta": "", "tools": [tool("a")], "messages": [USER, removal("a")]}, "beta"),
        ("messages", {"tools": [tool("files.delete")]}, "pattern"),
        ("messages", {"tools": [{"name": "a", "input_schema": {"oneOf": []}}]}, "top level"),
        (
            "messages",
            {"model": CLAUDE, "tools": [tool("a")], "tool_choice": {"type": "any"}},
            "forced tool use",
        ),
        ("chat/completions", {"tools": [{"function": function("a", enum=[{}])}]}, "top level"),
        ("responses", {"tools": [function("a", anyOf=[])]}, "top level"),
        (
            "responses",
            {
                "messages": [USER, added_function("a")],
                "tool_choice": {"type": "function", "name": "a"},
            },
            "no tool is named a",
        ),
        (
            "responses",
            {"messages": [USER, added_function("a"), {"type": "function_call", "name": "a"}]},
            "Missing namespace",
        ),
    ],
)
def test_a_broken_rule_is_a_400(path, body, message):
    with StandInProvider(call("absent")) as provider:
        response = post(provider, path, **{"messages": [USER], **body})
    assert response.status_code == 400
    assert message in response.text


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [USER, addition("b"), addition("c")]},
        {"messages": [USER, removal("a")], "beta": TOOL_CHANGES_BETA},
        {"messages": [USER], "model": "claude-opus-5", "tool_choice": {"type": "any"}},
    ],
)
def test_what_anthropic_documents_is_accepted(body):
    with StandInProvider() as provider:
        assert post(provider, "messages", tools=[tool("a")], **body).is_success


@pytest.mark.parametrize(
    ("model", "status"),
    [("claude-opus-5", 200), ("claude-opus-5-20260601", 200), ("claude-fable-5-1", 400)],
)
def test_the_prefix_is_checked_from_claude_5_1(model, status):
    with StandInProvider() as provider:
        content = post(provider, "messages", model=model, messages=[USER]).json()["content"]
        messages = [USER, {"role": "assistant", "content": content}, USER]
        later = post(provider, "messages", model=model, messages=messages, tools=[tool("a")])
    assert later.status_code == status


@pytest.mark.slow
@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("api", ["converse", "invoke", "bedrock", "mantle"])
def test_bedrocks_clients_run_a_call_and_cannot_change_the_list(api, streams):
    tools = [make_tool("get_order", "Get an order.", arguments=["id"]), make_tool("b", "B.")]
    with StandInProvider(call("get_order", id="7"), "It is paid.") as provider:
        model = client(api, provider)

        def reply(offered):
            bound = model.bind_tools(offered)
            return (
                reduce(operator.add, bound.stream(messages)) if streams else bound.invoke(messages)
            )

        messages = [HumanMessage("show order 7")]
        messages.append(reply(tools[:1]))
        [made] = messages[-1].tool_calls
        assert (made["name"], made["args"]) == ("get_order", {"id": "7"})
        messages.append(ToolMessage("paid", tool_call_id=made["id"]))
        assert reply(tools[:1]).text == "It is paid."
        assert provider.only_extended()
        with pytest.raises(Exception, match="bound to a different conversation"):
            reply(tools)


@pytest.mark.parametrize("api", ["bedrock", "mantle"])
def test_bedrock_refuses_the_inline_tools_beta(api):
    messages = [HumanMessage("hi"), SystemMessage(addition("a")["content"])]
    with StandInProvider() as provider, pytest.raises(Exception, match="invalid beta flag"):
        client(api, provider).invoke(messages)


@pytest.mark.parametrize("version", ["v0", "responses/v1", "v1"])
def test_only_output_version_v0_loses_the_namespace_of_an_added_tool(version):
    messages = [HumanMessage("hi"), SystemMessage([added_function("a")])]
    with StandInProvider(call("a")) as provider:
        model = client("responses", provider, output_version=version)
        reply = model.invoke(messages)
        messages += [reply, ToolMessage("ok", tool_call_id=reply.tool_calls[0]["id"])]
        if version == "v0":
            with pytest.raises(Exception, match="Missing namespace"):
                model.invoke(messages)
        else:
            assert model.invoke(messages).text == "done"
