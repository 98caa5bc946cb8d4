"""The kernels without Keras. `test_every_cpu` runs this file again as other processors, with bounds checks."""

import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy.special import expit

import seqkit
from seqkit.kernels import pool
from seqkit.kernels.calls import ON, Function, address_of
from seqkit.kernels.cells import KERNELS
from seqkit.kernels.passes import Settings
from seqkit.kernels.recurrence import Spec, backward, forward
from seqkit.kernels.system import new_lock
from seqkit.kernels.vectors import LANES


def arrays(name, batch=19, steps=40, features=21, units=70, seed=0):
    rng, cell = np.random.default_rng(seed), KERNELS[name]
    columns = len(cell.from_input) * units
    shapes = (
        (batch, steps, features),
        (batch, cell.states, units),
        (features, columns),
        (units, len(cell.from_state) * units),
        (1, cell.vectors * units),
    )
    x, *rest = (rng.normal(0, 0.1, shape).astype("float32") for shape in shapes)
    return [10 * x, rng.random((batch, steps)) < 0.8, *rest]


def gru_in_float64(x, mask, states, kernel, recurrent, vectors):
    h, outputs = states[:, 0].astype(float), []
    for t in range(x.shape[1]):
        (xz, xr, xh), (hz, hr, hh) = (
            np.split(a @ w + b, 3, axis=1)
            for a, w, b in ((x[:, t], kernel, vectors.reshape(2, -1)[0]), (h, recurrent, vectors.reshape(2, -1)[1]))
        )
        z = expit(xz + hz)
        h = np.where(mask[:, t, None], z * h + (1 - z) * np.tanh(xh + expit(xr + hr) * hh), h)
        outputs.append(h * mask[:, t, None])
    return np.stack(outputs, axis=1)


def gradients(spec, given, d_outputs=None, d_final=None):
    """An error that is not given is the output itself."""
    outputs, final, tape = forward(spec, taped=True)(*given)
    errors = outputs if d_outputs is None else d_outputs, final if d_final is None else d_final
    return backward(spec, ON, want_steps=True)(*given, tape, *errors)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (7, 5, 3, 17), (19, 40, 21, 70), (13, 9, 64, 32)])
def test_gru_agrees_with_numpy_and_finite_differences(shape):
    given, rng, spec = arrays("gru", *shape), np.random.default_rng(1), Spec("gru", sequences=True)
    outputs, final, _ = forward(spec, taped=False)(*given)
    np.testing.assert_allclose(outputs, gru_in_float64(*given), atol=1e-5)
    error = rng.normal(size=outputs.shape).astype("float32")
    for at, gradient in zip((0, 2, 3, 4, 5), gradients(spec, given, error, 0 * final), strict=False):
        way = rng.normal(size=gradient.shape)
        up, down = (gru_in_float64(*given[:at], given[at] + e * way, *given[at + 1 :]) for e in (1e-6, -1e-6))
        assert (gradient * way).sum() == pytest.approx(((up - down) * error).sum() / 2e-6, rel=1e-3, abs=1e-5)


def test_gru_backwards_with_carry_agrees_with_numpy():
    x, mask, *rest = arrays("gru", 7, 30, 3, 17)
    mask[2] = False
    spec, expected = Spec("gru", True, backwards=True, carry=True), gru_in_float64(x[:, ::-1], mask[:, ::-1], *rest)
    for t in range(1, 30):
        expected[:, t] = np.where(mask[:, -1 - t, None], expected[:, t], expected[:, t - 1])
    np.testing.assert_allclose(forward(spec, taped=False)(x, mask, *rest)[0], expected, atol=1e-5)
    d_x, *_ = gradients(spec, [x, mask, *rest])
    np.testing.assert_array_equal(d_x.any(axis=-1), mask)


@pytest.mark.parametrize(("name", "truth"), [("rnn_sigmoid", expit), ("rnn_tanh", np.tanh)])
def test_activations_keep_their_relative_precision(name, truth):
    x = np.concatenate([np.linspace(-30, 30, 999), np.geomspace(1e-20, 1, 99)]).astype("float32")
    one, zero = np.ones((1, 1), "float32"), np.zeros((1, 1), "float32")
    x, mask = x[:, None, None], np.ones((len(x), 1), bool)
    _, final, _ = forward(Spec(name), taped=False)(x, mask, 0 * x, one, zero, zero)
    np.testing.assert_allclose(final, truth(x.astype(float)), rtol=3e-6)


@pytest.mark.parametrize("name", KERNELS)
def test_nan_spreads_to_its_own_sequence_only_and_results_repeat(name):
    given = arrays(name)
    for first, second in zip(*(gradients(Spec(name, sequences=True), given) for _ in range(2)), strict=True):
        np.testing.assert_array_equal(first, second)
    given[0][3, 5, 0], given[1][3, 5] = np.nan, True
    _, final, _ = forward(Spec(name), taped=False)(*given)
    assert np.isnan(final).any(axis=(1, 2)).nonzero()[0].tolist() == [3]


def test_denormals_are_flushed_inside_and_the_callers_mode_is_kept():
    x, mask, states, kernel, _, vectors = arrays("rnn_linear", 2, 160, 1, 1)
    given = x, mask | True, states, kernel, np.full((1, 1), 0.5), vectors
    steps = gradients(Spec("rnn_linear"), given, d_final=np.ones_like(states))[-1]
    assert steps[steps > 0].min() == np.finfo("float32").tiny
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("backwards", [False, True])
def test_stopping_where_the_gradient_has_vanished_changes_nothing(backwards, masked, monkeypatch):
    """With every step's output, the loop never stops. A short sequence begins after the others have vanished."""
    monkeypatch.setattr("seqkit.kernels.calls.aligned", lambda shape: np.full(shape, np.nan, "float32"))
    given = arrays("gru", batch=7, steps=900, features=3, units=9)
    given[1][2, 300:] = False
    given[1] |= not masked
    stopped, whole = (
        gradients(Spec("gru", sequences, backwards), given, np.zeros((7, 900 * sequences, 9)), np.ones((7, 1, 9)))
        for sequences in (False, True)
    )
    for ours, theirs in zip(stopped, whole, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert not any(np.isnan(gradient).any() for gradient in stopped)
    assert 100 < np.count_nonzero(stopped[-1].any(axis=-1), axis=1).max() < 300


@pytest.mark.parametrize("empty", [{"batch": 0}, {"steps": 0}])
def test_nothing_to_read_leaves_the_states_and_has_no_gradient(empty):
    given = arrays("gru", **empty)
    np.testing.assert_array_equal(forward(Spec("gru"), taped=False)(*given)[1], given[2])
    assert not any(of_weights.any() for of_weights in gradients(Spec("gru"), given)[2:5])


@pytest.mark.parametrize("change", [lambda array: array[..., :-1], lambda array: array[..., None, None]])
@pytest.mark.parametrize("position", range(9))
def test_an_array_of_the_wrong_shape_is_refused(position, change):
    given, spec = arrays("gru"), Spec("gru", sequences=True)
    outputs, final, tape = forward(spec, taped=True)(*given)
    given += [tape, outputs, final]
    given[position] = change(given[position])
    with pytest.raises(ValueError, match="do not match"):
        backward(spec, ON, want_steps=False)(*given)
    if position < 6:
        with pytest.raises(ValueError, match="do not match"):
            forward(spec, taped=False)(*given[:6])


def test_a_share_that_does_not_finish_is_reported_as_out_of_memory():
    routine, giving_up = forward(Spec("gru"), taped=False), Function(lambda *_: None)
    routine.settings[0][Settings._fields.index("work")] = address_of(giving_up)
    with pytest.raises(MemoryError, match="smaller batches"):
        routine(*arrays("gru"))


def test_the_pool_lends_each_buffer_once_and_does_not_grow_with_varying_sizes():
    table = np.zeros(pool.SHAPE, np.intp)
    table[0, 0] = new_lock()
    take, give_back = numba.njit(lambda *given: pool.take(*given)), numba.njit(pool.give_back)
    for size in np.random.default_rng(0).integers(1, 1000, 500):
        give_back(take(table.ctypes.data, size), size, table.ctypes.data)
    assert np.count_nonzero(table[1:, pool.START]) == 1
    *lent, refused = (take(table.ctypes.data, 100) for _ in table)
    assert (refused, {address % 64 for address in lent}) == (0, {0})
    assert np.diff(sorted(lent)).min() >= 100


def test_several_threads_share_the_crew():
    batches, routine = [arrays("gru", steps=60, seed=seed) for seed in range(4)], forward(Spec("gru"), taped=False)
    alone = [routine(*given)[1] for given in batches]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda given: routine(*given)[1], batches * 25)), alone * 25)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    "cpu", [("generic", ""), ("haswell", "+avx,+avx2,+fma"), None], ids=["generic", "avx2", "host"]
)
def test_every_cpu(cpu, tmp_path):
    """Also from an install whose __pycache__ cannot be written, so that the cache goes to the user's folder."""
    if cpu is None and LANES != 16:
        pytest.skip("the other two cases cover this processor's vectors")
    package = shutil.copytree(Path(seqkit.__file__).parent, tmp_path / "seqkit", ignore=lambda *_: ["__pycache__"])
    (package / "kernels" / "__pycache__").touch()
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_NUM_THREADS": "3", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env |= dict(zip(("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"), cpu or (), strict=False))
    env.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-m", "pytest", "-qs", "-p", "no:logging", __file__, "-k", "agrees_with_numpy"]
    result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert "5 passed" in result.stdout, result.stdout
    assert result.stderr.count("Compiling") == 1
    assert sys.platform != "linux" or len(list((tmp_path / "cache").rglob("*.nbc"))) >= 4
