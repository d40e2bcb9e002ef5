"""Finding why a quantised model is worse, and trying a fix."""

import numpy as np
import pytest
from support.onnx_text import parse

from graphview import GraphView

X = np.linspace(-2, 2, 1000, dtype="f")


def rounding_view(scale):
    return GraphView(
        parse(f"""net (float[1000] x) => (float[1000] y) <float s = {{{scale}}}, int8 z = {{0}}> {{
            [round] q = QuantizeLinear(x, s, z)
            [restore] d = DequantizeLinear(q, s, z)
            [bend] y = Tanh(d)
        }}""")
    )


def exact_run():
    return GraphView(parse("net (float[1000] x) => (float[1000] y) { [bend] y = Tanh(x) }")).run(X)


def drift_of(view):
    return view.run(X).drift(exact_run())


@pytest.mark.parametrize(
    ("scale", "cause"),
    [
        (
            1 / 128,
            "too narrow: it clips 50% of the values. They go from -2 to 2, and it keeps -1 to",
        ),
        (0.5, "too wide: these values span only 9 of its 256 levels"),
        (2 / 127, None),
    ],
)
def test_a_quantisers_range_is_blamed_only_if_it_is_wrong(scale, cause):
    drift = drift_of(rounding_view(scale))
    assert drift.first.name == "round"
    assert cause in repr(drift) if cause else "Its range" not in repr(drift)
    backwards = repr(exact_run().drift(rounding_view(scale).run(X)))
    assert f"range of its input 'x' is {cause}" in backwards if cause else "range" not in backwards


@pytest.mark.parametrize(
    "fix", [lambda edit: edit.remove("round"), lambda edit: edit.connect("x", "bend", 0)]
)
def test_a_quantiser_that_is_bypassed_is_no_longer_blamed(fix):
    view = rounding_view(0.5)
    fix(view.edit)
    drift = drift_of(view)
    assert (drift.first, drift.errors["y"]) == (None, 0)
