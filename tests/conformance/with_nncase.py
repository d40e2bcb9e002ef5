"""Written in the syntax of nncase 2.11's dumps."""


def _integers(*numbers):
    return f"const(i64[{len(numbers)}] : {{{','.join(f'{number}L' for number in numbers)}}})"


_NO_PADDING = "const(i64[2,2] : {{0L,0L},{0L,0L}})"
_ONES, _TWOS = _integers(1, 1), _integers(2, 2)
_NO_CLAMP = "const(f32[2] : {-Infinityf,Infinityf})"
_FALSE = "const(bool : False)"


def _convolution(image, weights, stride=_ONES, dilation=_ONES, groups=1, clamp=_NO_CLAMP):
    return (
        f"Conv2D(PadMode.Constant, {image}, const(f32{weights}), const(f32[{weights[0]}]), "
        f"{stride}, {_NO_PADDING}, {dilation}, const(i64 : {groups}), {clamp})"
    )


def _function(shape, *steps):
    lines = [f"  %{at} = {call}: // f32{result}" for at, (call, result) in enumerate(steps)]
    head = f"%main = fn(%x: f32{shape}): // (f32{shape}) -> f32{steps[-1][1]}"
    return "\n".join([head, "{", *lines, "}", ""])


def cnn():
    relu = "const(f32[2] : {0f,Infinityf})"
    window = f"{_TWOS}, {_TWOS}, {_NO_PADDING}, {_ONES}, {_FALSE}, {_FALSE}"
    transposed = (
        f"const(f32[4,8,2,2]), const(f32[4]), {_integers(1, 4, 8, 8)}, {_TWOS}, {_NO_PADDING}, "
        f"{_integers(0, 0)}, {_ONES}, const(i64 : 1), {_NO_CLAMP}"
    )
    return _function(
        [1, 3, 17, 9],
        (_convolution("%x", [8, 3, 3, 2], _integers(2, 1), clamp=relu), [1, 8, 8, 8]),
        (f"ReduceWindow2D(ReduceOp.Max, %0, const(f32 : 0), {window})", [1, 8, 4, 4]),
        (f"Conv2DTranspose(PadMode.Constant, %1, {transposed})", [1, 4, 8, 8]),
        (f"Reshape(%2, {_integers(1, 256)})", [1, 256]),
        ("MatMul(%3, const(f32[256,10]))", [1, 10]),
    )


def grouped():
    return _function(
        [1, 4, 9, 9],
        (_convolution("%x", [8, 1, 3, 3], groups=4), [1, 8, 7, 7]),
        (_convolution("%0", [6, 4, 3, 3], dilation=_TWOS, groups=2), [1, 6, 3, 3]),
    )


FORMATS = {"nncase": str.encode}
