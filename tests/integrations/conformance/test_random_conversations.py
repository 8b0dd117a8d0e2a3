"""Random conversations that are edited, trimmed, forked and interleaved. Each seed is fixed."""

import random
from itertools import count

import pytest
from combinations import LOADINGS, every_pair
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.runnables import ensure_config
from one_provider import model_at, replying
from stand_in_provider import call, guess
from wirings import (
    CATALOG,
    ONE_OF_EACH,
    OWN_TOOLS,
    Changes,
    Checkpointed,
    Script,
    Use,
    functions,
    hand_built,
    search,
    user,
    who,
)

from graphify_integrations import ToolCatalog
from graphify_integrations.langchain import ToolSelectorMiddleware, ToolSelectorRunnable

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

# Few requests, so that users often say the same thing.
REQUESTS = {
    "show my orders": "list_orders",
    "cancel order 7": "cancel_order",
    "create a coupon": "create_coupon",
    "zip the folder": "zip_folder",
    "track my parcel": "track_parcel",
    "yes": "issue_refund",
}
DENIED = {
    "ann": set(),
    "bob": {"cancel_order", "create_coupon"},
    "cy": {"list_orders", "zip_folder"},
}
FORCED = {"ann": "delete_member"}


def plan(seed, turns):
    """Return turns of all users in a random order: who, what is done to the history, the text."""
    rng = random.Random(seed)
    changes = ["none", "none", "edit", "trim", "fork"]
    made = [(name, "none", "show my orders", 0) for name in rng.sample(list(DENIED), len(DENIED))]
    for _ in range(turns):
        name, change, text = (rng.choice(list(each)) for each in (DENIED, changes, REQUESTS))
        made.append((name, change, text, rng.randrange(100)))
    return made


def is_request(message):
    if isinstance(message, dict):
        return message["content"] in REQUESTS
    return message.content in list(REQUESTS)


def without_thinking(message):
    """Claude refuses the thinking that follows an edit or a trim, with or without a selector."""
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    kept = [b for b in message.content if b["type"] not in ("thinking", "reasoning_content")]
    return message.model_copy(update={"content": kept})


def changed(messages, change, text, number):
    """Return a history with a change and a new request, whose id is its position."""
    starts = [at for at, message in enumerate(messages) if is_request(message)]
    at = starts[number % len(starts)] if starts else 0
    if change == "edit" and starts:
        other = list(REQUESTS)[number % len(REQUESTS)]
        later = map(without_thinking, messages[at + 1 :])
        messages = [*messages[:at], user(other, id=f"edited {at}"), *later]
    if change == "trim" and at:
        messages = list(map(without_thinking, messages[at:]))
    if change == "fork":
        messages = messages[:at]
    taken = {m.get("id") if isinstance(m, dict) else getattr(m, "id", None) for m in messages}
    return [*messages, user(text, id=next(str(n) for n in count() if str(n) not in taken))]


def shared_catalog(ran, *, tenants):
    tools = functions(ran)
    if tenants:
        return ToolCatalog(lambda run: [t for t in tools if t.__name__ not in DENIED[who(run)]])
    return ToolCatalog(tools, allow=lambda tool, run: tool.name not in DENIED[who(run)])


def play(adapter, turns, *, tenants, **options):
    """Return, by user, the tools that each model call was offered."""
    ran, script, histories, offered = [], Script(), {}, {}
    agent = adapter(shared_catalog(ran, tenants=tenants), script, max_tools=4, **options)
    for name, change, text, number in turns:
        wanted, start = REQUESTS[text], len(script.offered)
        script.replies[:] = [search(CATALOG[wanted]), Use(wanted), "Anything else?"]
        if number % 2:
            del script.replies[0]
        ran.clear()
        histories[name] = agent.run(changed(histories.get(name, []), change, text, number), name)
        seen = script.offered[start:]
        assert ran == ([] if wanted in DENIED[name] else [wanted])
        assert all(DENIED[name].isdisjoint(each) for each in seen)
        if wanted not in DENIED[name] and (text != "yes" or len(seen) == 3):
            assert wanted in seen[-2], (name, change, text)
        offered.setdefault(name, []).extend(seen)
    return offered


@every_pair(adapter=[*ONE_OF_EACH, Checkpointed], loading=LOADINGS, tenants=[False, True])
def test_interleaved_users_get_the_tools_that_each_gets_alone(adapter, loading, tenants):
    turns = plan(f"{adapter.__name__} {loading}", 9)
    options = {"loading": loading, "tenants": tenants}
    together = play(adapter, turns, **options)
    for name in DENIED:
        alone = play(adapter, [turn for turn in turns if turn[0] == name], **options)
        assert together[name] == alone[name]


class Forcing:
    """Forces a tool in the first call of each of one user's turns."""

    def __init__(self, selector):
        self.selector = selector

    def invoke(self, messages):
        return self.selector.invoke(messages, tool_choice=choice(who(ensure_config()), messages))


def choice(name, messages):
    return FORCED.get(name) if messages[-1].type == "human" else None


def play_at_provider(adapter, api, turns):
    """Return, by user, the tools that the provider would let the model call at each step."""
    ran, histories, offered, selections = [], {}, {}, []
    catalog, can_force = shared_catalog(ran, tenants=False), api in ("chat", "responses")
    with replying() as provider:
        model = model_at(api)
        if adapter == "runnable":
            selector = ToolSelectorRunnable(model, catalog, max_tools=4)
            agent = hand_built(Forcing(selector) if can_force else selector, selector.tool_node())
        else:
            force = Changes(lambda r: {"tool_choice": choice(r.runtime.context, r.messages)})
            watch = Watch(selections)
            middleware = [*[force][:can_force], ToolSelectorMiddleware(catalog, max_tools=4), watch]
            agent = create_agent(model, middleware=middleware)
        for name, change, text, number in turns:
            wanted, start = REQUESTS[text], len(provider.requests)
            use = guess(wanted) if wanted in DENIED[name] else call(wanted)
            provider.replies[:] = [call("search_tools", query=CATALOG[wanted]), use, "More?"]
            if number % 2 and text != "yes":
                del provider.replies[0]
            ran.clear()
            given = {"messages": changed(histories.get(name, []), change, text, number)}
            state = agent.invoke(given, {"configurable": {"user": name}}, context=name)
            histories[name] = state["messages"]
            seen = list(map(callable_in, provider.requests[start:]))
            assert ran == ([] if wanted in DENIED[name] else [wanted])
            assert all(DENIED[name].isdisjoint(each) for each in seen)
            assert all(map(set.issubset, selections[start:], seen))
            offered.setdefault(name, []).extend(seen)
    return offered


class Watch(Changes):
    """Keeps the selected tools, as a later middleware is given them."""

    def __init__(self, selections):
        def note(request):
            selections.append({tool.name for tool in request.tools} - OWN_TOOLS)
            return {}

        super().__init__(note)


def callable_in(request):
    return {name for name in CATALOG if name in request.offered or request.announces(name)}


@pytest.mark.parametrize("adapter", ["middleware", "runnable"])
@pytest.mark.parametrize(
    ("seed", "api"), list(enumerate(["anthropic", "responses", "converse", "chat"]))
)
def test_a_provider_accepts_every_request_and_gets_every_selected_tool(adapter, seed, api):
    turns = plan(seed, 9)
    together = play_at_provider(adapter, api, turns)
    alone = play_at_provider(adapter, api, [turn for turn in turns if turn[0] == "bob"])
    assert together["bob"] == alone["bob"]
