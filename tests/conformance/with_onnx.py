import onnx
from onnx.numpy_helper import from_array

from .networks import as_it_is, weight


def _model(text, **shapes):
    model = onnx.parser.parse_model('<ir_version: 11, opset_import: ["": 23]> net ' + text)
    model.graph.initializer.extend(from_array(weight(*v), name) for name, v in shapes.items())
    onnx.checker.check_model(model, full_check=True)
    return model


def cnn():
    text = """(float[1,3,17,9] x) => (float[1,10] y) {
        a = Conv <strides = [2, 1]> (x, first)
        b = Relu(a)
        c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
        d = ConvTranspose <strides = [2, 2]> (c, second)
        e = Flatten(d)
        y = Gemm <transB = 1> (e, dense) }"""
    return _model(text, first=(8, 3, 3, 2), second=(8, 4, 2, 2), dense=(10, 256))


def grouped():
    text = """(float[1,4,9,9] x) => (float[1,6,3,3] y) {
        a = Conv <group = 4> (x, first)
        y = Conv <group = 2, dilations = [2, 2]> (a, second) }"""
    return _model(text, first=(8, 1, 3, 3), second=(6, 4, 3, 3))


def transformer():
    text = """(int64[2,6] tokens) => (float[2,6,16] y) {
        x = Gather(table, tokens)
        q = MatMul(x, query)
        k = MatMul(x, key)
        v = MatMul(x, value)
        mixed = Attention <q_num_heads = 2, kv_num_heads = 2> (q, k, v)
        attended = Einsum <equation = "...i,oi->...o"> (mixed, out)
        sum = Add(x, attended)
        normed = LayerNormalization(sum, gamma)
        wide = MatMul(normed, up)
        active = Relu(wide)
        y = MatMul(active, down) }"""
    squares = dict.fromkeys(("query", "key", "value", "out"), (16, 16))
    return _model(text, table=(11, 16), gamma=(16,), up=(16, 24), down=(24, 16), **squares)


def lstm():
    text = "(float[5,2,6] x) => (float[5,1,2,7] y) { y = LSTM <hidden_size = 7> (x, w, r) }"
    return _model(text, w=(1, 28, 6), r=(1, 28, 7))


def small_operators():
    return _model(
        """(float[2,3,4,5] x) => (float[2,4,5,3] y) <int64[1] one = {1}, int64[1] two = {2},
            int64[1] far = {9999}, int64[8] pads = {0, 0, 0, 1, 0, 0, 0, 2}, float zero = {0},
            int64[4] counts = {1, 2, 1, 1}, float six = {6}, float half = {0.5}, int64 three = {3},
            float fill = {-1}> {
        y = Transpose <perm = [0, 2, 3, 1]> (x)
        sliced = Slice(x, one, far, one)
        sine = Sin(x)
        joined = Concat <axis = -2> (x, sine)
        low, high = Split <axis = 2, num_outputs = 2> (x)
        padded = Pad(x, pads)
        tiled = Tile(x, counts)
        best, places = TopK(x, two)
        clipped = Clip(x, zero, six)
        above = Greater(x, half)
        chosen = Where(above, x, fill)
        exponent = Cast <to = 1> (three)
        cubed = Pow(x, exponent)
        shares = Softmax(x)
        total = ReduceSum(x, one) }"""
    )


FORMATS = {"ONNX": as_it_is}
