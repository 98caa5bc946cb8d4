import numpy as np
import pytest
from scipy.special import expit

import seqkit
from seqkit.gradients.bounds import STEEPEST, bound_rates
from seqkit.gradients.gates import gate_activity
from seqkit.gradients.reach import summarise
from seqkit.kernels.calls import ON
from seqkit.kernels.recurrence import Spec, backward, forward


@pytest.mark.parametrize("activation", STEEPEST)
def test_the_gradient_never_exceeds_either_bound_in_its_own_norm(activation):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n, lags = rng.integers(1, 12), np.arange(12)
        weights = (rng.normal(size=(n, n)) * rng.random(n) ** 3 * rng.uniform(0.2, 3)).astype("float32")
        x, kernel, bias, error = (
            rng.normal(0, 0.3, s).astype("float32") for s in ((3, 12, 2), (2, n), (1, n), (3, 1, n))
        )
        error /= np.linalg.norm(error, axis=-1, keepdims=True)
        spec, given = Spec(f"rnn_{activation}"), (x, np.ones((3, 12), bool), 0 * error, kernel, weights, bias)
        outputs, _, tape = forward(spec, taped=True)(*given)
        *_, steps = backward(spec, ON, want_steps=True)(*given, tape, outputs, error)
        flow = steps[:, ::-1].astype(float)
        rates = bound_rates(weights, activation)
        assert (np.abs(flow).sum(axis=-1) <= 1.0001 * n * rates["paper"] ** lags).all()
        assert (np.linalg.norm(flow, axis=-1) <= 1.0001 * rates["singular"] ** lags).all()


def test_reach_flags():
    lags = np.arange(30)
    entry = summarise("layer", before=0.5**lags, after=2.0**lags)
    assert (entry["before"], entry["after"], entry["at_least"], entry["explodes"]) == (9, 29, True, True)
    assert (entry["decay_before"], entry["decay"]) == pytest.approx((0.5, 2))
    assert summarise("layer", np.array([1, 1e-4, 1]), np.array([1, 1e-3, 0]))["before"] == 0


def test_gate_activity_is_what_the_weights_give():
    model, x = seqkit.build_model(2, cell="gru", units=3, init="chrono"), np.ones((1, 4, 2), "float32")
    table = gate_activity(model, "gru_1", x).set_index(["signal", "step"])
    kernel, _, bias, head, _ = model.get_weights()
    np.testing.assert_allclose(table.loc["update gate", 0], expit(x[0, 0] @ kernel + bias.sum(0))[:3], atol=1e-3)
    np.testing.assert_allclose(table.loc["memory", 3] @ head, model(x)[0], atol=3e-3)


@pytest.mark.slow
def test_tensorboard_gets_norms_reach_and_figures(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    seqkit.train(seqkit.make_longlag("adding", 5), cell="rnn", units=4, epochs=2, tensorboard=tmp_path)
    events = EventAccumulator(str(tmp_path), {"tensors": 0}).Reload()
    assert {"reach/rnn_1", "decay/rnn_1", "bounds", "reach_by_epoch"} <= set(events.Tags()["tensors"])
    assert sorted(event.step for event in events.Tensors("gradient_norm/rnn_1")) == list(range(1, 101))
