"""`tools=` as a function of the run's context: tenants share an index, and nothing else."""

import asyncio
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
import scripted_langchain as chain
import scripted_llama_index as llama
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from shop import SHOP

from graphify_core.catalog import index_builder, shared_index
from graphify_integrations import ArgumentError, ToolGraph
from graphify_integrations.langchain import (
    GraphifyRetriever,
    ToolSearchRetriever,
    ToolSelectorMiddleware,
    ToolSelectorRunnable,
)
from graphify_integrations.llama_index import GraphifyObjectRetriever

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# Both have a tool named get_order, with their own words and code.
TENANTS = {
    "acme": {"get_order": "Get an order of anvils.", "cancel_order": "Cancel an order."},
    "zeta": {"get_order": "Get an order of zithers.", "refund_order": "Refund an order."},
}


def tools_of(framework, tenant):
    return [
        framework.make_tool(name, text, lambda name=name: f"ran {tenant} {name}")
        for name, text in TENANTS[tenant].items()
    ]


class LangChainAgent:
    """`ask` has the model make some calls. It returns their results, and all that it was told."""

    def __init__(self, is_async, **options):
        async def later(context):
            return self.tools(context)

        self.model, self.is_async = chain.Model(), is_async
        self.build(later if is_async else self.tools, options)

    def ask(self, tenant, *wanted):
        replies, told = [chain.calls(name, **arguments) for name, arguments in wanted], []

        def reply(messages, names):
            told.append((self.model.schemas[-1], [each.text for each in messages]))
            return replies.pop(0) if replies else chain.AIMessage("ok")

        self.model.replies = reply
        given = chain.said("get, cancel or refund an order")
        run = self.agent.ainvoke if self.is_async else self.agent.invoke
        result = run(given, {"configurable": {"tenant": tenant}}, context=tenant)
        messages = (asyncio.run(result) if self.is_async else result)["messages"]
        return [each.text for each in messages if each.type == "tool"], str(told)


class Middleware(LangChainAgent):
    def tools(self, tenant):
        return tools_of(chain, tenant)

    def build(self, tools, options):
        self.adapter = ToolSelectorMiddleware(tools, **options)
        self.agent = create_agent(self.model, middleware=[self.adapter])


class HandBuiltGraph(LangChainAgent):
    def tools(self, config):
        return tools_of(chain, config["configurable"]["tenant"])

    def build(self, tools, options):
        self.adapter = ToolSelectorRunnable(self.model, tools, **options)
        node = (lambda state: state["messages"]) | self.adapter | (lambda m: {"messages": [m]})
        graph = StateGraph(MessagesState).add_node("model", node)
        graph.add_node("tools", self.adapter.tool_node())
        graph.add_edge(START, "model").add_edge("tools", "model")
        self.agent = graph.add_conditional_edges("model", tools_condition).compile()


class LlamaIndexAgent:
    def __init__(self, is_async, **options):
        async def later(ctx):
            return tools_of(llama, await ctx.store.get("tenant"))

        tools = later if is_async else lambda ctx: tools_of(llama, self.tenant)
        self.adapter = GraphifyObjectRetriever(tools, **options)

    def ask(self, tenant, *wanted):
        replies, told = [llama.calls(name, **arguments) for name, arguments in wanted], []

        def reply(messages, tools):
            told.append(([tool.metadata.description for tool in tools], list(map(str, messages))))
            return replies.pop(0) if replies else llama.ChatMessage(role="assistant", content="ok")

        async def run():
            agent = FunctionAgent(llm=llama.Scripted(reply=reply), tool_retriever=self.adapter)
            context = Context(agent)
            await context.store.set("tenant", tenant)
            return await agent.run("get, cancel or refund an order", ctx=context)

        self.tenant = tenant
        return llama.outputs(asyncio.run(run())), str(told)


@pytest.mark.parametrize(("is_async", "loading"), [(False, "bind"), (True, "dispatch")])
@pytest.mark.parametrize("kind", [Middleware, HandBuiltGraph, LlamaIndexAgent])
def test_tenants_never_see_or_run_each_others_tools(kind, is_async, loading):
    agent = kind(is_async, loading=loading, search_tools=True)
    search = ("search_tools", {"query": "cancel or refund an order of anvils or zithers"})
    for tenant, other in [("acme", "zeta"), ("zeta", "acme"), ("acme", "zeta")]:
        theirs = list(TENANTS[other])[1]
        wanted = [search, ("get_order", {}), (theirs, {})]
        if loading == "dispatch":
            wanted.append(("call_tool", {"name": theirs, "arguments": "{}"}))
        (found, *results), told = agent.ask(tenant, *wanted)
        assert [each for each in results if each.startswith("ran")] == [f"ran {tenant} get_order"]
        assert all(text in told for text in TENANTS[tenant].values())
        assert not any(text in told for text in TENANTS[other].values())
        assert theirs not in found
    assert set(agent.adapter.graph.tools) == {"get_order", "cancel_order", "refund_order"}


def retriever_of(lists, **options):
    return GraphifyRetriever.from_tools(lambda config: lists(config["metadata"]["who"]), **options)


def found(retriever, tenant, request):
    return retriever.tools_for(retriever.invoke(request, {"metadata": {"who": tenant}}))


def test_many_subsets_are_indexed_only_for_tools_that_are_new():
    subsets, builds = list(combinations(chain.shop_tools(), 3)), []
    retriever = retriever_of(subsets.__getitem__, progress=builds.append)
    for tenant, tools in enumerate(subsets):
        offered = found(retriever, tenant, " ".join(SHOP.values()))
        assert set(map(id, offered)) == set(map(id, tools))
    assert len(subsets) == 120
    assert 0 < len(builds) <= len(SHOP)


def test_new_tenants_share_one_rebuild_of_the_whole_index(monkeypatch):
    sizes, rebuilt = [], shared_index.rebuilt

    def counting(pipeline, collection):
        sizes.append(len(collection.tools))
        return rebuilt(pipeline, collection)

    monkeypatch.setattr(shared_index, "rebuilt", counting)
    lists = [[chain.make_tool("get_order", f"Get an order of shop {n}.")] for n in range(40)]
    retriever = retriever_of(lists.__getitem__)
    with ThreadPoolExecutor(4) as threads:
        offered = threads.map(lambda n: found(retriever, n % 40, "get order"), range(80))
        assert list(offered) == lists * 2
    assert sum(sizes) <= 4 * len(lists)  # a rebuild for each would index 820


def test_a_function_without_a_context_stops_rebuilding_past_the_graphs_that_are_kept():
    subsets, builds, current = list(combinations(chain.shop_tools(), 2)), [], []
    retriever = GraphifyRetriever.from_tools(lambda: current, progress=builds.append)
    for _ in range(3):
        builds.clear()
        for current[:] in subsets:
            offered = retriever.tools_for(retriever.invoke(" ".join(SHOP.values())))
            assert set(map(id, offered)) == set(map(id, current))
    assert not builds


def test_an_edge_never_brings_in_another_tenants_tool():
    lists = {"acme": chain.shop_tools()[:3], "zeta": chain.shop_tools()[:1]}
    retriever = retriever_of(lists.get, edges=[("cancel_order", "list_orders")])
    assert lists["acme"][2] in found(retriever, "acme", "cancel order")
    assert found(retriever, "zeta", "cancel order, list_orders") == lists["zeta"]
    [document] = retriever.invoke("cancel order", {"metadata": {"who": "zeta"}})
    assert "list_orders" not in str(document)


def test_the_index_forgets_idle_tools_and_keeps_no_tenants_objects(monkeypatch):
    monkeypatch.setattr(index_builder, "_MOST_SHARED", 8)
    retriever = retriever_of(lambda tenant: [chain.make_tool(f"get_order_{tenant}", "Get order.")])
    first = weakref.ref(found(retriever, 0, "get order")[0])
    for tenant in range(1, 30):
        assert found(retriever, tenant, "get order")[0].name == f"get_order_{tenant}"
        assert len(retriever.graph.tools) <= 8
    gc.collect()
    assert first() is None
    assert found(retriever, 0, "get order")[0].name == "get_order_0"


def test_an_agents_own_tool_is_refused_unless_it_is_for_every_tenant():
    lists = {tenant: tools_of(chain, tenant)[1:] for tenant in TENANTS}
    model, [zetas] = chain.Model(), lists["zeta"]
    with pytest.raises(ArgumentError, match=r"'refund_order'.*always_include"):
        create_agent(model, [zetas], middleware=[ToolSelectorMiddleware(lambda who: lists[who])])

    selector = ToolSelectorMiddleware(lambda who: lists[who], always_include=[zetas])
    agent = create_agent(model, [zetas], middleware=[selector])
    agent.invoke(chain.said("refund or cancel an order"), context="acme")
    assert set(model.bound[0]) == {"search_tools", "cancel_order", "refund_order"}


def test_an_async_function_in_a_sync_run_is_a_clear_error():
    async def tools():
        return chain.shop_tools()

    agent = create_agent(chain.Model(), middleware=[ToolSelectorMiddleware(tools)])
    with pytest.raises(ArgumentError, match="only be called in an async run"):
        agent.invoke(chain.said("get order 7"))


def searched(tools, **options):
    retriever = ToolSearchRetriever(**options)
    retriever.retrieve("order", tools)
    return retriever


@pytest.mark.parametrize(
    "make",
    [
        ToolSelectorMiddleware,
        GraphifyRetriever.from_tools,
        searched,
        lambda tools, **options: ToolSelectorRunnable(chain.Model(), tools, **options),
        lambda _, **options: GraphifyObjectRetriever(llama.make_tools(), **options),
    ],
)
def test_every_adapter_gives_the_graph_that_it_searches(make, tmp_path):
    adapter = make(chain.shop_tools(), metadata={"track_parcel": {"aliases": ["wismo"]}})
    adapter.graph.save(tmp_path / "used.json")
    graph = ToolGraph.load(tmp_path / "used.json")
    assert set(graph.tools) == set(SHOP)
    assert graph.search("wismo").hits[0].tool.name == "track_parcel"
    assert make(chain.shop_tools(), graph=graph).graph is graph
