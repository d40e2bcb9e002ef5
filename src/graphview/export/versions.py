"""What a page needs to step through versions without a kernel."""

from __future__ import annotations

from ..scene.delta import diff
from ..scene.packing import pack, unpack
from ..scene.wire.levels import Snapshot
from ..scene.wire.messages import PageAnswers, PageVersion
from .contents import page_contents
from .state import ViewState


def add_versions(answers: PageAnswers, state: ViewState, *, weights: bool) -> None:
    """The deltas lie between whole pages' contents, so they withhold what a page withholds."""
    if state.versions is None:
        return
    texts: dict[str, int] = {}
    previous: Snapshot | None = None
    answers["versions"] = []
    for each in state.versions():
        traits, own = page_contents(each, weights=weights)
        snapshot: Snapshot = unpack(traits["_snapshot"]["data"])
        version: PageVersion = {
            "forward": pack(diff(previous, snapshot)) if previous else "",
            "back": pack(diff(snapshot, previous)) if previous else "",
            "decorations": traits["_decorations"],
            "docs": [(texts.setdefault(d["text"], len(texts)), d["boxes"]) for d in own["docs"]],
        }
        if "tensors" in own:
            version["tensors"] = own["tensors"]
        answers["versions"].append(version)
        answers["partial"] |= own["partial"]
        previous = snapshot
    answers["docs"] = [{"text": text, "boxes": []} for text in texts]
    answers.pop("tensors", None)
