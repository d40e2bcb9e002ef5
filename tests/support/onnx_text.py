"""Small ONNX models, written in ONNX's text syntax."""

import onnx.parser

HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1, "com.microsoft": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def parse(graph, *functions):
    return onnx.parser.parse_model(HEADER + graph + "".join(FUNCTION + f for f in functions))


def control_flow():
    """Calls, a branch, a loop whose state grows, a scan and a sequence."""
    return parse(
        """net (float[batch,4] x, int64 n, bool flag) => (float[?,?] y) <int64[1] last = {-1}> {
            wide = local.Twice <axis = 1> (x)
            tall = local.Twice (x)
            picked = If (flag) <
                else_branch = no () => (float[?,?] b) { b = Neg(x) },
                then_branch = yes () => (float[?,?] a) { a = Relu(wide) }>
            grown, same, stacked = Loop (n, "", x, x) <
                body = step (int64 i, bool go, float[?,?] g, float[?,?] s)
                    => (bool on, float[?,?] g2, float[?,?] s2, float[?,?] each) {
                    on = Identity(go)
                    g2 = Concat <axis = 1> (g, x)
                    s2 = Add(s, x)
                    each = Abs(wide)
                }>
            zero = Constant <value_floats = [0.0, 0.0, 0.0, 0.0]> ()
            total, sums = Scan (zero, x) <num_scan_inputs = 1,
                body = add (float[?] sum, float[?] row) => (float[?] next, float[?] out) {
                    next = Add(sum, row)
                    out = Identity(next)
                }>
            both = SequenceConstruct(x, x)
            joined = ConcatFromSequence <axis = 0, new_axis = 1> (both)
            size = Shape <end = 1> (x)
            target = Concat <axis = 0> (size, last)
            y = Reshape(tall, target)
        }""",
        "Twice <axis: int = 0> (p) => (q) { q = Concat <axis: int = @axis> (p, p) }",
    )
