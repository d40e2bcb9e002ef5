"""Small HLO modules, and a way to compare two readings of one."""

from collections import Counter
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "readers" / "hlo" / "samples"

NESTED = """HloModule nested

%sum (a: f32[], b: f32[]) -> f32[] {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %plus = f32[] add(%a, %b)
}

%fused (p: f32[4,8]) -> f32[4,8] {
  %p = f32[4,8]{1,0} parameter(0)
  %minus = f32[4,8]{1,0} negate(%p)
  ROOT %exp = f32[4,8]{1,0} exponential(%minus)
}

%inner.1 (i: f32[4,8]) -> f32[4,8] {
  %i = f32[4,8]{1,0} parameter(0)
  ROOT %squash = f32[4,8]{1,0} tanh(%i)
}

%outer.2 (o: f32[4,8]) -> f32[4,8] {
  %o = f32[4,8]{1,0} parameter(0)
  %inside = f32[4,8]{1,0} call(%o), to_apply=%inner.1
  ROOT %wave = f32[4,8]{1,0} sine(%inside)
}

ENTRY %main (x: f32[4,8]) -> f32[4] {
  %x = f32[4,8]{1,0} parameter(0)
  %fusion = f32[4,8]{1,0} fusion(%x), kind=kLoop, calls=%fused
  %call = f32[4,8]{1,0} call(%fusion), to_apply=%outer.2
  %zero = f32[] constant(0)
  ROOT %total = f32[4]{0} reduce(%call, %zero), dimensions={1}, to_apply=%sum
}
"""


def facts(model):
    """Everything read about each instruction. Text may leave a tuple's element unnamed."""

    def name(value):
        node = value.producer
        if node.op == "get-tuple-element":
            return f"{name(node.inputs[0])}#{node.attrs['index']}"
        return node.name

    def about(node):
        (value,) = node.outputs
        wiring = (node.graph.name, name(value), [name(each) for each in node.inputs])
        if node.op == "get-tuple-element":
            return wiring, value.declared
        bodies = [(role, body.name, body.kind) for role, body in node.bodies.items()]
        words = (node.op, node.title, node.scope, dict(node.metadata), sorted(node.attrs.items()))
        return wiring, value.declared, dict(value.attrs), bodies, words

    return Counter(repr(about(node)) for node in model.nodes())
