import onnx
from ...ir import CallTypes
from .types import read_type


class _Types(CallTypes):
    def __init__(self, found):
        self.found = found

    def of(self, value):
        return (
            self.found.get(value.name, value.declared)
            if value.graph.kind == "main"
            else value.declared
        )


def fast_types(proto):
    try:
        graph = onnx.shape_inference.infer_shapes(proto, data_prop=True).graph
    except Exception:
        return CallTypes()
    return _Types({v.name: read_type(v.type) for v in [*graph.value_info, *graph.output]})
