import random

import pytest
from support.front_end import FrontEnd, comparable, connect, scene_from
from support.random_models import edited, random_model
from support.sample_models import multiplying_functions, scoped_chain, two_blocks

from graphview import GraphView


@pytest.mark.parametrize("seed", range(15))
def test_snapshot_plus_deltas_equals_a_fresh_snapshot(seed):
    rng = random.Random(seed)
    proto = random_model(rng)
    options = {"plumbing": seed % 3 == 0, "tensors": seed % 4 == 0}
    view = GraphView(proto, **options)
    front = connect(view)
    for _ in range(4):
        proto = edited(proto, rng)
        view.update(proto)
        fresh = comparable(connect(GraphView(proto, **options)).scene)
        assert comparable(scene_from(view.get_state())) == fresh, "a page that reloads"
        assert comparable(front.scene) == fresh


def test_changing_one_operator_of_thousands_sends_one_small_batch():
    view = GraphView(scoped_chain(200, 20))
    front = connect(view)
    for changed in (1234, 77, 3000):
        front.messages.clear()
        view.update(scoped_chain(200, 20, changed))
        assert sum("_batch" in message["state"] for message in front.messages) == 1
        floors = [box["name"] for box in front.boxes.values() if box.get("op") == "Floor"]
        assert [name.rpartition("/op")[2] for name in floors] == [str(changed)]
        assert front.bytes_heard < 10_000


def test_an_update_without_a_change_sends_nothing():
    view = GraphView(two_blocks())
    front = connect(view)
    front.messages.clear()
    view.update(two_blocks())
    assert front.messages == []


def test_the_first_view_comes_first_and_the_rest_follows():
    view = GraphView(scoped_chain(60, 20))
    assert len(FrontEnd(view).boxes) <= 45
    assert sum("op" in box for box in connect(view).boxes.values()) == 1200
    assert view._progress == ""


def test_opening_in_the_browser_gets_the_missing_level_and_is_not_rewritten():
    view = GraphView(multiplying_functions())
    front = connect(view)
    held = {level["id"] for level in front.scene["levels"]}
    wanted = next(id for id, box in front.boxes.items() if box.get("canOpen") and id not in held)
    parent = {box["id"]: level["id"] for level in front.scene["levels"] for box in level["boxes"]}
    expanded = ["unknown", wanted]
    while parent[expanded[-1]]:
        expanded.append(parent[expanded[-1]])
    front.write(expanded=expanded)
    assert wanted in {level["id"] for level in front.scene["levels"]}
    assert view.expanded == tuple(expanded)


def test_a_front_end_that_lost_messages_recovers_on_request():
    view = GraphView(two_blocks())
    front = connect(view)
    lost = dict(front.traits)
    view.update(two_blocks("Tanh"))
    view.update(two_blocks("Sigmoid"))
    front.traits = lost
    front.ask(method="sync", held=lost["_latest"])
    assert "Sigmoid" in {box.get("op") for box in front.boxes.values()}


def test_a_long_log_is_folded_into_the_snapshot():
    view = GraphView(scoped_chain(10, 20))
    front = connect(view)
    for round_ in range(12):
        view.update(scoped_chain(10, 20 + round_ % 2))
        view._controller.settle()
    assert len(front.traits["_log"]) < 8
    assert sum("op" in box for box in front.boxes.values()) == 210
