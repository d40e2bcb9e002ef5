"""Packs wire data as text, because some hosts drop the binary buffers of a widget's state."""

import base64
import json
import zlib
from typing import Any


def pack(data: object) -> str:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(packed: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(packed)))
