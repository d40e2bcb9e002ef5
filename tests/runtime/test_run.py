"""Runs of ONNX models, against ONNX Runtime's own results and NumPy."""

import random

import numpy as np
import onnxruntime
import pytest
from support.faulty_models import called_twice
from support.onnx_text import control_flow, parse
from support.random_models import random_model
from support.sample_models import recursive_function

from graphview import ModelError, compare, load
from graphview.analysis.compare import annotate
from graphview.runtime.executing import run_model

X = np.arange(8, dtype=np.float32).reshape(2, 4) - 3
CHAIN = "net (float[n,4] x) => (float[n,4] y) { a = Relu(x) b = Exp(a) y = Neg(b) }"
PAIR = "net (float[n,4] x, int64[n,4] k) => (float[n,4] y) { c = Cast <to = 1> (k) y = Add(x, c) }"


def run(text, inputs=None, *functions, **options):
    return run_model(load(parse(text, *functions)), inputs, **options)


def assert_as_the_runtime(proto, result):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    for output, expected in zip(proto.graph.output, session.run(None, result.inputs), strict=True):
        np.testing.assert_allclose(result[output.name], expected, rtol=1e-5, atol=1e-6)


def test_every_tensor_is_captured_and_the_model_is_unchanged():
    proto = parse(CHAIN)
    before = proto.SerializeToString()
    result = run_model(load(proto), X)
    assert list(result) == ["x", "a", "b", "y"]
    np.testing.assert_allclose(result["b"], np.exp(np.maximum(X, 0)), rtol=1e-6)
    assert (result.fault, result.notes) == (None, [])
    assert proto.SerializeToString() == before


def test_functions_are_observed_at_each_call_and_control_flow_from_outside():
    proto = control_flow()
    result = run_model(load(proto), {"x": X, "n": 3, "flag": True})
    assert_as_the_runtime(proto, result)
    np.testing.assert_array_equal(result["q", 0], np.concatenate([X, X], 1))
    np.testing.assert_array_equal(result["q", 1], np.concatenate([X, X], 0))
    np.testing.assert_array_equal(result["same"], 4 * X)
    np.testing.assert_array_equal(result["joined"], np.stack([X, X]))
    with pytest.raises(KeyError, match="2 calls"):
        result["q"]
    with pytest.raises(KeyError, match="not observed"):
        result["g2"]


@pytest.mark.parametrize("seed", range(5))
def test_random_models_compute_what_the_runtime_does(seed):
    proto = random_model(random.Random(seed))
    result = run_model(load(proto))
    assert result.error is None
    assert_as_the_runtime(proto, result)


def test_types_that_numpy_lacks_pass_between_operators():
    text = "net (float[2,4] x) => (float[2,4] y) { h = Cast <to = 16> (x) y = Cast <to = 1> (h) }"
    result = run(text, X)
    assert result["h"].dtype.name == "bfloat16"
    np.testing.assert_array_equal(result["y"], X)


def test_an_annotated_copy_runs_as_the_new_model():
    new = load(parse(CHAIN.replace("b = Exp(a) y = Neg(b)", "y = Neg(a)")))
    result = run_model(annotate(compare(parse(CHAIN), new)).model, X)
    assert result.observed.keys() == run_model(new, X).observed.keys()
    np.testing.assert_array_equal(result["y"], -np.maximum(X, 0))


def test_past_the_budget_only_statistics_are_kept():
    result = run(CHAIN, X, budget=2 * X.nbytes)
    kept = {seen.value.name: seen for seen in result.observed.values()}
    assert [name for name, seen in kept.items() if seen.array is None] == ["b"]
    assert kept["b"].statistics.maximum == pytest.approx(np.exp(4))
    with pytest.raises(KeyError, match="larger budget"):
        result["b"]


@pytest.mark.parametrize("given", [X, [X], (X,), {"x": X}, X.tolist(), [X.tolist()], list(X)])
def test_one_input_in_any_form(given):
    np.testing.assert_array_equal(run(CHAIN, given).inputs["x"], X, strict=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": X, "kk": X}, r"no input 'kk'.*'k' \(int64\[n, 4\]\)"),
        ({"x": X}, "'k' is missing"),
        (X, "Expected 2 inputs"),
        ([X, X / 2], r"must be int64\[n, 4\], not float32"),
        ([np.full((2, 4), 1e300), X], "would change its values"),
        ([X.T, X], r"has shape \[4, 2\]"),
        ([X, X[:1]], "n is 2 in 'x'"),
        (["text", X], "not text"),
        ([None, X], "not NoneType"),
    ],
)
def test_wrong_inputs_are_refused_with_what_was_expected(given, message):
    with pytest.raises(ModelError, match=message):
        run(PAIR, given)


def test_made_up_inputs_are_valid_and_repeat():
    text = """net (int64[batch,seq] ids, int64[batch,seq] mask, float[batch,2] x)
        => (float[batch,seq] y) <float[3] table = {1, 2, 3}> { y = Gather(table, ids) }"""
    result = run(text, dims={"seq": 50})
    assert result.notes == ["Inputs were made up from seed 0, with seq = 50, batch = 1."]
    assert set(result["y"].flat) == {1, 2, 3}
    assert result["mask"].all()
    np.testing.assert_equal(result.inputs, run(text, dims={"seq": 50}).inputs)
    with pytest.raises(ModelError, match="batch, seq"):
        run(text, dims={"sequence": 3})


@pytest.mark.parametrize("shape", ["2,4", "n,m"])
def test_a_failure_names_its_operator_and_keeps_what_came_before(shape):
    text = f"net (float[{shape}] x) => (float[?,?] y) {{ a = Relu(x) y = local.Square(a) }}"
    result = run(text, X, "Square (p) => (q) { q = MatMul(p, p) }")
    assert result.failed_node.op == "MatMul"
    assert [node.op for node, _ in result.fault.path] == ["Square"]
    assert result.fault.input_shapes == ((2, 4), (2, 4))
    assert result.error.endswith("given [2, 4], [2, 4]: MatMul dimension mismatch")
    assert "a" in result


def test_a_model_that_the_runtime_refuses_as_a_whole_fails():
    result = run("net (float[2,4] x) => (int64[2,4] y) { a = Neg(x) y = Relu(a) }", X)
    assert result.failed_node.op == "Relu"


def test_a_recursive_function_fails():
    assert "calls itself" in run_model(load(recursive_function())).error


def test_an_unknown_version_is_no_operators_fault():
    proto = parse(CHAIN)
    proto.ir_version = 60
    with pytest.raises(ModelError, match="IR version"):
        run_model(load(proto), X)


def blame(body, x=X, *functions):
    constants = """float zero = {0}, float big = {100}, float low = {-inf}, float high = {inf},
        float[4] broken = {1, nan, 2, 3}, bool yes = {1}"""
    return run(f"net (float[2,4] x) => (float[?,?] y) <{constants}> {{ {body} }}", x, *functions)


@pytest.mark.parametrize(
    ("body", "op", "said"),
    [
        ("a = Neg(x) b = Sqrt(a) y = Add(b, x)", "Sqrt", "NaN first arises at"),
        ("a = Mul(x, big) b = Exp(a) y = Sub(b, b)", "Exp", "turns into NaN at Sub"),
        ("a = Mul(x, big) b = Exp(a) y = Tanh(b)", "Exp", "does not reach"),
        ("a = Mul(x, big) b = Exp(a) c = Tanh(b) y = Sqrt(x)", "Sqrt", "NaN"),
        ("a = Add(x, low) y = Softmax(a)", "Softmax", "masked entirely"),
        ("y = Mul(x, low)", "Mul", "infinity of a mask"),
        ("a = Neg(x) y = Mul(a, broken)", "Mul", "'broken' holds NaN"),
        ("y = Add(x, high)", "Add", "'high' holds an infinity"),
        (
            """y = If (yes) <then_branch = t () => (float[2,4] a) { a = Sqrt(x) },
                else_branch = e () => (float[2,4] b) { b = Neg(x) }>""",
            "If",
            "cannot be observed",
        ),
    ],
)
def test_the_origin_is_blamed(body, op, said):
    result = blame(body)
    assert result.first_non_finite.op == op
    assert said in result.fault.message
    assert result.fault.inside_body == (op == "If")


@pytest.mark.parametrize(
    "rest",
    [
        "m = Where(c, x, low) y = Softmax(m)",
        "m = Where(c, zero, low) s = Add(x, m) t = Div(s, big) y = Softmax(t)",
        "f = Cast <to = 1> (c) m = Log(f) s = Add(x, m) y = Softmax(s)",
        "y = Where(c, x, low)",
        "m = Where(c, x, high) y = Min(m, big)",
        "n = Shape(x) m = ConstantOfShape <value = float[1] {-inf}> (n) y = Max(m, x)",
    ],
)
def test_a_mask_is_not_blamed(rest):
    result = blame(f"a = Abs(x) b = Sin(a) c = Greater(b, zero) {rest}")
    assert any(seen.statistics.infinities for seen in result.observed.values())
    assert result.fault is None


def test_an_input_is_named_as_the_cause():
    result = blame("a = Neg(x) y = Abs(a)", np.where(X > 3, np.inf, X))
    assert "The input 'x' holds an infinity" in result.fault.message


def test_the_call_that_makes_the_nan_is_found():
    body = "a = Abs(x) b = local.Root(a) c = local.Root(x) y = Add(b, c)"
    fault = blame(body, X, "Root (p) => (q) { q = Sqrt(p) }").fault
    assert (fault.node.op, fault.path[0][0].outputs[0].name) == ("Sqrt", "c")


def test_drift_starts_at_the_changed_operator():
    text = "net (float[2,4] x) => (float[2,4] y) <float w = {%s}> "
    text += "{ a = Abs(x) b = Mul(a, w) y = Neg(b) }"
    original = run(text % 2, X)
    drift = run(text % 3, X).drift(original)
    assert drift.first.op == "Mul"
    assert drift.errors == pytest.approx({"x": 0, "a": 0, "b": 0.5, "y": 0.5})
    assert run(text % 2, X).drift(original).first is None
    assert "inputs differ" in repr(run(text % 2, X + 1).drift(original))


def test_drift_compares_what_quantised_values_stand_for():
    head = "net (float[2,4] x) => (float[2,4] y) <float s = {0.3}, uint8 z = {20}> { a = Sin(x) "
    plain = run(head + "y = Neg(a) }", X)
    coarse = run(head + "q = QuantizeLinear(a, s, z) d = DequantizeLinear(q, s, z) y = Neg(d) }", X)
    exact = np.sin(X)
    expected = np.linalg.norm(np.round(exact / 0.3) * 0.3 - exact) / np.linalg.norm(exact)
    drift = coarse.drift(plain)
    assert drift.first.op == "QuantizeLinear"
    assert [drift.errors[name] for name in "qdy"] == pytest.approx([expected] * 3, rel=1e-4)
    assert plain.drift(coarse).errors["y"] == pytest.approx(expected, rel=1e-4)


def test_drift_follows_operators_that_compute_on_integers():
    head = "net (float[2,4] x) => (float[2,4] y) <float s = {0.4}, uint8 z = {100}> "
    plain = run(head + "{ a = Add(x, x) y = Mul(a, x) }", X)
    body = """{ x_q = QuantizeLinear(x, s, z)
        a_q = com.microsoft.QLinearAdd(x_q, s, z, x_q, s, z, s, z)
        y_q = com.microsoft.QLinearMul(a_q, s, z, x_q, s, z, s, z)
        y = DequantizeLinear(y_q, s, z) }"""
    coarse = run(head + body, X)
    expected = np.linalg.norm((coarse["a_q"] - 100.0) * 0.4 - 2 * X) / np.linalg.norm(2 * X)
    assert coarse.drift(plain).errors["a_q"] == pytest.approx(expected, rel=1e-4)


def test_drift_names_where_the_error_grows_most():
    text = """net (float[n,4] x) => (float[n,4] y) <float p = {%s}, float q = {%s}>
        { a = Mul(x, p) b = Neg(a) c = Mul(b, q) y = Neg(c) }"""
    drift = run(text % (1.02, 1.5), X).drift(run(text % (1.0, 1.0), X))
    assert drift.first.outputs[0].name == "a"
    rows = str(drift).split("Grows most at:\n")[1].split("\nFurthest")[0].splitlines()
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [("53%", "2%"), ("2%", "0%")]


def test_a_nan_in_a_function_names_the_call():
    assert " in 'bad'." in str(run_model(load(called_twice()), np.ones(2, np.float32)))


def test_an_operator_that_needs_its_inputs_shapes_gets_them():
    body = "add (float[] s, float[] e) => (float[] t, float[] o) { t = Add(s, e) o = Identity(t) }"
    proto = parse(
        f"""net (float[4] start, float[2,4] x) => (float[4] last, float[2,4] y) {{
            last, y = Scan (start, x) <num_scan_inputs = 1, body = {body}> }}"""
    )
    result = run_model(load(proto), {"start": X[0], "x": X})
    assert result.error is None
    assert_as_the_runtime(proto, result)
