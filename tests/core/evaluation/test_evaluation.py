"""The metrics, the readers of labelled requests, and the regression gate."""

import json
import random

import ir_measures
import pytest

from graphify_core.evaluation import measure, read_requests
from graphify_core.model import limits
from graphify_integrations import ArgumentError, LimitError, SourceError, ToolGraph, evaluate

TOOLS = [
    {"name": "cancel_order", "description": "Cancel an order."},
    {"name": "list_orders", "description": "List the orders."},
    {"name": "send.invoice", "description": "Send an invoice."},
]
REQUESTS = [
    {"query": "cancel order 7", "relevant": ["cancel_order"], "kind": "write"},
    {"query": "list my orders", "relevant": ["list_orders"], "kind": "read"},
    {"query": "send the invoice", "relevant": ["list_orders"], "kind": "read"},
    {"query": "zzz", "relevant": []},
]


@pytest.fixture(scope="module")
def graph():
    return ToolGraph.from_tools(TOOLS)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "requests.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def test_metrics_agree_with_ir_measures():
    names, dice = [f"t{number}" for number in range(25)], random.Random(0)
    ranked = {str(q): dice.sample(names, dice.randint(1, 15)) for q in range(300)}
    relevant = {q: dice.sample(names, dice.choice([1, 1, 2, 3, 12])) for q in ranked}
    ours = {"nDCG@10": "ndcg@10", "P@1": "hit@1", "R@5": "recall@5", "RR@10": "mrr"}
    results = list(
        ir_measures.iter_calc(
            [ir_measures.parse_measure(name) for name in (*ours, "R@10")],
            {q: dict.fromkeys(tools, 1) for q, tools in relevant.items()},
            {q: {t: 99.0 - place for place, t in enumerate(ranked[q])} for q in ranked},
        )
    )
    assert len(results) == 5 * len(ranked)
    for result in results:
        found = measure(ranked[result.query_id], relevant[result.query_id])
        if key := ours.get(str(result.measure)):
            assert found[key] == pytest.approx(result.value)
        else:
            assert found["complete@10"] == (result.value == 1)


def test_means_leave_out_requests_with_no_tool_and_split_by_kind(graph):
    steps = []
    run = evaluate(graph, REQUESTS, progress=lambda *step: steps.append(step))
    assert run.metrics["hit@1"] == pytest.approx(2 / 3)
    assert {kind: means["hit@1"] for kind, means in run.by_kind.items()} == {
        "read": 0.5,
        "write": 1,
    }
    report = json.loads(json.dumps(run.to_dict()))
    assert (report["measured"], report["left_out"]) == (3, 1)
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]
    assert evaluate(graph, REQUESTS, limit=2).metrics["hit@1"] == 1


def test_context_reaches_the_ranker(graph):
    request = {"query": "yes, go ahead", "target": "send.invoice"}
    assert evaluate(graph, [request]).metrics["hit@1"] == 0
    assert evaluate(graph, [{**request, "context": "send the invoice"}]).metrics["hit@1"] == 1


def test_a_label_may_be_the_name_that_a_provider_sees(graph):
    label = graph.tools["send.invoice"].safe_name
    assert evaluate(graph, [{"query": "send an invoice", "relevant": label}]).metrics["mrr"] == 1


CSV = 'query,relevant,kind\n"cancel it, now","a,b",chain\n주문,c,\n'
LINES = (
    '{"query": "cancel it, now", "relevant": ["a", "b"], "kind": "chain"}\n'
    '{"query": "주문", "relevant": ["c"]}\n'
)
FORMS = {
    "csv": CSV,
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "semicolons": "query;relevant;kind\ncancel it, now;a, b;chain\n주문;c;\n",
    "tabs": "query\trelevant\tkind\ncancel it, now\ta|b\tchain\n주문\tc\n",
    "title and empty rows": "Our requests,,\n,,\n" + CSV + ",,\n\n",
    "letter case": CSV.replace("query,relevant", "Query, RELEVANT ").replace("chain", "Chain"),
    "own columns": 'notes,kind,relevant,query\nx,chain,"a\nb","cancel it, now"\n,,c,주문\n',
    "json in a cell": CSV.replace('"a,b"', '"[""a"", ""b""]"'),
    "json lines": LINES,
    "json lines from windows": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_reads_alike(saved, form):
    assert [(r.query, r.relevant, r.kind) for r in read_requests(saved(FORMS[form]))] == [
        ("cancel it, now", ("a", "b"), "chain"),
        ("주문", ("c",), ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CSV.encode("utf-16"), "not UTF-8"),
        ("question,tool\na,b\n", "columns query and relevant"),
        ("query,relevant\n", "nothing to measure"),
        ("query,relevant,Query\na,b,c\n", "line 1: two columns are called query"),
        ("query,relevant\ncancel it, now,cancel_order\n", "line 2: it has more cells"),
        ('query,relevant\n"open,cancel_order\n', "line 2: unexpected end"),
        ("query,relevant\n,cancel_order\n", "line 2: query"),
        (LINES + '{"query": "x",}\n', "line 3: not valid JSON"),
        (LINES + "7\n", "line 3: expected an object"),
        ('{"query": "x"}', "line 1: relevant"),
        ('[{"query": "x", "relevant": []}, 7]', "record 2: expected an object"),
        (
            'Title\nquery,relevant\n"two\nlines",list_orders\n\nstop it,cancel_ordr\n',
            "line 6: 'cancel_ordr' is not a tool of this catalog. Did you mean 'cancel_order'",
        ),
        ('\n{"query": "x", "target": "list_orders", "history": ["gone"]}', "line 2: 'gone'"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(graph, saved, content, message):
    with pytest.raises(SourceError, match=rf"requests\.txt.*{message}"):
        evaluate(graph, saved(content))


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOURCE_BYTES", 10)
    with pytest.raises(LimitError):
        read_requests(saved(CSV))


@pytest.mark.parametrize(
    "wrong", [{"graph": None}, {"requests": REQUESTS[0]}, {"limit": 0}, {"baseline": 3}]
)
def test_wrong_arguments(graph, wrong):
    with pytest.raises(ArgumentError):
        evaluate(**{"graph": graph, "requests": REQUESTS, **wrong})


@pytest.fixture
def baseline(graph, tmp_path):
    evaluate(graph, REQUESTS).save_baseline(tmp_path / "baseline.json")
    return tmp_path / "baseline.json"


def test_reordered_or_relabelled_requests_are_no_regression(graph, baseline):
    relabelled = [{**REQUESTS[0], "relevant": ["list_orders"]}, *REQUESTS[1:]]
    run = evaluate(graph, relabelled[::-1], baseline=baseline)
    assert (run.compared, run.regressions) == (3, ())


def test_a_regression_names_the_tool_its_rival_and_the_signal(baseline):
    retired = [{**TOOLS[0], "deprecated": True}, *TOOLS[1:], {**TOOLS[0], "name": "cancelOrder"}]
    (fall,) = evaluate(ToolGraph.from_tools(retired), REQUESTS, baseline=baseline).regressions
    assert (fall.request.query, fall.tool) == ("cancel order 7", "cancel_order")
    assert (fall.rank_before, fall.rank_after, fall.overtaken_by) == (1, 2, "cancelOrder")
    assert fall.signal == "deprecation"
    assert fall.change < 0
    assert fall.metrics["hit@1"] == (1, 0)


def test_a_loss_that_the_rival_shares_is_not_blamed(tmp_path):
    evaluate(ToolGraph.from_tools([{"name": "cancel_order"}]), REQUESTS[:1]).save_baseline(
        tmp_path / "b"
    )
    tools = [{"name": "cancel_order", "deprecated": True}, {"name": "cancelOrder"}]
    after = ToolGraph.from_tools(tools, weights={"seed": 0.1})
    (fall,) = evaluate(after, REQUESTS[:1], baseline=tmp_path / "b").regressions
    assert fall.signal == "deprecation"


def test_a_tool_that_left_the_ranking_has_no_rank(tmp_path):
    requests = [{"query": "dunning", "relevant": ["send.invoice"]}]
    before = ToolGraph.from_tools([{"name": "send.invoice", "description": "Dunning."}])
    evaluate(before, requests).save_baseline(tmp_path / "b")
    after = ToolGraph.from_tools([{"name": "send.invoice"}])
    (fall,) = evaluate(after, requests, baseline=tmp_path / "b").regressions
    assert (fall.rank_after, fall.signal) == (None, "seed")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]}\n", "", "not a baseline"),
        ('"format_version": 1', '"format_version": 2', "version 2"),
        ('"results"', '"rows"', "damaged baseline"),
        ('"query": "', '"query": "other ', "holds none of these requests"),
    ],
)
def test_an_unusable_baseline_never_passes(graph, baseline, old, new, message):
    baseline.write_text(baseline.read_text().replace(old, new))
    with pytest.raises(SourceError, match=message):
        evaluate(graph, REQUESTS, baseline=baseline)
