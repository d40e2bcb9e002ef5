"""Formats that other packages add. Nothing here runs for a source that a built-in reader takes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from ..ir import Model, ModelError
from .builder import Builder
from .builder.format import FORMAT as BUILDER
from .builder.reader import read as read_builder
from .common.declaration import Format
from .common.source import Source
from .formats import FORMATS

GROUP = "graphview.formats"


def installed_formats() -> list[Format]:
    """Lists other packages' formats without importing them. Each one's name is also its suffix."""
    built_in = {entry.name for entry in FORMATS if not entry.yields_to_plugins}
    by_name: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        by_name.setdefault(point.name.lower(), []).append(point)
    return [
        Format(name, partial(_read, points), suffixes=(f".{name}",), is_plugin=True)
        for name, points in sorted(by_name.items())
        if name not in built_in
    ]


def _read(points: list[EntryPoint], source: Source) -> Model:
    point = points[0]
    if len(points) > 1:
        packages = " and ".join(sorted(map(_package, points)))
        raise ModelError(f"{packages} each add the format {point.name!r}. Keep only one installed.")
    reader = f"The {point.name!r} reader of the package {_package(point)}"
    try:
        read = point.load()
    except Exception as error:
        raise ModelError(
            f"{reader} cannot be imported: {error!r}. Reinstall or update that package."
        ) from error
    try:
        result = read(source.path or (source.content.read() if source.content else source.live))
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(
            f"{reader} failed: {error!r}. Check the source, or report this to that package."
        ) from error
    if isinstance(result, Builder):
        return replace(read_builder(Source(live=result)), format=BUILDER.name)
    if not isinstance(result, Model):
        raise ModelError(
            f"{reader} returned {type(result).__name__}, not a Builder or a Model. "
            "Report this to that package."
        )
    return result


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
