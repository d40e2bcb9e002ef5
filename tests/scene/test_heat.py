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
        np.testing.assert_equal(abs(cells[row, column]), np.abs(block).max())
