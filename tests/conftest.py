import gc
import os
import sys
from pathlib import Path

import pytest

from graphify_integrations import ToolGraph

ROOT = Path(__file__).parent.parent

pytest_plugins = ["mcp_fixtures", "source_fixtures"]

# No test may reach a real tracing service, whatever the developer's shell exports.
for _name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
    del os.environ[_name]
os.environ["LANGSMITH_ENDPOINT"] = "http://127.0.0.1:9"

# The sample MCP config starts "python", which must be this environment's.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])

# No test reaches a public host, and loading the authorities' certificates is most of the cost of
# making an HTTP client. A folder of certificates is read only on demand, and this one has none.
os.environ.pop("SSL_CERT_FILE", None)
os.environ["SSL_CERT_DIR"] = str(ROOT / "tests")


def pytest_configure():
    # Importing the frameworks makes millions of objects and little garbage.
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """Spare the garbage collector the frameworks and the collected tests, which never go."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _no_real_sign_in(tmp_path_factory):
    """Keep every test, and every process that it starts, from the developer's own tokens."""
    os.environ["GRAPHIFY_AUTH_DIR"] = str(tmp_path_factory.mktemp("auth"))


@pytest.fixture
def no_collector():
    """Leave reference counting as the only way in which an object is freed."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "suites").is_dir():
        pytest.skip("the public catalogs in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def commerce_path():
    return ROOT / "examples" / "commerce.yaml"


@pytest.fixture(scope="session")
def commerce(commerce_path):
    return ToolGraph.from_url(commerce_path)
