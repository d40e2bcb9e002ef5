"""What the browser asks for, and what the kernel or an exported page answers."""

from typing import Literal, NotRequired, TypedDict

ExportFormat = Literal["html", "svg", "png", "pdf", "dot"]


class SyncRequest(TypedDict):
    """Asks for the traits that the page may have missed. Answered by null, after them."""

    method: Literal["sync"]
    held: int | None
    """The page's revision. The scene is sent only if it is newer. Null asks for every trait."""


class FrontEndRequest(TypedDict):
    """Answered by the front end's source, for a page that cannot find the widget that holds it."""

    method: Literal["frontEnd"]


class DocRequest(TypedDict):
    """Answered by the operator's documentation in Markdown, or by null if it has none."""

    method: Literal["doc"]
    box: str


class TensorRequest(TypedDict):
    """Answered by `TensorStats`."""

    method: Literal["tensor"]
    box: str
    value: str


class CapturedRequest(TypedDict):
    """Answered by `Captured`, or by null if the run did not observe the value."""

    method: Literal["captured"]
    box: str
    value: str
    isGradient: NotRequired[bool]


class GradientsRequest(TypedDict):
    """Answered by a list of `ParameterGradient`, for the parameters that a box holds."""

    method: Literal["gradients"]
    box: str


class ParameterGradient(TypedDict):
    name: str
    text: str
    """The norm of its gradient, or why it has none."""
    value: NotRequired[str]
    """Its id, if it has a gradient to look at."""


class Plane(TypedDict):
    axes: tuple[int, int]
    """Those of the rows and of the columns."""
    index: list[int]
    """A position on every axis. It is ignored on those two."""


class HeatMapRequest(TypedDict):
    """Answered by `HeatMap`. Without a plane, the kernel chooses one."""

    method: Literal["heatMap"]
    box: str
    value: str
    isGradient: NotRequired[bool]
    plane: Plane | None


class HeadRequest(TypedDict):
    """Answered by `HeadMap`, or by null unless the box holds exactly one attention."""

    method: Literal["head"]
    box: str
    head: int


class SheetRequest(TypedDict):
    """Answered by `Sheet`, or by null if the box's result has no feature maps."""

    method: Literal["sheet"]
    box: str
    page: int


class Silence(TypedDict):
    """A whole box, unless a head or a channel is named."""

    box: str
    head: NotRequired[int]
    channel: NotRequired[int]


class RunRequest(TypedDict):
    """Runs the model as before, but for what is given here. Answered by null."""

    method: Literal["run"]
    text: NotRequired[str]
    image: NotRequired[str]
    """A file, in base64."""
    append: NotRequired[int]
    silence: NotRequired[Silence]
    restore: NotRequired[bool]


class SearchRequest(TypedDict):
    """Answered by a list of `RemoteHit`, from the levels that have not been sent."""

    method: Literal["search"]
    query: str


class ExportRequest(TypedDict):
    """Answered by the file, in base64."""

    method: Literal["export"]
    format: ExportFormat
    focus: NotRequired[list[str]]
    """The boxes to draw, if not the whole view."""


class OutputPort(TypedDict):
    box: str
    value: str


class HistoryAction(TypedDict):
    kind: Literal["begin", "undo", "redo"]


class ProbeAction(TypedDict):
    """Changes nothing. Answered by why each input cannot take the source, or by empty text."""

    kind: Literal["probe"]
    source: OutputPort
    targets: list[tuple[str, int]]
    """Each box with the index of an input."""


class ConnectAction(TypedDict):
    kind: Literal["connect"]
    source: OutputPort
    target: tuple[str, int]


class RemoveAction(TypedDict):
    kind: Literal["remove"]
    boxes: list[str]


class AttributeAction(TypedDict):
    kind: Literal["attribute"]
    box: str
    name: str
    text: str


class OutputAction(TypedDict):
    kind: Literal["output"]
    source: OutputPort


EditAction = (
    HistoryAction | ProbeAction | ConnectAction | RemoveAction | AttributeAction | OutputAction
)


class EditRequest(TypedDict):
    """Answered by null. A refusal is the reply's error."""

    method: Literal["edit"]
    serial: int
    action: EditAction


class TensorStats(TypedDict):
    rows: list[tuple[str, str]]
    """Minimum, maximum, mean and the like."""
    histogram: list[int]
    """Equal bins over the finite values. Empty if there are none."""
    bounds: tuple[str, str]
    sample: str
    """The first elements."""


class Captured(TypedDict):
    stats: TensorStats
    range: str
    flaws: str
    """The counts of NaNs and infinities, in words."""
    kept: bool
    """Its elements were within the memory budget."""
    canMap: bool


class HeatMap(TypedDict):
    plane: Plane
    shape: list[int]
    """A vector is given as one row."""
    rank: int
    block: tuple[int, int]
    """How many rows and columns a cell stands for. It holds their NaN, else one that stands out."""
    cells: str
    """Row by row as little-endian float64, in base64."""
    names: NotRequired[list[str]]
    """Of the axes. An unknown one has the empty name."""


class HeadSide(TypedDict):
    """The queries or the keys of an attention."""

    size: int
    block: int
    """How many of them a cell stands for. It holds their highest weight."""
    tokens: NotRequired[list[str]]
    box: NotRequired[str]
    """The input that shows those tokens."""


class ImagePatches(TypedDict):
    """The keys lie over this image row by row, after `first` others."""

    picture: str
    rows: int
    columns: int
    first: int


class HeadMap(TypedDict):
    head: int
    heads: int
    queries: HeadSide
    keys: HeadSide
    cells: str
    """Row by row as little-endian shares of 65,535, in base64."""
    patches: NotRequired[ImagePatches]


class Tiles(TypedDict):
    picture: str
    columns: int
    count: int


class Sheet(TypedDict):
    """One page of a result's channels."""

    page: int
    first: int
    channels: int
    maps: Tiles
    kernels: NotRequired[Tiles]


class ModuleBoxes(TypedDict):
    """All the boxes that stand for the module that a search names."""

    boxes: list[str]
    open: list[str]
    """The boxes around them."""


class RemoteHit(TypedDict):
    box: str
    label: str
    name: str
    path: list[str]
    """The boxes to open, outermost first."""
    module: NotRequired[ModuleBoxes]


class PageDoc(TypedDict):
    text: str
    boxes: list[str]


class PageTensor(TypedDict):
    pins: list[tuple[str, str]]
    """Each box that shows it, with the value's id there."""
    stats: NotRequired[TensorStats]
    """Absent if it could not be read."""


class PageValue(TypedDict):
    box: str
    value: str
    captured: Captured
    first: NotRequired[HeatMap]
    elements: NotRequired[str]
    """The whole tensor as little-endian float64, in base64."""


class PageMaps(TypedDict):
    box: str
    heads: list[HeadMap]
    sheets: list[Sheet]


class PageVersion(TypedDict):
    forward: str
    """The packed `Delta` from the version before to this one. Empty for the first."""
    back: str
    """Its reverse."""
    decorations: str
    docs: list[tuple[int, list[str]]]
    """Each index into the page's docs, with the boxes that it describes in this version."""
    tensors: NotRequired[list[PageTensor]]


class PageAnswers(TypedDict):
    """What an exported page knows in place of a kernel."""

    docs: list[PageDoc]
    tensors: NotRequired[list[PageTensor]]
    partial: bool
    """Some levels were left out."""
    versions: NotRequired[list[PageVersion]]
    values: NotRequired[list[PageValue]]
    maps: NotRequired[list[PageMaps]]


Request = (
    SyncRequest
    | FrontEndRequest
    | DocRequest
    | TensorRequest
    | CapturedRequest
    | GradientsRequest
    | HeatMapRequest
    | HeadRequest
    | SheetRequest
    | RunRequest
    | SearchRequest
    | ExportRequest
    | EditRequest
)


class RequestMessage(TypedDict):
    kind: Literal["request"]
    id: str
    """Unique across front ends, because every one of them hears every reply."""
    request: Request


Result = (
    str
    | TensorStats
    | Captured
    | HeatMap
    | HeadMap
    | Sheet
    | list[RemoteHit]
    | list[ParameterGradient]
    | list[str]
    | int
    | None
)


class ReplyMessage(TypedDict):
    kind: Literal["reply"]
    id: str
    result: NotRequired[Result]
    error: NotRequired[str]


class LoaderTraits(TypedDict):
    """What the loader needs of a widget's state. An exported page has none of it."""

    _widget_id: str
    """The widget's own model id, which anywidget does not pass on."""
    _front_end: str | None
    """A reference to the hidden widget whose `source` is the front end."""
    _is_imported: NotRequired[bool]
    """A loader without a view sets this once the page has the front end."""
