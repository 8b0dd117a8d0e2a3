import pytest
from stand_in_provider import StandInProvider


@pytest.fixture
def provider():
    with StandInProvider() as server:
        yield server
