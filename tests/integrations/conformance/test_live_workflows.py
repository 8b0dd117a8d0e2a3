"""Every adapter gathers the workflows that the recordings of its conversations give."""

import pytest
from combinations import LOADINGS, every_pair
from wirings import ADAPTERS, LARGER, Script, Session, Use, functions, search, user

from graphify_core.evaluation.runs import read_runs
from graphify_core.workflows.learning import learned, merged
from graphify_integrations import FeedbackStore, ToolCatalog

# LlamaIndex's own warnings, about its use of pydantic.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

LIST, GET, NOTE = Use("list_orders"), Use("get_order"), Use("add_note")
CANCEL, DENIED, MADE_UP = Use("cancel_order"), Use("zip_folder"), Use("made_up")
# Each turn is the user's message and the model's replies.
CONVERSATIONS = [
    [
        ("cancel the order of Montgomeryq", "Which one?"),
        ("the one with the parcel, 1042", LIST, LIST, GET, LIST, GET, DENIED, CANCEL, "Done."),
        ("add a note", MADE_UP, NOTE, "Noted."),
        ("1043", NOTE, "Noted."),
    ],
    [("get the weather", Use("get_weather"), search("pod logs"), Use("get_pod_logs"), "Here.")],
    [("cancel order 7", CANCEL, search("add a note"), NOTE, "Done.")],
    [("cancel order 8", CANCEL, search("add a note"), NOTE, "Done.")],
]


def gathered(adapter, store, **options):
    """Hold the conversations, and return the graph and their messages."""
    catalog = ToolCatalog(functions([], LARGER), store=store, allow=lambda t: "zip" not in t.name)
    runs = []
    for number, turns in enumerate(CONVERSATIONS):
        script = Script(*(reply for _, *replies in turns for reply in replies))
        agent, messages = adapter(catalog, script, **options), []
        for text, *_ in turns:
            messages = agent.run([*messages, user(text)], str(number))
        runs.append(messages)
    assert store.flush()
    return catalog.graph, runs


@pytest.fixture(scope="module")
def recorded():
    with FeedbackStore(":memory:") as store:
        graph, runs = gathered(Session, store)
    return learned(graph, read_runs(runs))


@every_pair(adapter=ADAPTERS, loading=LOADINGS)
def test_live_workflows_are_those_of_the_recordings(recorded, adapter, loading, tmp_path):
    with FeedbackStore(tmp_path / "feedback.db") as store:
        gathered(adapter, store, loading=loading, top_k=3)
        store.promote(*(each.id for each in store.suggestions(kind="workflow")))
        live = merged(each.workflow for each in store.promotions().promotions)
    assert {(each.after, *each.steps): each.count for each in live} == {
        (None, *["list_orders", "get_order"] * 2, "cancel_order"): 1,
        ("cancel_order", "add_note"): 1,
        ("add_note", "add_note"): 1,
        (None, "get_pod_logs"): 1,
        (None, "cancel_order", "add_note"): 2,
    }
    assert live == recorded
    stored = (tmp_path / "feedback.db").read_bytes().lower()
    assert b"montgomeryq" not in stored
