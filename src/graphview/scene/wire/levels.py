"""The picture: levels of boxes and links, and the deltas between them."""

from typing import Literal, NotRequired, TypedDict

from ...ir import Category
from ...outline.titles import Glyph, Topic

BoxKind = Literal[
    "op", "input", "output", "tensor", "group", "repeat", "function", "fusion", "branch", "loop",
    "idle",
]  # fmt: skip
SideInput = Literal["mask", "bias", "positions", "cache", "encoder", "context"]


class ValueInfo(TypedDict):
    """A value as one level sees it."""

    id: str
    name: NotRequired[str]
    """Absent when it equals the id."""
    dtype: NotRequired[str]
    """Short: f32, bf16, i64, u8, bool, string."""
    shape: NotRequired[list[str]]
    """Absent for an unknown rank. Symbols are abbreviated, and an unknown dimension is `?`."""
    container: NotRequired[str]
    """The whole type, when it is no plain tensor."""
    constant: NotRequired[Literal["constant", "weight"]]
    preview: NotRequired[str]
    """Every element of a small constant."""
    attrs: NotRequired[list[tuple[str, str]]]


class Pin(TypedDict):
    """An argument or a result of a box."""

    name: str
    """The operator's name for it. Empty on a group."""
    value: NotRequired[str]
    """An id in the level's values. Absent for an omitted argument."""
    inside: NotRequired[Literal[True]]
    """It has no link, because it is a constant or folded operators compute it."""


class BoxChange(TypedDict):
    """How a box differs from the earlier version. A removed one is no part of the model."""

    kind: Literal["fused", "changed", "added", "removed"]
    text: NotRequired[str]
    """What a fusion replaced, or the aspects that changed."""
    attrs: NotRequired[list[tuple[str, str, str]]]
    """A name, then its text before and after."""
    types: NotRequired[list[tuple[str, str, str]]]


class StackVariant(TypedDict):
    """The members of a stack that have one structure."""

    members: list[tuple[int, str]]
    """Each one's number in the stack, and its box."""
    text: str
    """Which they are: `the first of 6`, `every other layer: sliding window`. Empty for all."""


class UnseenSegment(TypedDict):
    """The part in one level of a dependency that is not drawn. It ends at the box that lists it."""

    port: str
    source: NotRequired[str]
    """The box that it comes from. Absent for the level's frame."""
    leaves: NotRequired[Literal[True]]
    """It leads from the box that lists it to the frame instead."""
    outerPort: NotRequired[str]
    """The port on the frame, where it is not `port`."""
    control: NotRequired[Literal[True]]
    """Its target waits for a call to end."""
    steers: NotRequired[Literal[True]]
    onlyForward: NotRequired[Literal[True]]
    """Its source only shows the value, so a trace upstream does not go there."""


class Slab(TypedDict):
    """The sizes of one example's feature map."""

    channels: int
    height: int
    width: int
    text: str
    """The same sizes, in the tensor's own order."""
    maps: NotRequired[int]
    """How many of its channels a run shows in the slab's place."""


class TokensExhibit(TypedDict):
    kind: Literal["tokens"]
    tokens: list[tuple[int, str]]
    """Each position and its text. The position -1 stands for those that are left out."""


class ImageExhibit(TypedDict):
    kind: Literal["image"]
    width: int
    height: int


class HeadsExhibit(TypedDict):
    kind: Literal["heads"]
    count: int
    columns: int
    side: int


class Bar(TypedDict):
    label: str
    share: float
    before: NotRequired[float]
    """The share without the run's replacements."""
    token: NotRequired[int]
    """Its id, if it can be appended to the text."""


class PredictionExhibit(TypedDict):
    kind: Literal["prediction"]
    heading: str
    bars: list[Bar]


Exhibit = TokensExhibit | ImageExhibit | HeadsExhibit | PredictionExhibit


class WireBox(TypedDict):
    """A box. It is the same whether it is open or closed."""

    id: str
    kind: BoxKind
    label: str
    """What its author or its format calls it. Search finds it by this too."""
    title: NotRequired[str]
    """The heading that is drawn, where that is not `label`."""
    detail: NotRequired[str]
    """A second line, or the text after an open frame's title."""
    note: NotRequired[str]
    """A third line while it is closed. It takes the place of `shapes`."""
    glyph: NotRequired[Glyph]
    """It joins two paths, and is drawn as a small circle."""
    topic: NotRequired[Topic]
    """What the inspector explains about it."""
    evidence: NotRequired[str]
    """What in the graph shows that its title is true."""
    settings: NotRequired[list[str]]
    """All the notes on its role, of which the box shows those that fit."""
    wrapper: NotRequired[Literal[True]]
    """A call that holds the whole model, so that its frame says nothing."""
    variants: NotRequired[list[StackVariant]]
    """Of a stack, its members by structure, in the order of their first members."""
    slab: NotRequired[Slab]
    """Its result, where that is a new stage of a convolutional network."""
    exhibit: NotRequired[Exhibit]
    """What it shows of a run while it is closed. A picture comes apart, as a `Sprite`."""
    shapes: NotRequired[str]
    """The main shapes in and out, for a third line while it is closed."""
    category: Category
    op: NotRequired[str]
    domain: NotRequired[str]
    name: NotRequired[str]
    """The node's whole name, or the scope's path."""
    canOpen: NotRequired[Literal[True]]
    """Its inside is the level with the same id, which may not have been sent yet."""
    repeat: NotRequired[int]
    differences: NotRequired[list[tuple[str, str]]]
    """What differs between a stack's members, and how."""
    inferred: NotRequired[Literal[True]]
    """The group comes from the graph's structure, not from its author."""
    ops: NotRequired[int]
    """How many operators it stands for, if more than one."""
    parameters: NotRequired[int]
    inputs: list[Pin]
    outputs: list[Pin]
    attrs: NotRequired[list[tuple[str, str]]]
    facts: NotRequired[list[tuple[str, str]]]
    """For the inspector: its class, its source line and the like."""
    folded: NotRequired[list[tuple[str, str]]]
    """The operator and name of each node that is folded into it."""
    foldedValues: NotRequired[list[str]]
    """The names of the constants that those read and the values they make, apart from its pins."""
    modules: NotRequired[list[str]]
    """The dotted paths of the modules that it stands for, alone or with other boxes."""
    reach: NotRequired[list[tuple[str, list[str]]]]
    """The output ports that an input port reaches. A port not listed reaches all of them.

    The empty port stands for the box's own operators, without the folded ones.
    """
    unseen: NotRequired[list[UnseenSegment]]
    change: NotRequired[BoxChange]
    changesHeld: NotRequired[int]
    """How many changed nodes lie in it, besides its own."""
    precomputed: NotRequired[list[tuple[str, str]]]
    """The operator and name of each earlier node that became one of its constants."""
    failed: NotRequired[Literal["here", "inside"]]
    """Where the model's call stopped."""
    idle: NotRequired[str]
    """It stands for layers that never ran, and has no links. This is their frame's heading."""


class Segment(TypedDict):
    """The part of a link that lies in one level.

    An end whose box is the empty string lies on the level's own frame. It continues in the
    parent level, in the segments that meet the frame's box at the same port.
    """

    id: str
    source: str
    target: str
    port: str
    """The id of its value in the level's values. A control link's port has no value."""
    sourcePort: NotRequired[str]
    """The port at the source, where it is not `port`: a call names a value anew."""
    targetPort: NotRequired[str]
    argument: NotRequired[str]
    """The target's name for this input, where the order of its arguments matters."""
    side: NotRequired[SideInput]
    """What the attention in its target takes it as. It is no part of the main path."""
    skip: NotRequired[Literal[True]]
    """It leads from the way down of a U to the way up."""
    control: NotRequired[Literal[True]]
    back: NotRequired[Literal[True]]
    """A real back edge of a loop."""
    stub: NotRequired[Literal[True]]
    """So many boxes read the value that each shows a labelled stub instead of a line."""
    steers: NotRequired[Literal[True]]
    """It decides what the target runs, as a condition does, so it affects all of its inside."""
    ghost: NotRequired[Literal[True]]
    """Only the earlier version had it."""
    refused: NotRequired[Literal[True]]
    """It carries an input of the operator that failed."""


class Level(TypedDict):
    """The inside of one box, or of the whole model when the id is the empty string."""

    id: str
    boxes: list[WireBox]
    """In reading order."""
    links: list[Segment]
    values: list[ValueInfo]


class WireRewrite(TypedDict):
    kind: Literal["fused", "changed", "added", "removed", "folded"]
    text: str
    count: int
    stops: list[int]
    """Where to see it, as indices of `places`."""


class ChangeList(TypedDict):
    headline: str
    littleMatched: bool
    rewrites: list[WireRewrite]
    places: list[tuple[str, int]]
    """In reading order, each box with the index of the one around it, or -1."""


class Facts(TypedDict):
    """The fact sheet, in words."""

    phrases: list[str]
    """The most telling facts, for the status line."""
    sections: list[tuple[str, list[tuple[str, str]]]]
    """Each title, with its labels and their texts."""
    shares: list[tuple[str, str, int]]
    """Where the parameters lie: a kind of layer, its share as text, and its count."""


class Summary(TypedDict):
    name: str
    description: str
    ops: int
    parameters: int
    symbols: list[tuple[str, str]]
    """Each abbreviation in shapes, with the model's own name for that dimension."""
    warnings: list[str]
    changes: NotRequired[ChangeList]
    facts: NotRequired[Facts]
    """They come with the last stage of a scene."""
    canTrain: NotRequired[Literal[True]]
    """It is a live model, which knows which of its parameters train."""
    failed: NotRequired[Literal[True]]
    """The model's call stopped, so the levels hold only what ran."""


class Snapshot(TypedDict):
    summary: Summary
    levels: list[Level]


class LevelDelta(TypedDict):
    """Removes by id, then replaces by id or appends. A level that is not held starts empty."""

    id: str
    boxes: NotRequired[list[WireBox]]
    links: NotRequired[list[Segment]]
    values: NotRequired[list[ValueInfo]]
    removedBoxes: NotRequired[list[str]]
    removedLinks: NotRequired[list[str]]
    removedValues: NotRequired[list[str]]
    order: NotRequired[list[str]]
    """The ids of all boxes, when appending does not give their order."""


class Delta(TypedDict):
    summary: NotRequired[Summary]
    levels: NotRequired[list[LevelDelta]]
    removedLevels: NotRequired[list[str]]


class Revision(TypedDict):
    """A snapshot at `rev`, or the delta that leads from `rev - 1` to it."""

    rev: int
    data: str
    """JSON, compressed with zlib, in base64."""
