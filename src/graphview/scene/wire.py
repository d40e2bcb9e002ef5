"""The state that the kernel and the browser share.

js/src/wire.ts is generated from it and messages.py. Numbers that JSON cannot carry exactly
travel as text. Ids are arbitrary strings, so collections are lists, never objects keyed by id.
"""

from typing import Literal, NotRequired, TypedDict

from ..ir import Category
from ..outline.titles import Glyph, Topic

BoxKind = Literal[
    "op", "input", "output", "tensor", "group", "repeat", "function", "fusion", "branch", "loop",
    "idle",
]  # fmt: skip
Direction = Literal["down", "right", "up", "left"]
ReportKind = Literal["fine", "non-finite", "failure", "drift"]
SideInput = Literal["mask", "bias", "positions", "cache", "encoder", "context"]
TraceDirection = Literal["upstream", "downstream"]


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


class OverlayClass(TypedDict):
    label: str
    color: NotRequired[str]
    """Any CSS colour. If absent, the front end picks one."""


class Overlay(TypedDict):
    """Data that colours boxes. A box without a value is drawn as having none, never as zero."""

    name: str
    title: str
    unit: NotRequired[str]
    classes: NotRequired[list[OverlayClass]]
    """If present, values index this list. Otherwise they lie on a scale."""
    values: list[tuple[str, float]]
    total: NotRequired[float]
    """The whole model's amount, where the values add up."""
    note: NotRequired[str]
    ranking: NotRequired[str]
    """The title of the table that ranks the boxes, where "Heaviest blocks" would not fit."""
    flags: NotRequired[list[tuple[str, str]]]
    """Why a box has no value. On a box that has one, it means that the value is a lower bound."""


class Highlight(TypedDict):
    color: str
    boxes: list[str]
    holders: list[tuple[str, int]]
    """The groups around those boxes, each with how many it holds."""


class TourStep(TypedDict):
    caption: str
    boxes: NotRequired[list[str]]
    """Where the camera goes. Absent for the whole model, and empty if an update removed them."""
    open: list[str]
    """The groups to open, whose levels are sent."""
    highlights: list[Highlight]


class Tour(TypedDict):
    serial: int
    """Another one means another tour."""
    steps: list[TourStep]
    closes: list[str]
    """The groups that are open only during the steps that list them."""


class SourceLines(TypedDict):
    place: str
    """The file's name and the line, without folders."""
    line: int
    lines: list[tuple[int, str]]


class RunReport(TypedDict):
    """What came of a run, of comparing two, or of a call that failed."""

    kind: ReportKind
    headline: str
    notes: list[str]
    way: list[str]
    """The box that it is about, after the groups around it. Empty if there is none."""
    title: NotRequired[str]
    """For the inspector of that box."""
    explanation: NotRequired[str]
    """What follows the headline of a common mistake."""
    code: NotRequired[SourceLines]
    error: NotRequired[str]
    speaker: NotRequired[str]
    """Whose words `error` is."""
    inputs: NotRequired[list[tuple[str, str]]]
    """The name and shape of each input of a failing operator."""
    tensors: NotRequired[list[tuple[str, str]]]
    """If the operator is folded into that box, the id and label of each value that it touches."""


class Decorations(TypedDict):
    """What is painted over the levels that have been sent."""

    overlays: list[Overlay]
    highlights: list[Highlight]
    notes: NotRequired[list[tuple[str, str]]]
    """Each box that has a note, and its text in Markdown. The levels that hold them are sent."""
    tour: NotRequired[Tour]
    reports: NotRequired[list[RunReport]]
    run: NotRequired[str]
    """The id of the run whose tensors the kernel holds."""


class Trace(TypedDict):
    boxes: list[str]
    direction: TraceDirection


class Focus(TypedDict):
    """Asks each view to move its camera. Only a new `serial` counts."""

    serial: int
    boxes: list[str]
    insets: NotRequired[Literal[True]]
    """The camera goes to their insets, which then show in a view of any width."""


class CameraPlace(TypedDict):
    """Where a camera is, told by a box, so that it holds in a layout that is made afresh."""

    box: str
    x: float
    """Where the box's upper left corner is in the picture's part of the screen, in pixels."""
    y: float
    scale: float
    width: int
    """The size of the whole view at the time, with its panels."""
    height: int
    direction: Direction


class Bookmark(TypedDict):
    """Where the camera last came to rest, and what it had been asked to show by then."""

    place: NotRequired[CameraPlace]
    """Absent if the camera would choose its place again by itself."""
    focus: int
    """The serial of `_focus`, or 0."""
    step: str
    """The tour's serial and step, or the empty string."""
    selected: str
    """The box selected last, or the empty string."""


class VersionList(TypedDict):
    labels: list[str]
    shown: int
    """The one that the levels show. `version` is ahead of it until the kernel has answered."""
    error: NotRequired[str]
    """Why the last one that was asked for is not shown."""
    marksHidden: NotRequired[bool]
    """Whether edits have taken away the marks of what changed since the version before."""


class MemorySpace(TypedDict):
    name: str
    peak: int
    live: int
    step: int
    capacity: int | None


class MemoryTensor(TypedDict):
    name: str
    type: str
    space: str
    offset: int
    size: int
    first: int
    last: int
    shares: int
    """The index of the tensor that it lies within, or -1."""
    box: int
    category: Category


class MemoryChart(TypedDict):
    """A memory plan. Boxes are indices into `boxes`, and -1 is none."""

    version: int
    sizes: str
    """What it was planned for: the sizes that were given, or else the inputs' fixed shapes."""
    spaces: list[MemorySpace]
    boxes: list[tuple[str, int]]
    """Each id with its frame, which comes earlier in the list."""
    steps: list[tuple[str, int]]
    """Each operator type with its box."""
    tensors: list[MemoryTensor]
    unknown: list[str]
    notes: list[str]


class EditState(TypedDict):
    serial: int
    """Counts the scenes since editing began. A request for an earlier one is refused."""
    done: NotRequired[list[str]]
    """What each edit did, oldest first."""
    undone: NotRequired[list[str]]
    obstacle: NotRequired[str]
    """Why this model cannot be edited."""


class Traits(TypedDict):
    """The widget's state. It alone is enough to draw the picture."""

    _snapshot: Revision
    _log: list[Revision]
    """The deltas between the snapshot and `_batch`. It may lag until the kernel is idle."""
    _batch: Revision | None
    """The latest delta."""
    _latest: int
    """The newest revision, announced when idle, so that a lost last message shows as a gap."""
    _decorations: str
    """`Decorations`, packed like a revision's data."""
    _focus: Focus | None
    _progress: str
    """What the kernel is still working on, or the empty string."""
    _versions: VersionList | None
    _memory: str
    """`MemoryChart`, packed, or the empty string."""
    _edits: EditState
    _color: str
    """Two-way, like all below: `category`, `parameters`, or an overlay's name."""
    _trace: Trace | None
    _editing: bool
    _bookmark: Bookmark | None
    selection: list[str]
    expanded: list[str]
    insets: list[str]
    """The boxes whose insides are drawn beside the overview. For a stack, one of its members."""
    height: int
    direction: Direction
    plumbing: bool
    version: int
    step: int | None
    """The index of the tour's current step, or null while it is closed."""
