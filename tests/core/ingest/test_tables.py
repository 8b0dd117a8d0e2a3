"""Vocabulary files and labelled requests find their delimiter by one rule."""

import pytest

from graphify_core.evaluation import read_requests
from graphify_core.ingest.vocabulary_file import read_vocabulary


@pytest.mark.parametrize("delimiter", ",;\t|=")
def test_the_header_decides_even_if_more_lines_hold_another_delimiter(tmp_path, delimiter):
    other = ";" if delimiter == "," else ","

    def table(*header):
        rows = [[f"Title{other} draft"], [f"By{other} us"], header, [f"big{other} hook", "crane"]]
        (path := tmp_path / "table.csv").write_text("\n".join(map(delimiter.join, rows)))
        return path

    assert read_vocabulary(table("Phrase", "Meaning")) == {f"big{other} hook": "crane"}
    [request] = read_requests(table("Query", "Relevant"))
    assert (request.query, request.relevant) == (f"big{other} hook", ("crane",))
