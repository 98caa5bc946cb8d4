from dataclasses import dataclass

import numpy as np
import pytest

import seqkit
from seqkit.backend import keras
from seqkit.model.admission import check_model_file
from seqkit.model.builder import build
from seqkit.model.cells import CELLS
from seqkit.model.export import to_onnx
from seqkit.model.inputs import Blueprint, Features, Input, Output, Size, Tokens, Wiring
from seqkit.model.network import Network
from seqkit.model.options import ModelOptions
from seqkit.model.sizes import count_parameters, matching_units


@pytest.mark.parametrize("head", ["last", "pool"])
@pytest.mark.parametrize("cell", CELLS)
def test_padding_and_batch_mates_change_nothing_and_parameters_are_as_counted(cell, head):
    blueprint = Blueprint([Tokens(20), Features(2, shortcut=1)], Output(3, softmax=True), longest_memory=9)
    options = ModelOptions(cell=cell, head=head, units=5, layers=2, bidirectional=True, dropout=0.3)
    model, rng = build(blueprint, options, seed=0), np.random.default_rng(0)
    x = {"tokens": rng.integers(1, 20, (2, 9)), "features": rng.normal(size=(2, 9, 2))}
    for array in x.values():
        array[0, 4:] = 0
    np.testing.assert_allclose(model(x)[:1], model({name: array[:1, :4] for name, array in x.items()}), atol=1e-6)
    assert model.count_params() == count_parameters(blueprint, options)
    check_model_file(Network(model).to_bytes(), "model.keras")


@dataclass(frozen=True)
class Attributes(Input):
    """Numbers that describe a whole sequence."""

    name: str = "attributes"

    def wire(self, options, rng):
        attributes = keras.Input((3,), name=self.name)
        return Wiring(attributes, to_output=attributes)

    def size(self, options):
        return Size(output_width=3)


def test_a_new_sort_of_input_is_built_counted_saved_and_exported():
    blueprint = Blueprint([Features(2), Tokens(5, "weekday", "weekdays"), Attributes()], Output(1), longest_memory=9)
    model = build(blueprint, ModelOptions(units=2), seed=0)
    assert model.count_params() == count_parameters(blueprint, ModelOptions(units=2))
    x = {"features": np.ones((2, 4, 2), "float32"), "weekday": np.ones((2, 4), "int32"), "attributes": np.eye(2, 3)}
    saved = Network(Network(model).to_bytes())
    first, second = saved(x)
    assert first - second == pytest.approx(model.get_weights()[-2][-3] - model.get_weights()[-2][-2], abs=1e-6)
    assert b"attributes" in to_onnx(saved)


def test_chrono_opens_the_forget_gate_and_closes_the_input_gate():
    bias = seqkit.build_model(1, cell="lstm", units=200, init="chrono", lag=1000).get_weights()[2]
    input_gate, forget, *rest = np.split(bias, 4)
    np.testing.assert_array_equal(input_gate, -forget)
    assert 1 <= np.exp(forget).min() < 50 < 950 < np.exp(forget).max() <= 1000
    assert not np.any(rest)


def test_matched_cells_have_nearly_equal_parameter_counts():
    blueprint = Blueprint([Features(12)], Output(4), longest_memory=9)
    units = {cell: matching_units(blueprint, ModelOptions(cell=cell)) for cell in CELLS}
    counts = [count_parameters(blueprint, ModelOptions(cell=cell, units=units[cell])) for cell in CELLS]
    assert units["lstm"] == 32
    assert max(counts) / min(counts) < 1.05


@pytest.mark.parametrize("padding", [5.0, np.nan])
@pytest.mark.parametrize("mask_name", ["mask", "tokens"])
def test_shortcut_ignores_masked_steps(mask_name, padding):
    model = seqkit.build_model(
        2, shortcut=1, units=3, **({"masked": True} if mask_name == "mask" else {"vocabulary": 3})
    )
    mask = np.array([[True, False, True, False]])
    features = np.where(mask[..., None], np.arange(8).reshape(1, 4, 2), padding)
    x = {"features": features, mask_name: mask if mask_name == "mask" else mask.astype("int32")}
    np.testing.assert_allclose(model(x), model({name: array[:, ::2] for name, array in x.items()}), atol=1e-6)


@pytest.mark.parametrize("options", [{"shortcut": 3}, {"shortcut": -1}, {"shortcut": 1, "every_step": True}])
def test_invalid_shortcut_raises(options):
    with pytest.raises(seqkit.InputError, match="shortcut"):
        seqkit.build_model(features=2, **options)
