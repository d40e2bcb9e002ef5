import json

import pytest
from support.networks import Network, ones

from graphview import GraphView, ModelError, cost, load
from graphview.runtime.onnx.profiling import read_time
from graphview.scene.packing import unpack


def network(last="Softmax", named=True):
    net = Network(named)
    x = net.op("/a", "Relu", net.op("/a", "Conv", "x", ones(16, 4, 3, 3)))
    return net.finish({"x": ["n", 4, 16, 16]}, net.op("/b", last, net.op("/b", "Erf", x)))


def overlay(view):
    colorings = view._viewer.colors.layer.colorings
    return colorings[view._color].over(view._controller.scene.root.children)


def test_boxes_add_up_and_the_title_says_what_was_assumed():
    view = GraphView(network())
    view._color = "flops"  # As the Colour menu does.
    assert overlay(view)["title"] == "FLOPs at n=1 (assumed)"
    view.color_by("flops", dims={"n": 3})
    view.plumbing = True
    painted = overlay(view)
    assert sum(dict(painted["values"]).values()) == cost(network(), dims={"n": 3}).flops
    view.update(network("Det"))
    assert "leaves out 1 uncounted operator" in overlay(view)["note"]
    assert [flag for _, flag in overlay(view)["flags"]] == ["uncounted"]


def test_sizes_come_from_the_last_run():
    view = GraphView(network())
    view.run(dims={"n": 4})
    for name in ("memory", "time"):
        view.color_by(name)
        assert overlay(view)["title"].endswith("n=4 (last run)")
    assert view._viewer.colors.layer.colorings["memory"].total == 4 * (4 * 16 * 14 * 14 * 4)


def test_counts_follow_each_run_and_times_say_that_they_do_not():
    view = GraphView(network())
    view.run(dims={"n": 4})
    view.color_by("time")
    view.color_by("flops")
    view.run(dims={"n": 2})
    assert view._viewer.colors.layer.colorings["time"].title == "Time at n=4 (earlier run)"
    for model in (network(), network("Relu")):
        painted = view._viewer.colors.layer.colorings["flops"]
        assert painted.title == "FLOPs at n=2 (last run)"
        assert painted.total == cost(model, dims={"n": 2}).flops
        view.update(network("Relu"))


def test_the_memory_chart_states_its_sizes():
    view = GraphView(network())
    view.show_memory(dims={"n": 3})
    assert unpack(view._memory)["sizes"] == "n=3"


@pytest.mark.parametrize("named", [True, False])
def test_live_time_is_placed_once(named):
    view = GraphView(network(named=named))
    view.color_by("time", dims={"n": 2})
    painted = overlay(view)
    assert sum(dict(painted["values"]).values()) == pytest.approx(painted["total"])
    assert painted["total"] > 0
    view.update(network("Relu"))
    assert overlay(view)["values"] == []


def test_a_saved_profile(tmp_path):
    def event(name, op, start, duration):
        return {
            "name": f"{name}_kernel_time",
            "ts": start,
            "dur": duration,
            "args": {"op_name": op},
        }

    events = [event("/b/Erf_1", "Erf", 1000 * run, time) for run, time in enumerate([900, 10, 12])]
    events += [event("inner", "Add", 5, 5), event("stranger", "Add", 5000, 7)]
    path = tmp_path / "my profile.JSON"
    path.write_text(json.dumps(events, indent=1), encoding="utf-8-sig", newline="\r\n")
    timing = read_time(load(network()), path)
    assert {node.op: time for node, time in timing.by_node.items()} == {"Erf": 12}
    assert timing.unplaced == 7
    path.write_text("[{")
    with pytest.raises(ModelError, match="end_profiling"):
        read_time(load(network()), path)
