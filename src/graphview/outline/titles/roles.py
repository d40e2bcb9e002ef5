"""The heading of a recognised block."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...ir import CallTypes, Node, settings_of
from ...ir.settings import Contraction, Convolution, Lookup
from ..attention_facts import AttentionFacts
from ..blocks import AttentionAnatomy, Block, FeedForwardAnatomy, MixtureAnatomy
from .attention import PROJECTION_ROLES, attention_heading, core_heading, projection_heading
from .heading import Heading, Topic, by, known, widths
from .operators import NAMES, operator_heading, table_size

_FIXED: Mapping[str | None, Heading] = {
    role: Heading(title, topic=topic, evidence=evidence)
    for role, title, topic, evidence in list[tuple[str, str, Topic | None, str]]([
        ("round_trip", "Quantise and back", None, "A quantisation is undone at once."),
        ("rotary", "Rotary", "rotary", "Pairs of features are mixed as a rotation mixes them."),
        ("mask", "Mask", "mask", "Only attention reads it, and applies it to the scores."),
        ("position_bias", "Position bias", "position_bias",
         "Numbers from a learned table are added to the scores of attention."),
        ("position_embedding", "Position embedding", "position_embedding",
         "A vector for each position, the same for every input, is added before attention."),
        ("class_token", "Class token", "class_token",
         "One stored vector is joined to the sequence before attention."),
        ("residual", "Residual block", "residual", "A branch of layers is added to its shortcut."),
        ("bottleneck", "Bottleneck", "bottleneck",
         "A 1×1, a wider and a widening 1×1 convolution are added to their shortcut."),
        ("inverted_residual", "Inverted residual", "inverted_residual",
         "A depthwise convolution is followed by a 1×1 convolution without activation."),
        ("squeeze_excitation", "Squeeze-and-excitation", "squeeze_excitation",
         "A tensor is multiplied by a gate that two layers compute from its global average."),
        ("inception", "Inception module", "inception",
         "Branches with different kernels start from one tensor and are concatenated."),
        ("dense_layer", "Dense layer", "dense_layer",
         "It reads the concatenated results of all the layers before it in its block."),
        ("dense_block", "Dense block", "dense_block",
         "Each of its layers reads the concatenated results of all those before it."),
        ("separable", "Depthwise separable conv", "depthwise_conv",
         "A depthwise convolution is followed by a 1×1 convolution."),
        ("normal_cell", "Normal cell", "normal_cell",
         "Pairs of branches from two earlier tensors are added, and the sums are concatenated."),
        ("reduction_cell", "Reduction cell", "reduction_cell",
         "Pairs of strided branches are added, and the sums are concatenated."),
        ("channel_shuffle", "Channel shuffle", "channel_shuffle",
         "The channels are split into groups, which a transposition interleaves."),
        ("global_pool", "Global average pool", "global_pool",
         "It is a mean over the axes that the convolution before it slides along."),
        ("first_token", "First token", "first_token",
         "It keeps only the first position of a transformer's result."),
        ("lstm_cell", "LSTM cell", "lstm", "Three sigmoid gates steer a memory and its tanh."),
        ("gru_cell", "GRU cell", "gru", "Two sigmoid gates blend a candidate with the state."),
    ])
}  # fmt: skip
_PROJECTIONS: Mapping[str | None, tuple[str, Topic, str]] = {
    "gate": ("Gate", "gate", "Its activated result multiplies that of another projection."),
    "up": ("Up", "up", "Its result is multiplied by a gate."),
    "gate_and_up": ("Gate and up", "gate", "One half of its result gates the other."),
    "down": ("Down", "down", "It returns a gated product to the width of the stream."),
    "output_head": (
        "Output head",
        "output_head",
        "It gives one score for each token of the table.",
    ),
    "classifier": ("Classifier", "classifier", "The last projection of pooled or softmax scores."),
}


def role_heading(block: Block, around: Block | None, types: CallTypes) -> Heading | None:
    """`around` is the nearest block that holds it. None where its name says as much."""
    role, anatomy = block.role, block.anatomy
    if isinstance(anatomy, AttentionAnatomy):
        facts = AttentionFacts.of(anatomy, types)
        return attention_heading(facts) if role == "attention" else core_heading(facts)
    if role in PROJECTION_ROLES and around and isinstance(around.anatomy, AttentionAnatomy):
        found = projection_heading(role, AttentionFacts.of(around.anatomy, types))
        return replace(found, notes=known(*found.notes, _adapter(block)))
    if isinstance(anatomy, FeedForwardAnatomy):
        found = _feed_forward(anatomy, types)
        is_shared = around is not None and around.role == "mixture"
        return replace(found, title="Shared expert") if is_shared else found
    if isinstance(anatomy, MixtureAnatomy):
        return _mixture(block, anatomy, types)
    if role == "transformer_layer":
        return _transformer_layer(block, types)
    if role == "branch_pair":
        layers = (member for member in block.members if member.category in ("conv", "pool"))
        kinds = (own.kind for member in layers if (own := _layer(member, types)))
        return Heading("Sum of two branches", known(*dict.fromkeys(kinds)), "sum")
    if role in _PROJECTIONS:
        title, topic, evidence = _PROJECTIONS[role]
        notes = known(widths(*features(block.node, types)), *_after(block, types), _adapter(block))
        return Heading(title, notes, topic, evidence)
    if role in ("token_embedding", "patch_embedding"):
        return _embedding(block, types)
    if role == "inverted_residual" and not any(member.meaning == "add" for member in block.members):
        return replace(_FIXED[role], notes=("no shortcut",))
    return _FIXED.get(role) or _layer(block, types)


def features(node: Node, types: CallTypes) -> tuple[int | None, int | None]:
    found = settings_of(node, types)
    if isinstance(found, Convolution):
        return found.in_channels, found.out_channels
    return (
        (found.in_features, found.out_features) if isinstance(found, Contraction) else (None, None)
    )


def _layer(block: Block, types: CallTypes) -> Heading | None:
    """A layer is titled as its main operator, and lists what follows that."""
    if block.role == "formula":
        named = operator_heading(block, types) if block.meaning else Heading("Normalisation")
        return named and replace(named, evidence="Its operators spell the formula out.")
    main = next((member for member in block.members if member.node is block.node), None)
    if main is None:
        return operator_heading(block, types)
    own = role_heading(main, None, types)
    followers = (NAMES.get(m.meaning) for m in block.members if m is not main)
    notes = known(*(own.notes if own else ()), *followers, _adapter(block))
    return own and replace(own, notes=tuple(dict.fromkeys(notes)))


def _adapter(layer: Block) -> str:
    """A projection that holds three was found to have an adapter."""
    counts = (sum(m.is_projection for m in each.members) for each in layer.walk())
    return "low-rank adapter" if 3 in counts else ""


def _after(block: Block, types: CallTypes) -> tuple[str, ...]:
    """The norm and activation of a layer that has a role."""
    fused = settings_of(block.node, types)
    own = fused.activation if isinstance(fused, Contraction | Convolution) else None
    followers = (each.meaning for each in block.walk() if each.category in ("norm", "activation"))
    return known(*(NAMES.get(meaning) for meaning in dict.fromkeys([own, *followers])))


def _embedding(block: Block, types: CallTypes) -> Heading:
    found = settings_of(block.node, types)
    if isinstance(found, Convolution):
        notes = known(
            found.kernel and f"{by(found.kernel)} patches", widths(*features(block.node, types))
        )
        evidence = "Its windows cut the input without overlap, and attention follows."
        return Heading("Patch embedding", notes, "patch_embedding", evidence)
    evidence = "An input of the model indexes it, and no other table fits a vocabulary better."
    has_more = isinstance(found, Lookup) and found.added_tables
    return Heading(
        "Embeddings" if has_more else "Token embedding",
        known(table_size(block.node, types)),
        "token_embedding",
        evidence,
    )


def _feed_forward(anatomy: FeedForwardAnatomy, types: CallTypes) -> Heading:
    (width, _), (hidden, out) = features(anatomy.up, types), features(anatomy.down, types)
    notes = known(widths(width, hidden, out), NAMES.get(anatomy.activation))
    if anatomy.is_gated:
        evidence = "One projection gates another, and a third returns to the first width."
        return Heading("Gated feed-forward", notes, "gated_feed_forward", evidence)
    evidence = "Two projections around an activation return to the first width."
    return Heading("Feed-forward", notes, "feed_forward", evidence)


def _mixture(block: Block, anatomy: MixtureAnatomy, types: CallTypes) -> Heading:
    count, active = anatomy.count, anatomy.active
    evidence = (
        f"A projection scores {count} sets of weights, and the best scores choose among them."
    )
    if block.role == "router":
        notes = known(widths(*features(anatomy.router, types)), active and f"picks {active}")
        return Heading("Router", notes, "router", evidence)
    share = f"{active} of {count} active" if active else f"{count} experts"
    if block.role == "mixture":
        return Heading("Mixture of experts", (share,), "mixture", evidence)
    twin = next(
        (m.anatomy for m in block.members if isinstance(m.anatomy, FeedForwardAnatomy)), None
    )
    each = _feed_forward(twin, types).notes if twin else ()
    return Heading(f"{count} experts", known(active and share, *each), "experts", evidence)


def attentions_of(layer: Block, types: CallTypes) -> list[AttentionFacts]:
    """Those of a transformer layer, in order."""
    members = (block for block in layer.members if block.role == "attention")
    anatomies = (member.anatomy for member in members)
    return [
        AttentionFacts.of(each, types) for each in anatomies if isinstance(each, AttentionAnatomy)
    ]


def _transformer_layer(block: Block, types: CallTypes) -> Heading:
    attentions = attentions_of(block, types)
    evidence = "Attention and a feed-forward part are added to one stream."
    if any(facts.anatomy.is_cross for facts in attentions):
        return Heading(
            "Decoder layer", (), "decoder_layer", f"{evidence} It reads another sequence."
        )
    causal = attentions[0].is_causal if attentions else None
    if causal is None:
        return Heading("Transformer layer", (), "transformer_layer", evidence)
    if causal:
        return Heading("Decoder layer", (), "decoder_layer", f"{evidence} Its attention is causal.")
    return Heading("Encoder layer", (), "encoder_layer", f"{evidence} Its attention is not causal.")
