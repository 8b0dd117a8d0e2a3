"""A replay of an agent's recording has the offers and misses that the agent had."""

import random

import pytest
from combinations import LOADINGS, every_pair
from one_provider import model_at, replying
from real_clients import Thread
from stand_in_provider import call
from wirings import (
    LARGER,
    OWN_TOOLS,
    Checkpointed,
    LlamaIndex,
    Middleware,
    Runnable,
    Script,
    Session,
    Use,
    functions,
    langchain_tools,
    search,
    user,
)

from graphify_integrations import ToolCatalog, evaluate_runs

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

DEFAULTS = {"max_tools": None, "search_tools": True}
OPTIONS = [{}, {"max_tools": 4, "always_include": ["get_weather"]}, {"top_k": 2}]


def conversation(seed):
    """Return turns in which the model calls the tool asked for, and then searches for another.

    It goes on to call a third, which it may never have been given.
    """
    names = iter(random.Random(seed).sample(sorted(LARGER), 12))
    return [
        (LARGER[asked], Use(asked), search(other.replace("_", " ")), Use(other), Use(guess), "Ok.")
        for asked, other, guess in zip(names, names, names, strict=True)
    ]


def live_misses(turns, offered):
    """Return each call whose tool the model lacked, when it called or when it searched for it."""
    replies = [reply for _, *replies in turns for reply in replies]
    misses = []
    for at, reply in enumerate(replies):
        if isinstance(reply, Use) and reply.name not in OWN_TOOLS:
            asked_at = at - 1 if replies[at - 1] == search(reply.name.replace("_", " ")) else at
            if reply.name not in offered[asked_at]:
                misses.append((reply.name, asked_at < at))
    return misses


def check(catalog, messages, turns, offered, options):
    replay = evaluate_runs(catalog, [messages], **{**DEFAULTS, **options})
    [steps] = replay.runs.values()
    assert [set(step.offered) for step in steps] == offered
    expected = live_misses(turns, offered)
    assert [(miss.tool, miss.searched_for) for miss in replay.misses] == expected
    assert any(searched_for for _, searched_for in expected)
    assert (sum(step.searches for step in steps), replay.unknown_calls) == (len(turns), {})


@pytest.mark.slow
@every_pair(
    adapter=[Middleware, Checkpointed, Runnable, LlamaIndex, Session],
    loading=LOADINGS,
    options=OPTIONS,
)
def test_bind_and_dispatch(adapter, loading, options):
    turns, catalog = conversation(len(options)), ToolCatalog(functions([], LARGER))
    script = Script(*(reply for _, *replies in turns for reply in replies))
    agent, messages = adapter(catalog, script, loading=loading, **options), []
    for text, *_ in turns:
        messages = agent.run([*messages, user(text)])
    check(catalog, messages, turns, script.offered, {**options, "loading": loading})


@pytest.mark.slow
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_append(api, options):
    # These providers let no model call a tool that it was not given.
    turns = [(*start, answer) for *start, _, answer in conversation(len(options))]
    tools = langchain_tools([], LARGER)
    replies = [reply for _, *replies in turns for reply in replies]
    script = [r if isinstance(r, str) else call(r.name, **r.arguments) for r in replies]
    with replying(*script) as provider:
        thread = Thread(model_at(api), tools, loading="append", **options)
        for text, *_ in turns:
            thread.say(text)
    offered = [set(request.offered) - OWN_TOOLS for request in provider.requests]
    check(ToolCatalog(tools), thread.messages, turns, offered, {**options, "loading": "append"})
