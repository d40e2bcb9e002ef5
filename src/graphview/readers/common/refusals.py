"""The table of files that are mistaken for models, each with what to do instead."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...ir import ModelError
from .source import Source


@dataclass(frozen=True, slots=True)
class Refusal:
    start: bytes
    """A regular expression for how such a file starts."""
    message: str
    """What follows the file's name in the error."""

    def error(self, source: Source) -> ModelError:
        return ModelError(f"{source.label} {self.message}")


PYTORCH_NEXT_STEP = (
    "pass the module itself, as in GraphView(model, inputs=x), or save it with "
    "torch.export.save(torch.export.export(model, (x,)), 'model.pt2') and open that."
)
CODE_PREAMBLE = rb"(?:\xef\xbb\xbf)?(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*+"
"""A byte order mark, then any white space and comments in the style of C."""

PICKLE = Refusal(
    rb"\x80(\x02\x8a\x0a|[\x02\x03][c}\](]|[\x04\x05]\x95)",
    "is a pickle, as torch.save writes. It holds no graph, and opening it could run its code. "
    f"If you trust it, load it into its model and {PYTORCH_NEXT_STEP}",
)

SAFETENSORS = Refusal(
    rb'(?s).{4}\0{4}\{\s*"',  # The length of a JSON header, then the header.
    "is a safetensors file, which holds weights and no graph. Leave format= out to see them.",
)

WITHOUT_DATA = (
    Refusal(rb"\Z", "is empty. Download or export the model again."),
    Refusal(
        rb"(\xef\xbb\xbf)?\s*version https://git-lfs\.github\.com/spec/",
        "is a Git LFS pointer, not the model itself. "
        "Run `git lfs pull` in its repository, or download the file directly.",
    ),
)
"""Refused before any format is asked."""

WITHOUT_READER = (
    Refusal(
        rb"(?i)\s*<(!doctype html|html)",
        "is a web page, not a model. Download it again from its raw file link.",
    ),
    Refusal(rb"\x1f\x8b", "is compressed with gzip. Unpack it first."),
    Refusal(rb"\xff\xfe|\xfe\xff", "is UTF-16 text, as PowerShell's > writes. Save it as UTF-8."),
    Refusal(
        rb'(\xef\xbb\xbf)?\s*[<{]?\s*"?ir_?[vV]ersion"?\s*:',
        "is an ONNX model written as text. Read it with onnx.load(path), and pass the result.",
    ),
    PICKLE,
    SAFETENSORS,
    Refusal(
        CODE_PREAMBLE + rb"(?:#loc\d* = loc\(|module @)",
        "is MLIR, such as StableHLO, and not HLO. "
        'From JAX, pass the Lowered object itself, or lowered.as_text("hlo").',
    ),
)
"""Refused only if no format recognises the file, so another package may add a reader for one."""


def check_refusals(source: Source, refusals: tuple[Refusal, ...]) -> None:
    """Raises the `ModelError` of the first refusal that matches the source's first bytes."""
    for refusal in refusals:
        if re.match(refusal.start, source.head):
            raise refusal.error(source)
