"""Every notebook runs from top to bottom with no key."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """One kernel for all, since most of a notebook's time is its imports."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("examples", "notebooks"):
        shutil.copytree(ROOT / name, folder / name)
    started = NotebookClient(nbformat.v4.new_notebook(), timeout=120, kernel_name="python3")
    with started.setup_kernel(cwd=str(folder / "notebooks")):
        yield started


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_draws(client, path):
    notebook = client.nb = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store it without outputs"
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    for index, cell in enumerate(notebook.cells):
        client.execute_cell(cell, index)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("graphify" in output.get("data", {}).get("text/html", "") for output in outputs)
