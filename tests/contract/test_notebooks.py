import nbformat
from nbclient import NotebookClient

from helpers import ROOT, dgl

FOLDER = ROOT / "notebooks"


def test_each_notebook_runs_and_draws(monkeypatch):
    """In one kernel, which is slow to start, and which forgets every name between notebooks."""
    monkeypatch.delenv("MPLBACKEND")
    paths = [path for path in sorted(FOLDER.glob("*.ipynb")) if dgl or path.stem != "own_encoder"]
    notebooks = {path.stem: nbformat.read(path, 4) for path in paths}
    joined = nbformat.v4.new_notebook()
    for notebook in notebooks.values():
        joined.cells += [nbformat.v4.new_code_cell("%reset -f"), *notebook.cells]
    NotebookClient(joined, resources={"metadata": {"path": FOLDER}}).execute()
    assert notebooks
    for name, notebook in notebooks.items():
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert any("image/png" in output.get("data", {}) for output in outputs), name
