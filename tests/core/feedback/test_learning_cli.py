"""`graphify-tools learn`, and `--store` on the other commands."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from teaching import DELIVERY, MISS, teach

from graphify_integrations import FeedbackStore
from graphify_integrations.cli import main

REPLAY = "-s commerce.yaml -q requests.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, commerce_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(commerce_path, "commerce.yaml")
    rows = f"query,relevant\n{MISS},{DELIVERY}\nshow zorblat order 7,getOrder\n"
    Path("requests.csv").write_text(rows)
    return lambda line: (main(shlex.split(line)), "".join(capsys.readouterr()))


def test_from_a_listing_to_a_collection_and_back(run, commerce):
    id_ = teach(FeedbackStore(), commerce)
    assert f"Prefer {DELIVERY} for: 1 hashed word" in run("learn list --status Promotable")[1]
    assert "1 of 2 requests rank better" in run(f"learn show {id_} {REPLAY}")[1]
    assert run(f"eval {REPLAY} --store feedback.db --min hit@1=1")[0] == 1
    assert run(f"learn promote {id_} {REPLAY}")[0] == 0
    assert run(f"eval {REPLAY} --store feedback.db --min hit@1=1")[0] == 0
    assert run("build -s commerce.yaml --store feedback.db -o feedback.db")[0] == 2
    assert run("build -s commerce.yaml --store feedback.db -o collection.json")[0] == 0
    assert id_ in run(f"search '{MISS}' -s collection.json --json")[1]
    Path("other.json").write_text('[{"name": "list_orders"}]')
    status, text = run("doctor -s other.json --store feedback.db --json")
    assert (status, id_ in text) == (1, True)
    assert run(f"learn revoke {id_}") == (0, "Revoked 1 suggestion.\n")
    assert id_ not in run(f"search '{MISS}' -s collection.json --store feedback.db --json")[1]
    assert json.loads(run("learn prune --older-than 0 --json")[1]) == {"deleted": 3}


def test_the_list_shows_corrections(run, commerce):
    teach(store := FeedbackStore(), commerce, times=2, correction=True)
    teach(store, commerce, times=1)
    header, row = (line.split()[2:5] for line in run("learn list")[1].splitlines())
    assert (header, row) == (["Succeeded", "Corrections", "Failed"], ["3", "2", "0"])


def test_a_refused_promotion_exits_1(run, commerce, monkeypatch):
    id_ = teach(store := FeedbackStore("other.db"), commerce, "zorblat order", "listOrders")
    monkeypatch.setenv("GRAPHIFY_STORE", "other.db")
    status, text = run(f"learn promote {id_} {REPLAY}")
    assert (status, "show zorblat order 7" in text) == (1, True)
    status, text = run(f"learn promote {id_} {REPLAY} --json")
    assert (status, json.JSONDecoder().raw_decode(text)[0]["passed"]) == (1, False)
    assert store.suggestion(id_).status == "promotable"
    assert json.loads(run(f"learn reject {id_} --json")[1])["suggestions"][0]["id"] == id_
    assert store.suggestion(id_).status == "rejected"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn list --store typo.db", "no feedback store"),
        ("learn list --store commerce.yaml", "not a database"),
        ("learn show p-0", "has no suggestion"),
        ("learn promote p-0 -q requests.csv", "needs both"),
        ("learn promote p-0 --tolerate 1", "is for a replay"),
        ("learn prune", "--older-than"),
    ],
)
def test_bad_input_exits_2(run, line, cause):
    FeedbackStore()
    status, text = run(line)
    assert (status, cause in text) == (2, True)
    assert not Path("typo.db").exists()
