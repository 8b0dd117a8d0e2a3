"""Selection follows a conversation through edits and trims, and keeps users apart."""

import weakref
from itertools import cycle, product

import pytest
from combinations import LOADINGS
from langchain.agents import create_agent
from scripted_langchain import said
from wirings import (
    ADAPTERS,
    ONE_OF_EACH,
    SOURCES,
    AsyncMiddleware,
    Script,
    Use,
    assistant,
    functions,
    langchain_tools,
    search,
    user,
    who,
)

from graphify_integrations import ToolCatalog, ToolSession
from graphify_integrations.langchain import ToolSelectorMiddleware, ToolSelectorRunnable

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

either_loading = pytest.mark.parametrize("loading", LOADINGS)
every_adapter = pytest.mark.parametrize(
    "adapter", [each for each in ADAPTERS if each is not AsyncMiddleware]
)

THINGS = "invoice parcel album ticket kernel volume recipe flight patient lesson".split()  # noqa: SIM905
VERBS = [
    "get",
    "list",
    "create",
    "update",
    "delete",
]
MANY = {f"{verb}_{thing}": f"{verb.title()} a {thing}." for thing, verb in product(THINGS, VERBS)}


@every_adapter
@either_loading
def test_a_narrower_allow_does_not_reach_another_user(adapter, loading):
    def bobs_tools(*, with_alice):
        script = Script()
        catalog = ToolCatalog(
            functions([]), allow=lambda tool, run: who(run) == "bob" or tool.name == "get_order"
        )
        agent = adapter(catalog, script, loading=loading)
        opening = [user("show my orders", id="1")]
        messages = agent.run(opening, "bob")
        if with_alice:
            agent.run(opening, "alice")
        agent.run([*messages, user("thanks", id="3")], "bob")
        return script.offered[-1]

    assert bobs_tools(with_alice=True) == bobs_tools(with_alice=False) > {"get_order"}


@either_loading
@pytest.mark.parametrize("extra", ["forced", "queries"])
def test_what_one_call_adds_does_not_reach_another_user(loading, extra):
    script, queries = Script(), []
    selector = ToolSelectorRunnable(
        script.langchain(), functions([]), loading=loading, top_k=3, queries=lambda _: queries
    )
    opening = [user("show my orders", id="1")]
    reply = selector.invoke(opening)
    queries += ["delete a member"] if extra == "queries" else []
    selector.invoke(opening, **({"tool_choice": "delete_member"} if extra == "forced" else {}))
    queries.clear()
    selector.invoke([*opening, reply, user("thanks", id="3")])
    assert ["delete_member" in each for each in script.offered] == [False, True, False]


@every_adapter
@either_loading
def test_an_edited_message_gets_its_tool_again(adapter, loading):
    script = Script()
    agent = adapter(functions([]), script, loading=loading, top_k=2)
    start = agent.run([user("track my parcel")])
    agent.run([*start, user("now create a coupon")])
    agent.run([*start, user("now create a coupon for 10% off")])
    assert ["create_coupon" in each for each in script.offered] == [False, True, True]


@pytest.mark.parametrize("loading", ["append", "dispatch"])
def test_a_session_delivers_again_what_an_edit_took_away(loading):
    session = ToolSession(ToolCatalog(functions([])), loading=loading, top_k=2)
    start = [user("track my parcel"), assistant("It is on its way.")]
    session.select(start[:1])
    for text in ("now create a coupon", "now create a coupon for 10% off"):
        assert "create_coupon" in [tool.name for tool in session.select([*start, user(text)]).added]


@every_adapter
@either_loading
def test_a_second_yes_in_a_trimmed_history_is_read(adapter, loading):
    script = Script()
    agent = adapter(functions([]), script, loading=loading, top_k=2)
    messages = [user("hello"), assistant("Shall I issue a refund?"), user("yes")]
    agent.run(messages)
    messages += [assistant("Done. Shall I zip the folder?"), user("yes")]
    agent.run(messages[-3:])
    assert "issue_refund" in script.offered[0]
    assert "zip_folder" in script.offered[1]


@every_adapter
@either_loading
def test_an_edit_to_an_earlier_message_is_read(adapter, loading):
    script = Script()
    agent = adapter(functions([]), script, loading=loading, top_k=2)
    rest = [assistant("Are you sure?", id="2"), user("yes", id="3")]
    agent.run([user("cancel order 7", id="1"), *rest])
    agent.run([user("zip the folder", id="1"), *rest])
    assert "zip_folder" in script.offered[1]
    assert "cancel_order" not in script.offered[1] or loading == "dispatch"  # whose list is fixed


@pytest.mark.parametrize(("adapter", "source"), list(zip(ADAPTERS, cycle(SOURCES))))
def test_a_request_that_matches_nothing_can_be_searched_for(adapter, source):
    ran, script = [], Script(search("list the orders"), Use("list_orders"))
    tools, options = SOURCES[source](functions(ran))
    adapter(tools, script, **options).run([user("How much did we make?")])
    assert "search_tools" in script.listed[0]
    assert "list_orders" in script.listed[1]
    assert ran == ["list_orders"]


@either_loading
@pytest.mark.parametrize("source", SOURCES)
def test_a_tool_that_returns_directly_ends_the_run(source, loading):
    script = Script(Use("get_order"))
    tools, options = SOURCES[source](langchain_tools([], return_direct=True))
    selector = ToolSelectorMiddleware(tools, loading=loading, **options)
    agent = create_agent(script.langchain(), middleware=[selector])
    assert agent.invoke(said("get order 7"), context="acme")["messages"][-1].text == "ok"
    assert len(script.offered) == 1


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ONE_OF_EACH)
def test_a_full_list_grows_only_by_what_is_asked_for(adapter):
    script, messages = Script(), []
    agent = adapter(functions([], MANY), script, loading="dispatch", max_tools=10)
    asked = [(verb, thing) for verb in VERBS[:2] for thing in THINGS]
    for verb, thing in asked:
        messages = agent.run([*messages, user(f"{verb} the {thing}")])
        assert f"{verb}_{thing}" in script.offered[-1]
    assert len(script.offered[-1]) <= 10 + len(asked)


def test_a_full_appended_list_takes_nothing_for_a_vague_request():
    session = ToolSession(ToolCatalog(functions([], MANY)), loading="append", max_tools=10)
    messages, delivered = [], set()
    for turn in range(50):
        messages.append(user(f"I was wondering about the {THINGS[turn % len(THINGS)]}"))
        delivered |= {tool.name for tool in session.select(messages).added}
        messages.append(assistant("Go on."))
    assert len(delivered) <= 20


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ONE_OF_EACH)
def test_replaced_indexes_are_freed_without_a_collection(adapter, no_collector, monkeypatch):
    # Caches may keep replaced indexes up to a number of tools, which small ones would not reach.
    monkeypatch.setattr("graphify_core.catalog.index_builder._TOOLS_TO_OUTDATE", 0)
    tools = functions([], {"get_order": "Get an order.", "extra": "Do something more."})
    catalog = ToolCatalog(lambda: tools)
    agent, indexes = adapter(catalog, Script()), []
    for number in range(40):
        tools[-1:] = functions([], {f"extra_{number}": "Do something more."})
        agent.run([user(f"get order {number}")])
        indexes.append(weakref.ref(catalog.graph.pipeline.index))
    assert [each() for each in indexes[:5]] == [None] * 5
