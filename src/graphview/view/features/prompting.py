"""Runs a view's model on words and images, from Python and from the page, with what-ifs."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...export import ViewState
from ...ir import Model, ModelError
from ...readers.abilities import provider
from ...readers.common.encoded import IDS, Encoded
from ...runtime.contract import OTHER_PATH, ModuleRunner
from ...runtime.fitting import config_beside, fitted, kind_of_input
from ...runtime.observations import BUDGET
from ...runtime.processors import Processor, Prompt, appended, open_image, prompt_in, raw_prompt_in
from ...runtime.run import Run
from ...runtime.training.contract import Loss
from ...runtime.wording import Wording, checked_classes
from ...scene.exhibits.changes import replacements_for, silenced
from ...scene.scene import Scene
from ...scene.targets import Targets
from ...scene.wire.decorations import Decorations, PromptState
from ...scene.wire.messages import RunRequest, Silence
from ..controller import Controller
from ..feature import Feature, FeatureLayer, SentPlaces
from .runs import Runs


class Reader:
    """The processor and the classes that a view was given."""

    def __init__(self, processor: object, classes: object) -> None:
        self.processor = None if processor is None else Processor(processor)
        self.classes = checked_classes(classes)
        self.unprocessed: Prompt | None = None
        """The latest example, if it was text or an image and no processor could take it."""

    def prompt_in(self, inputs: object) -> Prompt | None:
        return prompt_in(inputs) if self.processor else None

    def example_for(self, inputs: object) -> object:
        """What a live model is drawn with."""
        prompt = self.prompt_in(inputs)
        if inputs is not None and not self.processor:
            self.unprocessed = raw_prompt_in(inputs)
        return self.processor.encode(prompt) if self.processor and prompt else inputs

    def takes(self, model: Model) -> list[str]:
        if self.processor is None:
            return []
        has_text, has_images = self.processor.tokenizer is not None, self.processor.reads_images
        if not (has_text or has_images):
            has_text = any(
                kind_of_input(v) == IDS or v.dtype == "string" for v in model.main.inputs
            )
            has_images = not has_text
        return ["text"] * has_text + ["image"] * has_images


@dataclass(frozen=True)
class _Question:
    """All that a run was asked, so that the page can ask it again with one thing changed."""

    inputs: object = None
    dims: Mapping[str, int] | None = None
    budget: int = BUDGET
    replace: object = None
    silences: Sequence[Silence] = ()


class _PromptLayer(FeatureLayer):
    def __init__(self, reader: Reader, scene: Scene) -> None:
        self._reader, self._scene = reader, scene

    def decorate(self, decorations: Decorations, places: SentPlaces) -> None:
        run = self._scene.findings.run
        raw, reports = self._reader.unprocessed, decorations.get("reports")
        if raw and reports and self._scene.model.failure:
            given, needed = ("text", "tokenizer") if raw.texts else ("an image", "image transform")
            headline = f"The model failed on {given}. Pass its {needed} as processor=."
            decorations["reports"] = [{**reports[0], "headline": headline}, *reports[1:]]
        state: PromptState = {"takes": self._reader.takes(self._scene.model), "text": ""}
        if run and (prompt := run.wording.prompt) and len(prompt.texts) == 1:
            is_own = prompt.continuation and not run.texts[-1].is_decoders
            state["text"] = prompt.texts[0] + (_continuation(run, prompt) if is_own else "")
        if run and run.what_if:
            state["changes"] = run.what_if.texts
        if state["takes"] or "changes" in state:
            decorations["prompt"] = state


def _continuation(run: Run, prompt: Prompt) -> str:
    """Some tokenizers drop the space before the first token that they decode."""
    ids, count, words = run.texts[0].ids, len(prompt.continuation), run.wording
    if words.processor is None or not words.has_tokenizer:
        return "".join(map(words.token, prompt.continuation))
    return words.processor.decode(ids)[len(words.processor.decode(ids[:-count])) :]


class Prompting(Feature):
    def __init__(self, controller: Controller, runs: Runs, reader: Reader) -> None:
        self._controller, self._runs, self.reader = controller, runs, reader
        self._question = _Question()
        self.layer = self.layer_for(controller.scene)

    def layer_for(self, scene: Scene) -> FeatureLayer:
        return _PromptLayer(self.reader, scene)

    def scene_changed(self, before: Scene) -> None:
        if self._controller.scene.findings.run is None:
            self._question = _Question()

    def for_export(self, state: ViewState) -> ViewState:
        """A page has no kernel to type to."""
        if (prompt := state.decorations.get("prompt")) is None:
            return state
        closed: PromptState = {**prompt, "takes": [], "text": ""}
        return state.with_decorations({**state.decorations, "prompt": closed})

    def run(
        self,
        inputs: object,
        dims: Mapping[str, int] | None = None,
        budget: int = BUDGET,
        loss: Loss | None = None,
        changes: object = None,
    ) -> Run:
        question = _Question(self.reader.prompt_in(inputs) or inputs, dims, budget, changes)
        try:
            return self._ask(question, loss)
        except ModelError as error:
            if self.reader.processor or not raw_prompt_in(inputs):
                raise
            hint = "To run on text or an image, give GraphView a processor=."
            raise ModelError(f"{error} {hint}") from error

    def answer(self, request: RunRequest) -> None:
        """Runs again with the one thing that the reader has changed."""
        question = self._question
        prompt = question.inputs if isinstance(question.inputs, Prompt) else Prompt()
        if "text" in request:
            question = replace(
                question, dims=None, inputs=Prompt((request["text"],), prompt.images)
            )
        if "image" in request:
            image = open_image(io.BytesIO(base64.b64decode(request["image"])))
            image = image.convert(prompt.images[0].mode) if prompt.images else image
            question = replace(question, dims=None, inputs=Prompt(prompt.texts, (image,)))
        if "append" in request:
            question = replace(question, inputs=appended(prompt, request["append"]))
        if "silence" in request:
            question = replace(question, silences=[*question.silences, request["silence"]])
        if request.get("restore"):
            question = replace(question, silences=(), replace=None)
        self._ask(question, is_urgent=True)

    def _ask(
        self,
        question: _Question,
        loss: Loss | None = None,
        *,
        is_urgent: bool = False,
    ) -> Run:
        model, reader = self._controller.scene.model, self.reader
        model = model.without_loss or model
        runner = provider(model, "run")
        is_module = isinstance(runner, ModuleRunner)
        config = runner.config_of(model) if is_module else config_beside(model)
        wording, inputs = Wording(reader.processor, reader.classes, config), question.inputs
        arguments = None
        if isinstance(inputs, Prompt) and reader.processor:
            encoded = reader.processor.encode(inputs)
            arguments = runner.encoded_inputs(model, encoded) if is_module else None
            wording = replace(wording, prompt=inputs, length=_length(encoded))
            inputs = fitted(model, encoded) if arguments is None else arguments

        def execute(targets: Targets) -> Run:
            changes = (
                [] if question.replace is None else replacements_for(targets, question.replace)
            )
            changes += [silenced(targets, wish) for wish in question.silences]
            own = targets.scene.model
            return self._runs.execute(
                own, inputs, question.dims, question.budget, loss, changes, wording
            )

        try:
            run = execute(self._controller.targets)
        except ModelError:
            if arguments is None:
                raise
            run = None
        if run is None or (arguments is not None and OTHER_PATH in (run.error or "")):
            # One token, or a padded batch, takes other operators than a sentence does.
            redrawn = runner.redrawn(model, arguments)
            if redrawn.failure:
                raise ModelError(f"{model.name} cannot take this input. {redrawn.failure.message}")
            run = execute(Targets(Scene(redrawn, self._controller.scene.options)))
        self._runs.show_run(run, is_urgent=is_urgent)
        # The run's own copy of arrays is safe from what the user later writes to theirs.
        is_copied = not (run.wording.prompt or run.is_made_up or run.what_if or loss)
        self._question = replace(question, inputs=run.inputs) if is_copied else question
        return run


def _length(encoded: Encoded) -> int | None:
    """Of the first text with what was appended to it, if it is alone."""
    ids = encoded.completed().get(IDS)
    return ids.shape[1] if ids is not None and ids.ndim == 2 and len(ids) == 1 else None
