"""The widget's traits, and the types of those that are not packed levels or decorations."""

from typing import Literal, NotRequired, TypedDict

from ...ir import Category
from .levels import Revision

Direction = Literal["down", "right", "up", "left"]
TraceDirection = Literal["upstream", "downstream"]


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


class WatchedStep(TypedDict):
    """One backward pass, as norms. -1 stands for none, and -2 for one that is not finite."""

    number: int
    loss: NotRequired[float]
    gradients: list[float]
    weights: list[float]
    updates: list[float]
    changes: list[float]
    activations: list[float]
    skipped: NotRequired[Literal[True]]
    """Its scaled gradients overflowed, so the loop dropped it."""


class WatchLog(TypedDict):
    steps: list[WatchedStep]
    firstWeights: list[float]
    isLive: bool
    firstFault: int | None
    """The number of the first step with a NaN."""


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
    _watch: str
    """`WatchLog`, packed, or the empty string."""
    _watch_tail: str
    """The steps that follow those of the log, packed."""
    _edits: EditState
    _color: str
    """Two-way, like all below: `category`, `parameters`, or an overlay's name."""
    _watch_step: int | None
    """The number of the step on show, or null for the latest."""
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
