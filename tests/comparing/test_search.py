import numpy as np
import pytest
import samples

import seqkit
from seqkit.backend import keras
from seqkit.comparing import grid
from seqkit.kinds.text import evidence
from seqkit.model.cells import CELLS
from seqkit.training import branches


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def test_every_combination_is_planned_and_seeds_cost_no_planning(monkeypatch):
    plans = counting(monkeypatch, grid, "plan")
    lists = {"cells": "rnn,gru", "units": "16,64", "init": ["keras", "chrono"], "seeds": 100}
    found = grid.make_grid(seqkit.make_longlag(), {"learning_rate": [0.001, 0.01], "units": [3]}, lists, jobs=1)
    assert (len(found), len(plans)) == (1200, 16)
    assert (
        "runs/gru-chrono-units64-learning_rate0.01-lag100-seed99"
        in grid.run_folders([run[0] for run in found]).values()
    )
    with pytest.raises(seqkit.InputError, match="--units cannot be 'x'"):
        grid.make_grid(seqkit.make_longlag(), {}, {"units": "16,x"}, jobs=1)


@pytest.mark.slow
def test_a_search_shares_the_evidence_and_the_compared_cells(monkeypatch):
    fits, branch_fits = counting(monkeypatch, evidence, "fit_evidence"), counting(monkeypatch, branches, "fit_branches")
    options = {"cells": "lstm,gru", "dropout": [0, 0.1], "units": 2, "seeds": 1, "epochs": 1, "plain_rnn": True}
    comparison = seqkit.compare(seqkit.load_text(samples.reviews(60)), **options)
    assert len(fits) == 1
    assert [[settings.cell for settings in arguments[1]] for arguments in branch_fits] == [["lstm", "rnn"], ["gru"]]
    assert [run.bare_model["cell"] for run in comparison.runs] == ["lstm", "lstm", "gru", "gru"]
    assert comparison.runs[0].plain_rnn["reach"] == comparison.runs[3].plain_rnn["reach"]


class Averaging(keras.layers.Layer):
    def __init__(self, units, **arguments):
        super().__init__(**arguments)
        self.state_size = units

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], self.state_size), "glorot_uniform")

    def call(self, x, states):
        state = (states[0] + keras.ops.matmul(x, self.kernel)) / 2
        return state, [state]


@pytest.mark.slow
def test_a_users_own_cell_is_seeded_diagnosed_and_saved(tmp_path):
    data, options = seqkit.make_longlag("recall", 3), {"units": 8, "epochs": 3, "bidirectional": True}
    try:
        (run,) = seqkit.compare(data, cells=[Averaging], seeds=1, out=tmp_path / "c", **options).runs
        again = seqkit.train(data, cell=Averaging, **options)
        saved = seqkit.load(tmp_path / "c" / "runs" / "averaging-keras-lag3-seed0")
    finally:
        CELLS.pop("averaging", None)
    assert (run.memory, run.reach[0]["decay"]) == (4, pytest.approx(0.5))
    x, _ = data.sample(5)
    np.testing.assert_allclose(saved.network(x), again.network(x), atol=1e-6)
