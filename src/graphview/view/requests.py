"""Answers what a front end asks for: documentation, weights, distant search hits, files."""

from __future__ import annotations

import base64

from ..editing.errors import EditError
from ..export import render
from ..export.focusing import focused
from ..export.values import with_values
from ..ir import ModelError
from ..scene.captured import describe_captured, held_at, map_captured, parameter_gradients
from ..scene.exhibits.heads import heads_at
from ..scene.exhibits.sheets import sheet_of
from ..scene.places import Place
from ..scene.search import search_unsent
from ..scene.tensors import describe_tensor, value_at
from ..scene.wire.messages import (
    ReplyMessage,
    Request,
    RequestMessage,
    Result,
    TensorStats,
)
from .controller import Controller
from .features.edit_mode import EditMode
from .hosts.front_end import FRONT_END
from .viewer import Viewer


def reply_to(message: RequestMessage, viewer: Viewer) -> ReplyMessage:
    """The answer to a request, or the reason why there is none. It never raises."""
    reply: ReplyMessage = {"kind": "reply", "id": message["id"]}
    try:
        reply["result"] = _answer(message["request"], viewer)
    except (ModelError, EditError) as error:
        reply["error"] = str(error)
    except Exception as error:  # The panel would wait for ever without a reply.
        reply["error"] = f"{type(error).__name__}: {error}"
    return reply


def _answer(request: Request, viewer: Viewer) -> Result:
    controller = viewer.controller
    if request["method"] == "edit":
        return EditMode(controller, viewer.editing, viewer.editor).answer(request)
    if request["method"] == "doc":
        node = _place(controller, request["box"]).node
        return node.spec.doc() if node and node.spec.doc else None
    if request["method"] == "tensor":
        return _tensor(_place(controller, request["box"]), request["value"])
    if request["method"] == "captured":
        place = _place(controller, request["box"])
        is_gradient = request.get("isGradient", False)
        return describe_captured(held_at(controller.scene, place, request["value"], is_gradient))
    if request["method"] == "gradients":
        return parameter_gradients(controller.scene, _place(controller, request["box"]))
    if request["method"] == "heatMap":
        place = _place(controller, request["box"])
        held = held_at(controller.scene, place, request["value"], request.get("isGradient", False))
        return map_captured(controller.scene, place, request["value"], held, request["plane"])
    if request["method"] == "head":
        heads = heads_at(controller.scene, _place(controller, request["box"]))
        return heads.map(request["head"]) if heads else None
    if request["method"] == "sheet":
        return sheet_of(controller.scene, _place(controller, request["box"]), request["page"])
    if request["method"] == "run":
        viewer.prompting.answer(request)
        return None
    if request["method"] == "search":
        with controller.exclusively():
            return search_unsent(controller.scene, controller.sent.by_id, request["query"])
    if request["method"] == "export":
        state, format = controller.capture(), request["format"]
        state = with_values(state, None) if format == "html" else state
        if boxes := request.get("focus"):
            state = focused(state, [_place(controller, box) for box in boxes], format)
        return base64.b64encode(render(state, format)).decode()
    if request["method"] == "frontEnd":
        return FRONT_END
    controller.resend(request["held"])
    controller.start()
    return None


def _place(controller: Controller, box: str) -> Place:
    with controller.exclusively():
        if place := controller.scene.find(box):
            return place
    raise ModelError("The model has changed, and this box is gone. Select another.")


def _tensor(place: Place, value_id: str) -> TensorStats:
    if value := value_at(place, value_id):
        return describe_tensor(value.numpy())
    raise ModelError("The model has changed, and this tensor is gone. Select the box again.")
