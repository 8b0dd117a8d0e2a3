"""The benchmark measures only requests that were not learned from."""

import json

import pytest

from benchmarks.learning import cost, folds
from benchmarks.suites import find_suites

pytestmark = pytest.mark.slow


def test_a_shared_word_gains_and_a_lone_one_does_not(tmp_path):
    (tmp_path / "tools.json").write_text('[{"name": "track_parcel"}, {"name": "get_stock"}]')
    rows = [{"query": f"wismo {number}", "relevant": ["track_parcel"]} for number in range(4)]
    rows += [{"query": "zorblat", "relevant": ["get_stock"]}] * 2
    (tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, rows)))
    suites = find_suites(tmp_path)
    found = list(folds(suites[0]))
    assert [score for fold in found for score in fold.before] == [0] * 6
    assert sorted(score for fold in found for score in fold.after) == [0] * 2 + [100] * 4
    assert cost(suites, 4).startswith("With 4 promoted suggestions")
