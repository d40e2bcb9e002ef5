"""Turns what a view is given into the model that it draws, or a sequence of versions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..analysis.compare import Comparison, annotate, compare_models
from ..gc_pause import gc_paused
from ..ir import Model, ModelError
from ..readers.registry import read_source, versions_in
from ..scene.wire.traits import VersionList


def to_model(source: object, inputs: object = None, signature: str | None = None) -> Model:
    """Reads a source. A comparison becomes its later model, marked with the changes."""
    if isinstance(source, Comparison):
        with gc_paused():
            return annotate(source).model
    return read_source(source, inputs=inputs, signature=signature)


class Versions:
    """Versions of a model, each read on demand and compared with the one before."""

    def __init__(
        self, labels: Iterable[str], sources: Sequence[object], files: Iterable[Path]
    ) -> None:
        self.labels = _distinct(labels)
        self.files = list(files)
        self.edited: dict[int, Model] = {}
        """By index, the model that edits have put in a version's place."""
        self._sources = sources
        self._shown: dict[int, Model] = {}

    def model(self, index: int) -> Model:
        """That version. The earlier ones are read first, because it inherits their scopes."""
        for earlier in range(index):
            with suppress(ModelError, OSError):  # It fails when it is asked for itself.
                self._build(earlier)
        self._build(index)
        return self.edited.get(index, self._shown[index])

    def listed(self, index: int) -> VersionList:
        """What the bar of versions is told while that one is on show."""
        listed: VersionList = {"labels": self.labels, "shown": index}
        if self._shown[index].changes and not self.model(index).changes:
            listed["marksHidden"] = True
        return listed

    def _build(self, index: int) -> None:
        if index in self._shown:
            return
        with _naming(index, len(self.labels), self.labels[index]):
            model = to_model(self._sources[index])
        previous = max((other for other in self._shown if other < index), default=None)
        if previous is not None:
            compared = to_model(compare_models(self._shown[previous], model))
            if not (compared.changes and compared.changes.little_matched):
                model = compared
        self._shown[index] = model


def open_source(
    source: object, *, inputs: object, signature: str | None
) -> tuple[Model, Versions | None]:
    """The model to show first, and the versions if the source has any."""
    if isinstance(source, list | tuple | Mapping):
        versions = _listed(source, inputs, signature)
    elif found := versions_in(source):
        versions = Versions(
            found, list(found.values()), [Path(str(source)).expanduser().absolute()]
        )
    else:
        return to_model(source, inputs=inputs, signature=signature), None
    return versions.model(0), versions


def _listed(
    given: Sequence[object] | Mapping[object, object], inputs: object, signature: str | None
) -> Versions:
    """Reads all the versions in a list at once, so that a mistake fails in its own cell."""
    if not given:
        raise ModelError(
            f"The {type(given).__name__} of versions is empty. Pass at least one model."
        )
    labels = [str(key) for key in given] if isinstance(given, Mapping) else []
    models = []
    for index, source in enumerate(given.values() if isinstance(given, Mapping) else given):
        with _naming(index, len(given), labels[index] if labels else ""):
            own = None if isinstance(source, Model) else signature
            models.append(to_model(source, inputs=inputs, signature=own))
    files = [file for model in models for file in model.files]
    return Versions(labels or [model.name for model in models], models, files)


@contextmanager
def _naming(index: int, count: int, label: str) -> Iterator[None]:
    where = f"Version {index + 1} of {count}" + (f" ({label})" if label else "")
    try:
        yield
    except (ModelError, OSError) as error:
        kind = type(error) if isinstance(error, OSError) else ModelError
        raise kind(f"{where}: {error}") from error


def _distinct(names: Iterable[str]) -> list[str]:
    labels: dict[str, None] = {}
    for name in names:
        label, count = name or "model", 1
        while label in labels:
            count += 1
            label = f"{name or 'model'} ({count})"
        labels[label] = None
    return list(labels)
