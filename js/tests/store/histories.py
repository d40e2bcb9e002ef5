"""Prints, for random models under random edits, the kernel's snapshots and deltas."""

import json
import random
import sys

from support.random_models import edited, random_model

from graphview.readers import load
from graphview.scene.delta import diff
from graphview.scene.levels import LevelWriter
from graphview.scene.opening import open_to_depth
from graphview.scene.packing import pack
from graphview.scene.scene import Options, Scene


def snapshot(proto, rng):
    scene = Scene(load(proto), Options(plumbing=rng.random() < 0.2, tensors=rng.random() < 0.1))
    writer = LevelWriter(scene, final=False)
    opened = set(open_to_depth(scene, rng.choice([1, None, None])))
    levels = [writer.level(level) for level in scene.open_levels(opened)]
    return {"summary": writer.summary(), "levels": levels}


def history(rng):
    proto = random_model(rng)
    old = snapshot(proto, rng)
    yield {"snapshot": pack(old), "delta": pack({})}
    for _ in range(6):
        proto = edited(proto, rng)
        new = snapshot(proto, rng)
        yield {"snapshot": pack(new), "delta": pack(diff(old, new))}
        old = new


json.dump([list(history(random.Random(seed))) for seed in range(25)], sys.stdout)
