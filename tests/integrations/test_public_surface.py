"""What is public stays public: a name may be added to this list, and never taken off it."""

import re
from pathlib import Path

import graphify_integrations
from graphify_core.model.signals import SIGNALS
from graphify_core.search import verdict as selector

DOCS = Path(__file__).parents[2] / "docs"
NAMES = (
    "ArgumentError Checkup CollectionError Diagnosis Edge Evaluation FeedbackStore GraphifyError "
    "LimitError MissingExtraError PromotionRefusedError Report ScoredTool SourceError StoreError "
    "Suggestion Tool ToolGraph doctor evaluate explain retrieve_graphify select_target_candidate "
    "show why_not"
)


def test_the_public_names():
    assert graphify_integrations.__all__ == NAMES.split()
    assert all(getattr(graphify_integrations, name).__name__ == name for name in NAMES.split())


def test_every_signal_is_documented():
    page = (DOCS / "signals.md").read_text(encoding="utf-8")
    assert [key for key in SIGNALS if f"| `{key}` |" not in page] == []


def test_every_verdict_on_a_models_choice_is_documented():
    codes = re.compile(r"""["`](llm_target_\w+)["`]""")
    source, page = (p.read_text("utf-8") for p in (Path(selector.__file__), DOCS / "selector.md"))
    assert set(codes.findall(page)) == set(codes.findall(source)) != set()
