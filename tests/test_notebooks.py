"""Every lesson runs top to bottom on a fresh kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
# What a lesson prints to support its own text, an answer on each line.
ANSWERS = {
    "transformer": "12 of 48 products mix tokens",
    "first_nan": "in blocks.1.norm\ntimes -inf is [ nan  nan  nan  nan -inf -inf]",
    "time_and_memory": "BiasGelu replaced Add, Div, Erf\n128 tokens:   2.9 GFLOP",
    "why_wont_it_learn": "units of layer 0 are dead",
    "what_gpt2_looks_at": "Before: [(' pencil'",
    "what_a_cnn_sees": "The whole picture: [('",
    "linking": "standard deviations out",
    "keras_and_xla": "2 ReLUs are fused",
}


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_shows_a_view(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "Lessons are committed without outputs."

    resources = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=300, resources=resources, store_widget_state=False).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    assert any(WIDGET in output.get("data", {}) for output in outputs)
    # A widget's callback prints its error and lets the cell succeed.
    assert not any(output.output_type == "error" for output in outputs)
    printed = "".join(output.get("text", "") for output in outputs)
    assert [line for line in ANSWERS.get(path.stem, "").splitlines() if line not in printed] == []
