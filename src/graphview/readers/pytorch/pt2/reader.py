"""Opens a `.pt2` archive, and says what to do with PyTorch's other archives."""

from __future__ import annotations

import re
from zipfile import ZipFile

from ....ir import Model, ModelBuilder, ModelError
from ...common.refusals import PICKLE, PYTORCH_NEXT_STEP
from ...common.source import Content, Source
from .graphs import ArchivedProgram
from .weights import DAMAGE, read_json, read_weights

_PROGRAM = re.compile(r"([^/]*/)?(?:models/([^/]+)|serialized_exported_program)\.json")


def read(source: Source) -> Model:
    assert source.content
    with source.content.open() as stream:
        try:
            with ZipFile(stream) as archive:
                return _read_archive(source, source.content, archive)
        except ModelError:
            raise
        except DAMAGE as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise source.damaged("PyTorch", cause) from error


def _read_archive(source: Source, content: Content, archive: ZipFile) -> Model:
    programs = [match for name in archive.namelist() if (match := _PROGRAM.fullmatch(name))]
    if not programs:
        raise _without_program(source, {name.partition("/")[2] for name in archive.namelist()})
    chosen = min(programs, key=lambda match: match[2] != "model")
    if source.signature is not None:
        named = {match[2] or "model": match for match in programs}
        if source.signature not in named:
            raise source.no_such_signature(named)
        chosen = named[source.signature]
    exported = read_json(archive, chosen[0])
    version = str(exported.get("torch_version", "")).partition("+")[0]
    model = ModelBuilder(source.path.stem if source.path else "model", f"PyTorch {version}".strip())
    if len(programs) > 1 and source.signature is None:
        names = ", ".join(repr(match[2]) for match in programs)
        model.warn(f"The archive holds the programs {names}. Choose one with signature=.")
    weights = read_weights(archive, content, chosen[1] or "", chosen[2] or "model")
    ArchivedProgram(model, weights).read(exported["graph_module"])
    return model.finish(native=content)


def _without_program(source: Source, members: set[str]) -> ModelError:
    if "constants.pkl" in members:
        return ModelError(
            f"{source.label} is a TorchScript archive, which cannot be read without running its "
            f"code. Build the nn.Module that it was made from and {PYTORCH_NEXT_STEP}"
        )
    if "data.pkl" in members:
        return PICKLE.error(source)
    if any(member.startswith("data/aotinductor/") for member in members):
        return ModelError(
            f"{source.label} holds code compiled by AOTInductor, and no graph. "
            "Save the exported program with torch.export.save and open that."
        )
    return source.damaged("PyTorch", "it holds no exported program")
