"""How the files of release 0.1.0 (commit c2ddb2f) were written.

They are evidence of what that release stored, so never write them again. For a later format, run
this with that release installed and give it a new folder: `python write_files.py FOLDER`.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool

from graphify_integrations import FeedbackStore, ToolGraph, evaluate
from graphify_integrations.langchain import ToolSelectorCallback, ToolSelectorMiddleware

HERE = Path(__file__).parent


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def build():
    return ToolGraph.from_url(
        [HERE / "sources" / "shop.yaml", HERE / "sources" / "desk.json"],
        overlay=HERE / "files" / "overlay.yaml",
        edges=[("getOrder", "get_voucher")],
        vocabulary={"gripe": "ticket"},
        weights={"seed": 1.25},
    )


def teach(store, graph):
    for request in ("wismo for 1042", "wismo on order 77", "배달조회쫌 wismo"):
        store.record(graph, request, "getDelivery", previous="open_session")
    for request in ("zorblat order 7", "zorblat order 8"):
        store.record(graph, request, "cancelOrder")
    for request in ("snorkeling parties", "any snorkeling parties?"):
        store.record(graph, request, "search_tickets", correction=True)
    store.promote(*(each.id for each in store.suggestions("promotable")))
    for request in ("flimflam", "flimflam please"):
        store.record(graph, request, "get_voucher")
    store.record(graph, "quibble", "getStock")
    store.record(graph, "blorp", "listOrders", success=False)
    store.reject(*(each.id for each in store.suggestions() if each.failures))


def trace(graph):
    records = []
    tools = [
        StructuredTool(name=name, args_schema={"type": "object"}, func=lambda: "done")
        for name in ("listOrders", "getOrder", "cancelOrder", "getDelivery", "open_session")
    ]
    for request, called in (("cancel the order", "getOrder"), ("wismo 5513", "getDelivery")):
        call = AIMessage("", tool_calls=[{"name": called, "args": {}, "id": "1"}])
        model = ScriptedModel(responses=[call, AIMessage("done")])
        agent = create_agent(model, tools, middleware=[ToolSelectorMiddleware(tools, graph=graph)])
        config = {"callbacks": [ToolSelectorCallback(records.append)]}
        agent.invoke({"messages": [("user", request)]}, config)
    return records


def write_json_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def main(folder):
    graph = build()
    with TemporaryDirectory() as scratch, FeedbackStore(f"{scratch}/feedback.db") as store:
        teach(store, graph)
        graph = graph.with_learning(store)
        suggestions = [each.to_dict() for each in store.suggestions()]
        with closing(sqlite3.connect(f"{scratch}/feedback.db")) as connection:
            (folder / "store.sql").write_text("\n".join(connection.iterdump()) + "\n")
    graph.save(folder / "collection.json")
    evaluate(graph, HERE / "files" / "requests.jsonl").save_baseline(folder / "baseline.json")
    write_json_lines(folder / "suggestions.jsonl", suggestions)
    write_json_lines(folder / "traces.jsonl", trace(graph))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
