"""A stand-in for the browser: it hears a widget's comm and rebuilds the scene from traits."""

import base64
import json
import zlib
from unittest.mock import Mock


def unpack(text):
    return json.loads(zlib.decompress(base64.b64decode(text)))


def comparable(snapshot):
    """Only the order of boxes matters."""
    levels = {
        level["id"]: {
            "boxes": level["boxes"],
            "links": {link["id"]: link for link in level["links"]},
            "values": {value["id"]: value for value in level["values"]},
        }
        for level in snapshot["levels"]
    }
    return json.loads(json.dumps({"summary": snapshot["summary"], "levels": levels}))


def apply(snapshot, delta):
    levels = {level["id"]: level for level in snapshot["levels"]}
    for gone in delta.get("removedLevels", []):
        del levels[gone]
    for change in delta.get("levels", []):
        level = {"id": change["id"]}
        for field in ("boxes", "links", "values"):
            items = {item["id"]: item for item in levels.get(change["id"], {}).get(field, [])}
            for gone in change.get(f"removed{field.title()}", []):
                del items[gone]
            items.update((item["id"], item) for item in change.get(field, []))
            order = change.get("order", items) if field == "boxes" else items
            level[field] = [items[id] for id in order]
        levels[change["id"]] = level
    return {"summary": delta.get("summary", snapshot["summary"]), "levels": list(levels.values())}


def scene_from(traits):
    rev, scene = traits["_snapshot"]["rev"], unpack(traits["_snapshot"]["data"])
    for batch in [*traits["_log"], *filter(None, [traits["_batch"]])]:
        if batch["rev"] > rev:
            assert batch["rev"] == rev + 1, "a gap"
            rev, scene = batch["rev"], apply(scene, unpack(batch["data"]))
    return scene


class FrontEnd:
    def __init__(self, view):
        self.view = view
        self.traits = json.loads(json.dumps(view.get_state()))
        self.messages = []
        view._send = self._hear
        if getattr(view.comm, "kernel", True) is None:
            # ipywidgets 7 sends no change unless the comm has a kernel.
            view.comm._trait_values["kernel"] = Mock()

    def _hear(self, message, buffers=None):
        self.messages.append(json.loads(json.dumps(message, allow_nan=False)))
        self.traits.update(self.messages[-1].get("state", {}))

    @property
    def bytes_heard(self):
        return sum(len(json.dumps(message)) for message in self.messages)

    @property
    def scene(self):
        self.view._controller.settle()
        return scene_from(self.traits)

    @property
    def boxes(self):
        return {box["id"]: box for level in self.scene["levels"] for box in level["boxes"]}

    @property
    def decorations(self):
        return unpack(self.traits["_decorations"])

    def write(self, **state):
        self.view.set_state(state)

    def ask(self, **request):
        self.view._handle_custom_msg({"kind": "request", "id": "1", "request": request}, [])
        return next(m["content"] for m in reversed(self.messages) if m["method"] == "custom")


def connect(view):
    """A front end that has received everything the kernel sends unasked."""
    front = FrontEnd(view)
    view._controller.finish()
    return front
