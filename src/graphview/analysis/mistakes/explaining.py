"""Chooses the rule for an operator, and checks the devices and element types that met."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import Argument, CallTypes, Node, settings_of
from ...ir import settings as s
from . import layers, losses, tensors
from .attempt import Attempt, Explanation, layer_name

_ONE_TYPE = ("linear", "conv", "attention", "recurrent", "norm", "math")
"""The categories in which some operators take only inputs of one element type."""
_OF_TYPES = r"dtype|\btype\b|element type"


def subject_of(node: Node) -> str:
    """What to call an operator that failed: its layer's name, or else its own."""
    return layer_name(node) or node.op


def explain(
    node: Node, types: CallTypes, message: str, arguments: Sequence[Argument] = ()
) -> Explanation | None:
    """None unless the inputs show a mistake. `message` only ever confirms one."""
    attempt = Attempt(node, types, subject_of(node), message, arguments)
    try:
        return _of_devices(attempt) or _of_sizes(attempt) or _of_types(attempt)
    except (IndexError, ValueError):  # The settings name an axis that these inputs lack.
        return None


def _of_sizes(a: Attempt) -> Explanation | None:
    match settings_of(a.node, a.types):
        case s.Contraction() as product:
            return layers.of_product(a, product)
        case s.Convolution() as convolution:
            return layers.of_convolution(a, convolution)
        case s.Pool() as pool:
            return layers.of_pool(a, pool)
        case s.Normalization() as norm:
            return layers.of_normalization(a, norm)
        case s.Recurrence() as recurrence:
            return layers.of_recurrence(a, recurrence)
        case s.Binary(left, right):
            return tensors.of_broadcast(a, (left.input, right.input))
        case s.Select(condition, if_true, if_false):
            return tensors.of_broadcast(a, (if_false.input, if_true.input, condition))
        case s.Concatenation() as concatenation:
            return tensors.of_concatenation(a, concatenation)
        case s.Reshape() as reshape:
            return tensors.of_reshape(a, reshape)
        case s.ClassLoss() as loss:
            return losses.of_class_loss(a, loss)
        case s.Lookup() as lookup:
            return tensors.of_lookup(a, lookup)
    return None


def _of_devices(a: Attempt) -> Explanation | None:
    # A scalar may stay on the processor.
    devices = {
        at: device
        for at in range(len(a.node.inputs))
        if (device := a.argument(at).device) and a.sizes(at) != ()
    }
    if len(set(devices.values())) < 2 or not a.mentions("device|cuda|mps|meta|should be the same"):
        return None
    advice = "An operator needs all its tensors on one device."
    if sides := _weights_and_input(a, devices):
        return Explanation(
            f"{a.subject} has its weights on {sides[0]} and got an input on {sides[1]}.",
            f"{advice} Move the model and its inputs to the same one.",
        )
    listed = " and ".join(dict.fromkeys(devices.values()))
    return Explanation(f"{a.subject} got tensors on {listed}.", advice)


def _of_types(a: Attempt) -> Explanation | None:
    if a.node.spec.category not in _ONE_TYPE or not a.mentions(_OF_TYPES):
        return None
    inputs = range(len(a.node.inputs))
    dtypes = {at: dtype for at in inputs if (dtype := a.dtype(at)) and dtype != "bool"}
    if len(set(dtypes.values())) < 2:
        return None
    if sides := _weights_and_input(a, dtypes):
        habit = " NumPy makes float64 unless told otherwise." * (sides[1] == "float64")
        return Explanation(
            f"{a.subject} has {sides[0]} weights and got {sides[1]}.",
            f"Convert its input to {sides[0]}.{habit}",
        )
    listed = " and ".join(dict.fromkeys(dtypes.values()))
    return Explanation(f"{a.subject} got {listed}.", "Convert them to one element type.")


def _weights_and_input(a: Attempt, traits: dict[int, str]) -> tuple[str, str] | None:
    """What all the weights have, and what the first input that differs from them has."""
    own = {trait for at, trait in traits.items() if a.is_weight(at)}
    others = [trait for trait in traits.values() if trait not in own]
    return (own.pop(), others[0]) if len(own) == 1 and others else None
