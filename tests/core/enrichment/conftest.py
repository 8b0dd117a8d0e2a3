import pytest

from graphify_core.enrichment import asking


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(asking, "_FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tools.enriched.yaml"
