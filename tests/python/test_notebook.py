"""The example notebook runs, plots from frames, and shows pages."""

from module_support import ENVIRONMENT, ROOT, load_module, need_module

load_module()


def test_the_example_notebook_runs():
    client, formats = need_module("nbclient"), need_module("nbformat")
    need_module("matplotlib")
    path = ROOT / "examples/notebook/first-look.ipynb"
    notebook = formats.read(path, as_version=4)
    client.NotebookClient(notebook, timeout=120).execute(cwd=path.parent, env=ENVIRONMENT)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2
    pages = [data["text/html"] for data in shown if "text/html" in data]
    assert [page.startswith("<iframe") for page in pages] == [True, True]
    assert "ocean-model" in pages[0]
    assert any("'imbalance'" in data.get("text/plain", "") and "text/html" not in data for data in shown)
