import base64

import numpy as np
import pytest

from graphview.scene.heat import MAX_CELLS, default_axes, heat_map


@pytest.mark.parametrize(
    ("shape", "has_images", "axes"),
    [
        ((1, 64, 56, 56), True, (2, 3)),
        ((1, 56, 56, 64), True, (1, 2)),
        ((1, 3, 240, 320), True, (2, 3)),
        ((1, 240, 320, 3), True, (1, 2)),
        ((1, 12, 16, 32), False, (2, 3)),
        ((1, 16, 384), False, (1, 2)),
        ((1, 512, 1, 1), True, (0, 1)),
    ],
)
def test_default_axes(shape, has_images, axes):
    assert default_axes(shape, has_images=has_images) == axes


@pytest.mark.parametrize("seed", range(20))
def test_each_cell_is_the_nan_or_the_peak_of_its_block(seed):
    random = np.random.default_rng(seed)
    array = random.normal(size=random.permutation([2, *random.integers(1, 400, 2)]))
    flaw = [int(random.integers(size)) for size in array.shape]
    array[tuple(flaw)] = np.nan
    down, across, fixed = map(int, random.permutation(3))
    found = heat_map(array, {"axes": (down, across), "index": flaw}, has_images=False)
    plane = array.transpose(fixed, down, across)[flaw[fixed]]
    tall, wide = found["block"]
    cells = np.frombuffer(base64.b64decode(found["cells"])).reshape(-(-len(plane) // tall), -1)
    assert max(cells.shape) <= MAX_CELLS
    assert np.argwhere(np.isnan(cells)).tolist() == [[flaw[down] // tall, flaw[across] // wide]]
    for row, column in [*random.integers(cells.shape, size=(20, 2)), np.array(cells.shape) - 1]:
        block = plane[row * tall :, column * wide :][:tall, :wide]
        cell, rows = cells[row, column], plane[row * tall :][:tall]
        assert np.isnan(cell) or cell in block
        if tall == 1 and not np.isin([np.nanmax(rows), np.nanmin(rows)], block).any():
            np.testing.assert_equal(abs(cell), np.abs(block).max())
    if not np.isin(np.nanmax(plane), plane[flaw[down] // tall * tall :][:tall]):
        assert np.nanmax(cells) == np.nanmax(plane)


def cells_of(array):
    found = heat_map(array, None, has_images=False)
    cells = np.frombuffer(base64.b64decode(found["cells"]))
    return cells.reshape(-(-len(array) // found["block"][0]), -1), found["block"][1]


@pytest.mark.parametrize(
    "change",
    [
        lambda logits: logits - 100,
        lambda logits: logits - np.log(np.exp(logits).sum(1, keepdims=True)),
        lambda logits: logits * 4 - 12,
        lambda logits: np.where(logits > 2.5, logits, -np.inf),
    ],
    ids=["negative", "log-softmax", "mostly negative", "filtered"],
)
def test_the_winning_class_of_each_row_shows(change):
    logits = change(np.random.default_rng(0).normal(size=(5, 5000)))
    cells, wide = cells_of(logits)
    assert cells.argmax(1).tolist() == (logits.argmax(1) // wide).tolist()
    assert cells.max(1).tolist() == logits.max(1).tolist()


def test_runners_up_and_negative_spikes_show():
    logits = np.random.default_rng(0).normal(-20, size=(1, 1000))
    logits[0, [100, 500, 900]] = -1, -2, -60
    assert {-1, -2, -60} <= set(cells_of(logits)[0].flat)
    spike = np.zeros((300, 300))
    spike[1, 1] = -5
    assert cells_of(spike)[0][0, 0] == -5
