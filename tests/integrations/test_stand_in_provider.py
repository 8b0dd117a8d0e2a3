"""The stand-in refuses what the providers refuse, or the tests that use it would prove nothing."""

import httpx
import pytest
from stand_in_provider import INLINE_TOOLS_BETA, StandInProvider, call

USER = {"role": "user", "content": "hi"}


def tool(name):
    return {"name": name, "input_schema": {"type": "object"}}


def addition(name):
    definition = {"type": "tool_definition", "definition": tool(name)}
    return {"role": "system", "content": [{"type": "tool_addition", "tool": definition}]}


def post(provider, path, **body):
    headers = {"anthropic-beta": INLINE_TOOLS_BETA}
    return httpx.post(f"{provider.url}/v1/{path}", json={"model": "m", **body}, headers=headers)


def test_a_thinking_block_is_bound_to_all_that_came_before_it():
    with StandInProvider() as provider:
        first = {"tools": [tool("a")], "messages": [USER, addition("b")]}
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
    ],
)
def test_a_broken_rule_is_a_400(path, body, message):
    with StandInProvider(call("absent")) as provider:
        response = post(provider, path, **{"messages": [USER], **body})
    assert response.status_code == 400
    assert message in response.text
