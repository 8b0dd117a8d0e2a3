"""What the learning tests share, and what their child processes run."""

import time

from graphify_core.feedback.schema import SETTINGS, SUGGESTIONS
from graphify_integrations import FeedbackStore, ToolGraph

DELIVERY = "getMemberDeliveryDetail"
MISS = "wismo for 1042"


def teach(store, graph, query=MISS, tool=DELIVERY, times=3, **facts):
    """Record a call some times, and return the id of the tool's leading suggestion."""
    for _ in range(times):
        store.record(graph, query, tool, **facts)
    wanted = (tool, facts.get("previous"))
    return next(each.id for each in store.suggestions() if (each.tool, each.previous) == wanted)


def names(graph, query, **options):
    return [row.tool.name for row in graph.retrieve_with_scores(query, **options)]


def lifted(graph, query, **options):
    rows = graph.retrieve_with_scores(query, 50, **options)
    return [row.tool.name for row in rows if row.score_breakdown["learning"]]


def small_graph():
    return ToolGraph.from_tools([{"name": "track_parcel"}, {"name": "list_orders"}])


def record_together(url, barrier, times):
    graph = small_graph()
    barrier.wait()
    store = FeedbackStore(url)
    for _ in range(times):
        store.record(graph, MISS, "track_parcel")


def hang_inside_a_write(url, pipe):
    store = FeedbackStore(url)
    store.record(small_graph(), MISS, "track_parcel")
    with store._database.transaction(write=True) as connection:
        connection.execute(SUGGESTIONS.update().values(successes=99))
        # More than SQLite's cache holds, so that the file itself is left half written.
        connection.execute(SETTINGS.insert().values(name="filler", value="x" * 5_000_000))
        pipe.send("writing")
        time.sleep(120)
