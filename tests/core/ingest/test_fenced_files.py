"""Files that were copied from a chat, with the Markdown fence around them."""

import pytest

from graphify_core.evaluation import read_requests
from graphify_core.ingest.vocabulary_file import read_vocabulary
from graphify_core.model.errors import SourceError

CSV = 'query,relevant\n"fix this:\n```\nx = 1\n```\nplease",a\nbuy a 5" nail,b\n'
LINES = '{"query": "buy a 5\\" nail", "relevant": ["b"]}\n'


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (path := tmp_path / "file").write_text(text)
        return path

    return saved


@pytest.mark.parametrize("data", [CSV, LINES], ids=["csv", "json lines"])
@pytest.mark.parametrize(
    "form",
    ["```csv\n{}```", "\n```\n{}\n```\n\n", "~~~ text\n{}~~~\n", "```csv,\n{}```,\n", "{}```"],
)
def test_a_fence_is_no_request(saved, data, form):
    clean = read_requests(saved(data))
    assert read_requests(saved(form.format(data))) == clean


def test_a_fence_inside_a_cell_stays(saved):
    [pasted, _] = read_requests(saved(f"Here they are:\n\n```csv\n{CSV}```\n"))
    assert pasted.query == "fix this:\n```\nx = 1\n```\nplease"


def test_text_after_the_block_is_neither_read_nor_lost(saved):
    with pytest.raises(SourceError, match="line 4: text follows"):
        read_requests(saved("```\nquery,relevant\nship it,a\n```\nShall I add more?"))


def test_a_fenced_vocabulary(saved):
    assert read_vocabulary(saved("```csv\nbig hook,crane\n```\n")) == {"big hook": "crane"}
