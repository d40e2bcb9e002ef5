"""What a notebook holds after nbclient has run it."""

import json

import pytest
from browser.models import stacked_layers
from support.front_end import comparable, connect, scene_from

from graphview import GraphView
from hosts.saving import STAGED_VIEW, run_headless, saved_states, saved_views, staged_model

HOOKS = "len(get_ipython().events.callbacks['post_execute'])"


@pytest.fixture(scope="module")
def notebook():
    return run_headless(
        f"{STAGED_VIEW}view",
        f"hooks = {HOOKS}; updated = GraphView(stacked_layers(2)); print({HOOKS} - hooks)",
        f"GraphView(stacked_layers(2)).close(); print({HOOKS} - hooks)",
        "for count in (3, 4, 5): updated.update(stacked_layers(count))",
        "never_displayed = GraphView(staged_model())",
    )


@pytest.mark.parametrize(
    ("index", "model"),
    [(0, staged_model()), (1, stacked_layers(5)), (-1, staged_model())],
    ids=["staged", "updated", "never displayed"],
)
def test_saved_state_rebuilds_the_whole_scene(notebook, index, model):
    saved = saved_views(notebook)[index]
    live = GraphView(model)
    assert comparable(scene_from(saved)) == comparable(connect(live).scene)
    assert saved["_progress"] == ""
    live.close()


def test_closing_a_view_releases_its_hook(notebook):
    assert [cell.outputs[-1].text for cell in notebook.cells[1:3]] == ["1\n", "1\n"]


def test_the_front_end_is_saved_once(notebook):
    assert len(saved_views(notebook)) > 2
    assert sum(len(json.dumps(state)) > 500_000 for state in saved_states(notebook).values()) == 1


def test_in_colab_the_picture_has_no_output_of_its_own():
    as_colab = "import sys, types; sys.modules['google.colab'] = types.ModuleType('colab')"
    outputs = run_headless(as_colab, f"{STAGED_VIEW}view").cells[1].outputs
    (shown,) = (output.data for output in outputs if any(output.data.values()))
    assert "image/svg+xml" in shown and "text/html" not in shown


def test_the_output_holds_the_widget_and_a_picture(notebook):
    kinds = set(notebook.cells[0].outputs[-1].data)
    assert "application/vnd.jupyter.widget-view+json" in kinds
    assert kinds & {"image/svg+xml", "image/png"}
