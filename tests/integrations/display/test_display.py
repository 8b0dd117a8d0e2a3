"""The display: as text, in a notebook's cell, and as a page in headless Chromium."""

import io
import json
import os
import re

import pytest

from docs.draw_evidence import CHROMIUM, chromium
from graphify_core.catalog.snapshot import Snapshot
from graphify_core.session.calls import finish
from graphify_core.session.record import trace_metadata
from graphify_core.session.selection import choose
from graphify_integrations import (
    ArgumentError,
    SourceError,
    ToolGraph,
    doctor,
    evaluate,
    explain,
    retrieve_graphify,
    show,
    why_not,
)

CHAIN = "cancel the order that came in this morning"
MARKUP = '</style></title>"><img src=x onerror=alert(1)><script>alert(1)</script>&amp;'
ROW = {"name": "a", "score_breakdown": {"seed": 6, "action_match": -2, "graph": 2}}
OWN_SIGNALS = [
    "seed",
    "대화 신호",
    "my_reranker_" * 5,
    *(f"stage_{number}" for number in range(30)),
]
OWN_ROW = {"name": "a", "score_breakdown": {name: n + 1 for n, name in enumerate(OWN_SIGNALS)}}


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("no chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    opened = browser.new_page()
    problems = []
    for event in ("request", "dialog", "pageerror", "console"):
        opened.on(event, problems.append)
    yield opened
    opened.close()
    assert not problems


@pytest.fixture(scope="module")
def selection(commerce):
    return choose(Snapshot(commerce), CHAIN, 3)


@pytest.fixture(scope="module")
def awkward():
    """One report of each kind, with markup and an unbreakable word wherever text can go."""
    name = f"order{MARKUP}{'x' * 150}"
    stated = {name: {"primary_resource": MARKUP, "module": MARKUP}}
    edge = {"source": "zorblat", "target": name, "evidence": MARKUP}
    tools = [{"name": name}, {"name": "zorblat", "description": MARKUP}, {"name": f"{name}_"}]
    graph = ToolGraph.from_tools(tools, metadata=stated, edges=[edge])
    missed = {"query": "qqq", "relevant": [name], "kind": MARKUP, "id": MARKUP}
    record = {"results": [{"name": MARKUP, "score_breakdown": {MARKUP: 1}}], "selection_id": MARKUP}
    return [
        explain(graph, f"order {MARKUP}"),
        show(why_not(graph, "qqq", name)),
        show(doctor(graph)),
        show(evaluate(graph, [missed])),
        show(record),
    ]


def test_text_bars_share_one_scale_and_put_losses_left_of_zero():
    text = str(show({"results": [ROW, {"name": "b", "score_breakdown": {"seed": 3}}]}))
    bars = re.findall(r"(\w+) +([-+][\d.]+) +▐?(█*)│(█*)", text)
    assert [(name, points, len(lost), len(won)) for name, points, lost, won in bars] == [
        ("seed", "+6.00", 0, 30),
        ("action_match", "-2.00", 10, 0),
        ("graph", "+2.00", 0, 10),
        ("seed", "+3.00", 0, 15),
    ]
    assert len({line.index("│") for line in text.splitlines() if "│" in line}) == 1


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_text_bars_are_ascii_where_the_output_is_not_unicode(monkeypatch, encoding):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    text = str(show({"results": [ROW]}))
    assert text.isascii()
    assert re.search(r"action_match +-2.00 #{10}\|\n", text)


def test_text_names_every_signal_beside_its_own_bar():
    text = str(show({"results": [OWN_ROW]}))
    joined = re.sub(r"\s", "", text)
    for name, points in OWN_ROW["score_breakdown"].items():
        assert re.search(rf"{name.replace(' ', '')}\+{points}\.00│[█▌]", joined)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("breakdown", [{}, {"seed": 0}, {"": 1}, {"seed": -1}, {"seed": 1e-300}])
def test_a_row_with_next_to_no_points_is_drawn(breakdown):
    report = show({"results": [{"name": "lonely", "score_breakdown": breakdown}]})
    assert "lonely" in str(report)
    assert "lonely" in report.to_html()


def test_text_fits_80_columns_and_a_fix_is_never_wrapped(awkward):
    for report in awkward:
        text, _, fix = str(report).partition("overlay file:")
        assert max(map(len, text.splitlines())) <= 80
        assert "\x1b" not in text
        assert not fix or "x" * 150 in fix


def test_a_record_draws_as_its_search_does_without_the_request(commerce, selection):
    searched = str(show(retrieve_graphify(commerce, CHAIN, 3)))
    record = json.loads(json.dumps(selection.record()))
    for stored in (record, [record], {"extra": {"metadata": trace_metadata(record)}}):
        text = str(show(stored))
        rows = re.compile(r"#\d .*\n.*|.*│.*")
        assert rows.findall(text) == rows.findall(searched)
        assert record["selection_id"] in text
        assert "[listOrders] ----> [cancelOrder]" in text
        assert "morning" not in text


def test_a_selection_and_its_call_are_headed_apart(selection):
    records = [selection.record(), finish(selection, "getCart", success=False).record()]
    heads = [line.split()[0] for line in str(show(records)).splitlines() if selection.id in line]
    assert heads == ["Selection", "Call"]


def test_a_call_record_says_how_the_call_went(selection):
    record = finish(selection, "getCart", success=False).record()
    assert "getCart, which failed without being offered; the evidence" in str(show(record))
    assert "disagrees" in str(show(record))
    record["call"] |= {"origin": "offered", "agrees": None}
    assert "getCart, which failed; the evidence gives no verdict" in str(show(record))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "results: Field required"),
        ([3], "Item 1 .* not an object"),
        ({"results": [{"name": "a", "score": 1.0}]}, "score_breakdown"),
        ({"results": [{"name": "a", "score_breakdown": {"seed": "1"}}]}, "seed"),
        ({"results": [{"name": "a", "score_breakdown": {"seed": float("nan")}}]}, "seed"),
        ({"results": [], "target_selector": None}, "target_selector"),
        ({"results": [], "version": 2}, "version 2"),
        ("absent.jsonl", "Cannot read"),
    ],
)
def test_a_damaged_record_names_the_cause(data, message):
    with pytest.raises(SourceError, match=message):
        show(data)


def test_other_things_cannot_be_shown(commerce):
    with pytest.raises(ArgumentError, match="explain"):
        show(commerce)


@pytest.mark.slow
def test_the_page_shows_the_comparison(page, commerce):
    page.set_content(explain(commerce, CHAIN).to_html())
    rows = commerce.retrieve_with_scores(CHAIN)
    assert page.locator(".name").all_inner_texts() == [row.tool.name for row in rows]
    assert page.locator(".selected .name").all_inner_texts() == ["cancelOrder"]
    assert page.locator(".selected mark").all_inner_texts() == list(rows[0].matched_terms)
    assert page.locator(".selected .badge").count() == 3
    assert page.locator(".chain > *").all_inner_texts()[1:] == [
        "listOrders",
        "orderId",
        "cancelOrder",
    ]
    assert "clear_lead" in page.inner_text("body")
    page.click("summary")
    assert f"{rows[0].score:.4f}" in page.locator(".total").inner_text()


@pytest.mark.slow
def test_bars_are_drawn_to_scale(page):
    page.set_content(show({"results": [ROW]}).to_html())
    lost, seed, graph, zero, net = (each.bounding_box() for each in page.locator(".bar *").all())
    unit = seed["width"] / 6
    assert [lost["width"], graph["width"]] == pytest.approx([2 * unit] * 2, abs=1)
    assert [lost["x"] + lost["width"], zero["x"]] == pytest.approx([seed["x"]] * 2, abs=1.5)
    assert net["x"] - seed["x"] == pytest.approx(6 * unit, abs=1)


@pytest.mark.slow
def test_the_page_gives_every_signal_a_label_and_a_colour_of_its_own(page):
    page.set_content(show({"results": [OWN_ROW]}).to_html())
    labels = page.locator(".points .key")
    assert labels.all_inner_texts() == [f"{s} +{n}.00" for n, s in enumerate(OWN_SIGNALS, 1)]
    read = "(all, part) => all.map(e => getComputedStyle(e, part).backgroundColor)"
    colours = page.locator(".part").evaluate_all(read, None)
    assert labels.evaluate_all(read, "::before") == colours
    assert len(set(colours)) == len(OWN_SIGNALS)


@pytest.mark.slow
def test_text_stays_text_and_nothing_overflows_a_phone(page, awkward):
    page.set_viewport_size({"width": 390, "height": 700})
    for report in awkward:
        # A cell has no content policy to fall back on.
        for html in (report._repr_html_(), report.to_html()):
            page.goto("about:blank")
            page.set_content(html)
            assert page.locator("img, script").count() == 0
            assert "<img src=x" in page.inner_text("body")
            assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_the_page_follows_the_colour_scheme(page, commerce):
    page.set_content(explain(commerce, CHAIN).to_html())
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        read = "e => [getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
        paper, ink = (int(c[4:].split(",")[0]) for c in page.locator(".graphify").evaluate(read))
        assert (paper - ink if scheme == "light" else ink - paper) > 150


def test_saving_to_what_is_no_path_is_a_typed_error(commerce):
    for saved in (commerce, explain(commerce, CHAIN)):
        with pytest.raises(ArgumentError, match="not NoneType"):
            saved.save(None)
