import re
import subprocess
import sys
from pathlib import Path

import pytest

from graphify_core import analysis
from graphify_core.analysis.languages import LANGUAGES, language_of
from graphify_core.analysis.tables import read_rows
from graphify_core.analysis.tokenizer import words
from graphify_core.analysis.values import masked, value_kind
from graphify_core.graph import ToolGraph

ANALYSIS = Path(analysis.__file__).parent


def parse(text, extra=None):
    return ToolGraph.from_tools([], vocabulary=extra or {}).pipeline.index.parse(text)


@pytest.mark.parametrize("language", LANGUAGES)
def test_built_in_synonyms_are_written_as_the_tokenizer_splits_them(language):
    """They are loaded without being tokenized, so a row in any other form would never match."""
    rows = read_rows(ANALYSIS / language.__name__.lower() / "synonyms.tsv")
    assert len(dict(rows)) == len(rows) > 1000
    assert [row for row in rows if any(words(cell) != cell.split(" ") for cell in row)] == []
    assert {language_of(word) for phrase, _ in rows for word in phrase.split()} == {language}


def test_korean_stays_in_its_folder():
    files = [*ANALYSIS.parent.rglob("*.py"), *ANALYSIS.rglob("*.tsv")]
    outside = [file for file in files if file.parent.name != "korean"]
    korean = re.compile("Korean|HANGUL|Hangul|is_korean|[가-힣]")
    assert [f.name for f in outside if korean.search(f.read_text("utf-8"))] == ["languages.py"]


def test_the_korean_dictionary_is_read_only_for_korean():
    script = """
import sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
from graphify_core.analysis.request import parse_request
from graphify_core.analysis.vocabulary import load_vocabulary
from types import SimpleNamespace
catalog = SimpleNamespace(is_entity=lambda *_: False)
for text in ("delete the caf\\u00e9", "\\uc8fc\\ubb38"):
    parse_request(text, load_vocabulary(), catalog)
    print(sum(path.endswith("synonyms.tsv") for path in opened))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout.split() == [b"1", b"2"]


def test_each_clause_is_read_in_its_own_language():
    clauses = parse("cancel the order. 회원을 삭제해줘").clauses
    assert [clause.actions[0] for clause in clauses] == ["action", "delete"]


@pytest.mark.parametrize("phrase", ["Big Hooks", "큰 고리", "big 고리"])
def test_a_users_phrase_reaches_the_language_that_reads_it(phrase):
    assert ("crane",) in [word.synonyms for word in parse(phrase, {phrase: "Crane"}).words]
    assert ("crane",) not in [word.synonyms for word in parse(phrase).words]


def test_masking_takes_more_for_a_value_than_ranking_does():
    assert [value_kind(raw) for raw in ("ana@example.com", "#7", "se$ame")] == [
        "email",
        "reference",
        "",
    ]
    assert masked("log in with se$ame as «Ana Li»") == 'log in with "0" as "0"'
