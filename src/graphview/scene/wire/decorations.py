"""What is painted over the picture: colours, highlights, notes, tours and reports."""

from typing import Literal, NotRequired, TypedDict

ReportKind = Literal["fine", "non-finite", "failure", "drift", "warning"]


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
    alarms: NotRequired[list[tuple[str, str]]]
    """What is wrong at a box. It takes the place of the value."""
    floor: NotRequired[float]
    """Where on the ramp the least value lies, if even that should stand out."""
    remarks: NotRequired[list[tuple[str, str]]]
    """A few more words on a box's value, for the table that ranks them."""
    stacks: NotRequired[list[tuple[str, list[str]]]]
    """Each stack's members, if the values are read by depth. They then lie on a log scale."""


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
    library: str
    """The installed package that holds the file. Empty for the user's own code."""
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


class WatchedBox(TypedDict):
    """Where a box's numbers lie in each `WatchedStep`."""

    id: str
    parameters: list[int]
    """Those that train."""
    result: NotRequired[int]
    alarm: NotRequired[str]


class Sprite(TypedDict):
    """The picture for a box's exhibit, or for the feature maps beside it."""

    box: str
    picture: str
    """A PNG as a data address. Empty if the maps are unknown."""
    channels: NotRequired[list[int]]


class PromptState(TypedDict):
    takes: list[str]
    """What the reader can give the model: `text`, `image`, both or neither."""
    text: str
    changes: NotRequired[list[str]]
    """What was silenced or replaced in the run, in words."""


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
    sprites: NotRequired[list[Sprite]]
    prompt: NotRequired[PromptState]
    hasGradients: NotRequired[bool]
    watched: NotRequired[list[WatchedBox]]
    """With these, the page colours any step of a training loop while the kernel is busy."""
