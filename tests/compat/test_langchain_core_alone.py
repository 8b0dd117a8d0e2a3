"""The retriever and its subclasses. These tests need no package of LangChain's but its core.

They are outside `tests/integrations`, whose `langchain` folder an old core takes for the package.
"""

import subprocess
import sys

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from graphify_integrations import ArgumentError
from graphify_integrations.langchain import GraphifyRetriever, ToolSelectorCallback

TOOLS = [
    StructuredTool.from_function(lambda: "ran", name=name, description=name.replace("_", " "))
    for name in ("cancel_order", "get_order", "list_orders")
]


@pytest.fixture(params=["invoke", "ainvoke"])
def ask(request):
    """Return a function that gives the names of the documents that a runnable returns."""

    async def ask(runnable, *arguments, **options):
        found = getattr(runnable, request.param)(*arguments, **options)
        documents = await found if request.param == "ainvoke" else found
        return [each.metadata["name"] for each in documents]

    return ask


class Filtering(GraphifyRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        found = super()._get_relevant_documents(query, run_manager=run_manager)
        return [each for each in found if each.id != "cancel_order"]


class Rewriting(GraphifyRetriever):
    def _get_relevant_documents(self, query, *, run_manager, verb="list", **options):
        rewriter = RunnableLambda(lambda text: f"{verb} {text}", name="rewrite")
        query = rewriter.invoke(query, {"callbacks": run_manager.get_child()})
        return super()._get_relevant_documents(query, **options)


class Cached(GraphifyRetriever):
    def _get_relevant_documents(self, query):
        return [Document("", metadata={"name": "get_order"})]


def test_a_tool_is_retrieved_run_and_recorded():
    records, retriever = [], GraphifyRetriever.from_tools(TOOLS, k=1)
    config = {"callbacks": [ToolSelectorCallback(records.append)]}
    [tool] = retriever.tools_for(retriever.invoke("cancel order 7", config))
    assert tool.invoke({}, config) == "ran"
    assert records[1]["call"]["tool"] == "cancel_order"


async def test_an_override_decides_what_is_returned_and_recorded(ask):
    records = []
    retriever = Filtering.from_tools(TOOLS, callbacks=[ToolSelectorCallback(records.append)])
    assert sorted(await ask(retriever, "orders")) == ["get_order", "list_orders"]
    assert [record["tools_bound"] for record in records] == [2]
    assert await ask(Cached.from_tools(TOOLS), "cancel it") == ["get_order"]


async def test_a_call_s_options_hold_though_an_override_drops_them(ask):
    retriever = Filtering.from_tools(TOOLS)
    assert await ask(retriever, "orders", allow=iter(["get_order"])) == ["get_order"]
    assert await ask(retriever, "list orders", k=1) == ["list_orders"]
    with pytest.raises(ArgumentError, match="'allow'"):
        await ask(retriever, "orders", alow=[])


async def test_an_override_has_options_and_runs_of_its_own(ask):
    retriever, runs = Rewriting.from_tools(TOOLS, k=1), RunCollectorCallbackHandler()
    assert await ask(retriever, "order", verb="cancel") == ["cancel_order"]
    chain = RunnableLambda(str) | retriever
    assert await ask(chain, "orders", {"callbacks": [runs]}) == ["list_orders"]
    [root] = runs.traced_runs
    assert [run.name for run in root.child_runs] == ["str", "rewrite", "Rewriting"]


async def test_an_async_override():
    class Reversing(GraphifyRetriever):
        async def _aget_relevant_documents(self, query, *, run_manager):
            await run_manager.on_text("reversing")
            return (await super()._aget_relevant_documents(query, run_manager=run_manager))[::-1]

    retriever = Reversing.from_tools(TOOLS)
    assert await retriever.ainvoke("orders", k=2) == retriever.invoke("orders", k=2)[::-1]


WITHOUT_THE_MIDDLEWARE = """
import sys, types
sys.modules["langchain"] = sys.modules["langgraph"] = None
from graphify_integrations import MissingExtraError, langchain as adapter

def report():
    try:
        adapter.ToolSelectorMiddleware
    except MissingExtraError as error:
        print(error)

print(adapter.GraphifyRetriever.from_tools([{"name": "add_note"}]).invoke("note")[0].id)
del sys.modules["langchain"]
sys.meta_path.insert(0, types.SimpleNamespace(find_spec=lambda name, *_: refuse(name)))
def refuse(name):
    if name == "langchain":
        raise ModuleNotFoundError(name=name)
report()
for name in ("langchain", "langchain.agents", "langchain.agents.middleware"):
    sys.modules[name] = types.ModuleType(name)  # an old release, which lacks what is imported
    report()
"""


@pytest.mark.slow
def test_a_missing_or_old_langchain_is_named():
    command = [sys.executable, "-c", WITHOUT_THE_MIDDLEWARE]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    found, missing, *old = done.stdout.splitlines()
    assert found == "add_note"
    assert missing.startswith("langchain is not installed.")
    assert len(old) == 3
    assert all("langchain is too old" in line and "[langchain]" in line for line in old)
