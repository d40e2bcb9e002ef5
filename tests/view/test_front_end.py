"""The front end is sent once, however many views there are."""

import json

from browser.models import stacked_layers, two_blocks
from ipywidgets.embed import dependency_state
from support.front_end import connect

from graphview import GraphView


def size(state):
    return len(json.dumps(state))


def test_a_second_view_adds_little_state():
    first, second = GraphView(two_blocks()), GraphView(stacked_layers(60))
    connect(second)
    assert size(dependency_state([first, second])) - size(dependency_state(first)) < 100_000
    assert size(second.get_state()) < 100_000
    assert len(second.get_state()["_esm"]) < 8_000


def test_a_views_dependencies_hold_the_front_end_after_the_first_view_is_closed():
    first, second = GraphView(two_blocks()), GraphView(two_blocks())
    first.close()
    states = dependency_state(second)
    shared = second.get_state()["_front_end"].removeprefix("IPY_MODEL_")
    assert "gvp-toolbar" in states[shared]["state"]["source"]


def test_a_closed_front_end_is_made_again_for_every_view():
    old = GraphView(two_blocks())
    page = connect(old)
    before = page.traits["_front_end"]
    old._front_end.close()
    assert old.get_state()["_front_end"] is None
    new = GraphView(two_blocks())
    assert page.traits["_front_end"] == new.get_state()["_front_end"] not in (before, None)


def test_asking_for_what_is_newer_sends_no_picture_to_a_page_that_has_it():
    page = connect(GraphView(stacked_layers(80)))
    page.messages.clear()
    page.ask(method="sync", held=page.traits["_latest"])
    assert page.bytes_heard < 300
    page.ask(method="sync", held=page.traits["_latest"] - 1)
    assert page.bytes_heard > len(page.traits["_snapshot"]["data"])
