"""LangSmith's examples as our input, and our evaluator in its real `evaluate`."""

import csv
import json
from uuid import uuid4

import pytest
from langchain_core.documents import Document
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langsmith import evaluate as run_experiment
from langsmith.schemas import Example

from graphify_integrations import (
    ArgumentError,
    SourceError,
    ToolGraph,
    ToolSession,
    evaluate,
    evaluate_runs,
    offered_tools_evaluator,
    retrieve_graphify,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*parameter is in beta")

GRAPH = ToolGraph.from_tools([{"name": n} for n in ("cancel.order", "list_orders", "play_song")])
SAFE = GRAPH.tools["cancel.order"].safe_name
ASKED = HumanMessage("cancel order 7")


def calling(*names):
    return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": name} for name in names])


def example(inputs, outputs, **more):
    return Example(id=uuid4(), inputs=inputs, outputs=outputs, **more)


OPENAI_REPLY = {"role": "assistant", "tool_calls": [{"function": {"name": SAFE}}]}
SHAPES = {
    "names": ({"Question": ASKED.text}, {"expected_tools": [SAFE], "answer": "Done."}),
    "one name": ({"input": ASKED.text}, {"tool": "cancel.order"}),
    "calls": ({"messages": [("user", ASKED.text)]}, {"tool_calls": calling(SAFE).tool_calls}),
    "an agent's trace": (
        {"messages": [{"role": "user", "content": ASKED.text}]},
        {"messages": [each.model_dump() for each in (ASKED, calling(SAFE, "search_tools"))]},
    ),
    "a model's trace": (
        {"messages": [[dumpd(ASKED)]]},
        {"generations": [[{"type": "ChatGeneration", "message": dumpd(calling(SAFE))}]]},
    ),
    "an OpenAI trace": (
        {"messages": [{"role": "user", "content": ASKED.text}], "model": "any"},
        {"choices": [{"index": 0, "message": OPENAI_REPLY}]},
    ),
    "a chat dataset": (
        {"input": [{"type": "human", "data": ASKED.model_dump()}]},
        {"output": {"type": "ai", "data": calling(SAFE).model_dump()}},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_usual_shapes_as_objects_and_as_exports(shape, tmp_path):
    given = example(*SHAPES[shape], metadata={"kind": "Write"})
    (tmp_path / "a.jsonl").write_text(given.model_dump_json())
    (tmp_path / "a.json").write_text(f"[\n{given.model_dump_json(indent=2)}\n]")
    cells = {"id": given.id, "metadata": json.dumps(given.metadata)}
    for prefix, part in (("input", given.inputs), ("output", given.outputs)):
        cells |= {f"{prefix}_{k}": v if v == str(v) else json.dumps(v) for k, v in part.items()}
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([cells, cells.values()])
    for source in ([given], *tmp_path.iterdir()):
        [outcome] = evaluate(GRAPH, source).outcomes
        request = outcome.request
        assert (request.query, request.relevant) == (ASKED.text, ("cancel.order",))
        assert (request.id, request.kind, request.context) == (str(given.id), "write", ())
        [step] = evaluate_runs(GRAPH, source).runs[str(given.id)]
        assert (step.message, step.called) == (2, ("cancel.order",))
        assert "cancel.order" in step.offered


def test_earlier_messages_are_context_and_history_and_not_the_reference():
    earlier = [HumanMessage("list my orders"), calling("list_orders", "transfer_to_sales")]
    given = [*earlier, ToolMessage("[7]", tool_call_id="list_orders"), ASKED]
    whole = {"messages": [*given, calling(SAFE)]}
    for inputs in (given, [ASKED]):  # with a checkpointer, only the new message is an input
        examples = [{"inputs": {"messages": inputs}, "outputs": whole}]
        request = evaluate(GRAPH, examples).outcomes[0].request
        assert (request.context, request.history) == (("list my orders",), ("list_orders",))
        assert request.relevant == ("cancel.order",)
        assert [step.message for step in evaluate_runs(GRAPH, examples).runs["1"]] == [2, 5]


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        ({"ask": "x"}, {"tools": [SAFE]}, r"no request \(found 'ask'\).*query, question"),
        ({"query": "x"}, {"output": "Done."}, r"no tools \(found 'output'\).*expected_tools"),
        ({"query": "x"}, None, r"no tools \(found no keys\)"),
        ({"query": "x"}, {"tools": [7]}, "Expected a tool or its name, not this int"),
    ],
)
def test_an_example_with_other_keys_is_told_which_are_expected(inputs, outputs, cause):
    with pytest.raises(SourceError, match=f"request 1: .*{cause}"):
        evaluate(GRAPH, [example(inputs, outputs)])


def names(query):
    return [hit.tool.name for hit in GRAPH.search(query).hits]


TARGETS = {
    "names": names,
    "a dict": lambda query: {"tools": names(query), "answer": "Done."},
    "documents": lambda query: [Document("", metadata={"name": name}) for name in names(query)],
    "a result": GRAPH.search,
    "rows": GRAPH.retrieve_with_scores,
    "a response": lambda query: retrieve_graphify(GRAPH, query),
    "a selection": lambda query: ToolSession(GRAPH, top_k=5).select([query]),
}


def scores_of(target, examples, client):
    results = run_experiment(
        lambda inputs: target(inputs["query"]),
        data=examples,
        evaluators=[offered_tools_evaluator],
        client=client,
        upload_results=False,
    )
    return [{r.key: r.score for r in row["evaluation_results"]["results"]} for row in results]


@pytest.mark.parametrize("target", TARGETS)
def test_an_experiment_scores_as_evaluate_does(langsmith, target):
    references = (["cancel.order"], ["list_orders", "play_song"], [])
    examples = [example({"query": ASKED.text}, {"tools": each}) for each in references]
    first, second, _ = (each.metrics for each in evaluate(GRAPH, examples).outcomes)
    expected = [{**first, "recall": 1}, {**second, "recall": 0.5}, {}]
    assert (first["mrr"], second["mrr"]) == (1, 0.5)
    assert scores_of(TARGETS[target], examples, langsmith.client) == expected


def test_a_target_that_fails_scores_zero(langsmith):
    examples = [example({"query": "x"}, {"tools": [SAFE]})]
    [scores] = scores_of(lambda _: 1 / 0, examples, langsmith.client)
    assert set(scores.values()) == {0}


def test_the_evaluator_knows_safe_names_and_looks_past_the_top_ten():
    def scores(offered, *wanted):
        results = offered_tools_evaluator({"output": offered}, {"tools": wanted})["results"]
        return {each["key"]: each["score"] for each in results}

    assert scores(GRAPH.search(ASKED.text), SAFE)["hit@1"] == 1
    found = scores(list("abcdefghijk"), "k")
    assert (found["complete@10"], found["recall"]) == (0, 1)
    with pytest.raises(ArgumentError, match=r"name no tools \(found 'answer'\)"):
        offered_tools_evaluator({"answer": "Done."}, {"tools": [SAFE]})
