"""Runs cells as nbconvert and papermill do, and returns the notebook with its widget state."""

import os

import nbformat
from browser.models import stacked_layers
from nbclient import NotebookClient
from onnx import helper
from support.kernels import PYTHONPATH

STATE = "application/vnd.jupyter.widget-state+json"

STAGED_VIEW = """
from browser.models import stacked_layers
from graphview import GraphView
from hosts.saving import staged_model
view = GraphView(staged_model(), depth=0, height=500)
"""


def staged_model():
    """Too large to be sent at once, and only the slow pass knows the shape that Softmax gets."""
    model = stacked_layers(80)
    (value,) = model.graph.node.pop().input
    model.graph.node.extend(
        [
            helper.make_node("Shape", [value], ["size"]),
            helper.make_node("Identity", ["size"], ["same_size"]),
            helper.make_node("Reshape", [value, "same_size"], ["late"]),
            helper.make_node("Neg", ["late"], ["negated"]),
            helper.make_node("Softmax", ["negated"], ["y"], name="/Softmax"),
        ]
    )
    return model


def notebook_of(*cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def run_headless(*cells):
    client = NotebookClient(notebook_of(*cells), timeout=120)
    return client.execute(env=os.environ | {"PYTHONPATH": PYTHONPATH})


def saved_states(notebook):
    return {id: model["state"] for id, model in notebook.metadata.widgets[STATE]["state"].items()}


def saved_views(notebook):
    return [state for state in saved_states(notebook).values() if "_snapshot" in state]
