"""`run` in a real Jupyter kernel, whose event loop is already running."""

import nbformat
from nbclient import NotebookClient

from tests.support import table_experiment

CELLS = [
    "import paretofuse\nresult = paretofuse.run('experiment.toml', workers=1)\nresult",
    "paretofuse.run('experiment.toml').summary['stages_computed']",
    "paretofuse.load_model('out/model').predict('manifest.csv').shape",
]


def test_a_notebook_runs_an_experiment_twice_and_shows_the_result(tmp_path, prefect_ui):
    table_experiment(tmp_path)
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.execute()  # the kernel listens on 127.0.0.1

    first, second, third = (cell.outputs[-1].data for cell in notebook.cells)
    assert "Commonest class" in first["text/html"]
    assert (second["text/plain"], third["text/plain"]) == ("0", "(96, 7)")
    shown = str([output for cell in notebook.cells for output in cell.outputs])
    assert "Warning" not in shown
    assert "Traceback" not in shown
