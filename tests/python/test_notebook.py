"""The tutorial notebook, in a real kernel."""

import pytest
from harness import PROJECT

pytestmark = pytest.mark.system


def test_the_tutorial_ends_in_a_labelled_plot(monkeypatch, tmp_path):
    import nbclient
    import nbformat

    monkeypatch.setenv("PYTHONPATH", str(PROJECT / "python"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    path = PROJECT / "examples" / "notebook" / "tutorial.ipynb"
    notebook = nbformat.read(path, 4)
    endless = """
import IPython.display, numpy
def show(bundle, **options):
    raise InterruptedError(bundle["text/plain"])
IPython.display.display = show
try:
    barn.open({"x": numpy.broadcast_to(0.5, 10**13)}).draw("x", 1, (0, 1))
except InterruptedError as shown:
    print(shown)
"""
    notebook.cells.append(nbformat.v4.new_code_cell(endless))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    printed = "".join(output.get("text", "") for output in outputs)
    assert {"image/svg+xml", "text/html", "image/png"} <= kinds
    assert any(f"The peak is at {mass} GeV, and the axis says 'dimuon mass [GeV]'" in printed for mass in (90.5, 91.5))
    assert "events/s" in printed
