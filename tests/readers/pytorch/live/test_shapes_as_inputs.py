"""A shape stands for an example."""

import pytest

from graphview import GraphView, ModelError, load

torch = pytest.importorskip("torch")
nn = torch.nn


def inputs_of(model):
    return [(value.dtype, value.shape) for value in model.main.inputs]


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.tags = nn.Embedding(9, 4), nn.Embedding(3, 4)

    def forward(self, words, weights, tags):
        return (self.words(words) + self.tags(tags.long())) * weights[..., None]


class Scaler(nn.Module):
    def forward(self, image, size):
        return nn.functional.interpolate(image, size)


@pytest.mark.parametrize("shape", [(1, 3), [1, 3], torch.Size((1, 3)), (None, 3), [(1, 3)]])
def test_floats_take_the_models_type_and_no_random_numbers(shape):
    module = nn.Linear(3, 2).double()
    before = torch.get_rng_state()
    assert inputs_of(load(module, inputs=shape)) == [("float64", (1, 3))]
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "inputs", [((2, 5),) * 3, dict.fromkeys(("words", "weights", "tags"), (2, 5))]
)
def test_only_what_feeds_an_embedding_holds_integers(inputs):
    types = [dtype for dtype, _ in inputs_of(load(Tagger(), inputs=inputs))]
    assert types == ["int64", "float32", "int64"]


def test_numbers_beside_a_tensor_are_an_argument_if_the_model_takes_them():
    model = load(Scaler(), inputs=(torch.ones(1, 1, 2, 2), (6, 6)))
    assert (len(model.main.inputs), model.main.outputs[0].shape) == (1, (1, 1, 6, 6))
    model = load(nn.Bilinear(2, 3, 1), inputs=(torch.ones(4, 2), (4, 3)))
    assert inputs_of(model)[1] == ("float32", (4, 3))


def test_update_takes_a_shape_and_run_does_not():
    module = nn.Linear(3, 2)
    view = GraphView(module, inputs=(1, 3))
    view.update(module, inputs=(5, 3))
    assert inputs_of(view.model) == [("float32", (5, 3))]
    with pytest.raises(ModelError):
        view.run((5, 3))


def test_a_model_that_states_its_input_as_timm_does_needs_none():
    module = nn.Conv2d(1, 2, 3)
    module.pretrained_cfg = {"input_size": (3, 8, 8)}
    assert inputs_of(load(module)) == [("float32", (1, 1, 8, 8))]
