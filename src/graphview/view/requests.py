"""Answers what a front end asks for: documentation, weights, distant search hits, files."""

from __future__ import annotations

import base64

from ..editing.errors import EditError
from ..export import render
from ..ir import ModelError
from ..scene.captured import describe_captured, map_captured
from ..scene.messages import (
    Captured,
    HeatMap,
    RemoteHit,
    ReplyMessage,
    Request,
    RequestMessage,
    TensorStats,
)
from ..scene.places import Place
from ..scene.search import search_unsent
from ..scene.tensors import describe_tensor, value_at
from .capture import capture
from .edit_mode import answer_edit
from .feed import Feed


def reply_to(message: RequestMessage, feed: Feed) -> ReplyMessage:
    reply: ReplyMessage = {"kind": "reply", "id": message["id"]}
    try:
        reply["result"] = _answer(message["request"], feed)
    except (ModelError, EditError) as error:
        reply["error"] = str(error)
    except Exception as error:  # The panel would wait for ever without a reply.
        reply["error"] = f"{type(error).__name__}: {error}"
    return reply


def _answer(
    request: Request, feed: Feed
) -> str | TensorStats | Captured | HeatMap | list[RemoteHit] | list[str] | None:
    if request["method"] == "edit":
        return answer_edit(request, feed.widget)
    if request["method"] == "doc":
        node = _place(feed, request["box"]).node
        return node.spec.doc() if node and node.spec.doc else None
    if request["method"] == "tensor":
        return _tensor(_place(feed, request["box"]), request["value"])
    if request["method"] == "captured":
        return describe_captured(feed.held.scene, _place(feed, request["box"]), request["value"])
    if request["method"] == "heatMap":
        place = _place(feed, request["box"])
        return map_captured(feed.held.scene, place, request["value"], request["plane"])
    if request["method"] == "search":
        with feed.lock:
            return search_unsent(feed.held.scene, feed.held.levels, request["query"])
    if request["method"] == "export":
        return base64.b64encode(render(capture(feed.widget, feed), request["format"])).decode()
    feed.resend()
    feed.start()
    return None


def _place(feed: Feed, box: str) -> Place:
    with feed.lock:
        if place := feed.held.scene.find(box):
            return place
    raise ModelError("The model has changed, and this box is gone. Select another.")


def _tensor(place: Place, value_id: str) -> TensorStats:
    if value := value_at(place, value_id):
        return describe_tensor(value.numpy())
    raise ModelError("The model has changed, and this tensor is gone. Select the box again.")
