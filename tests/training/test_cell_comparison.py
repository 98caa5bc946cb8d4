"""The bare model and the plain RNN differ only in their cell, and the verdict credits only that difference."""

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.backend import keras
from seqkit.gradients.memory import Memory
from seqkit.kinds.remedies import format_remedies
from seqkit.model.cells import CELLS
from seqkit.training.branches import fit_branches
from seqkit.training.cell_comparison import CellComparison, CellResult, find_deficit, get_role
from seqkit.training.fit import fit
from seqkit.training.memory_verdict import describe_memory
from seqkit.training.planning import plan, settings_for

OPTIONS = {"plain_rnn": True, "verbose": False}
EXAMPLE_COUNT, STEP_COUNT = 200, 100


def create_task(data, **options):
    return plan(data, settings_for(data, {}, options))


@pytest.fixture(scope="module")
def text_task():
    return create_task(seqkit.load_text(samples.reviews()))


@pytest.mark.slow
def test_branch_matches_separate_fit_beside_a_diverging_branch():
    task = create_task(seqkit.make_longlag("adding", 60), cell="gru", units=4, epochs=2, clipnorm=0.05)
    exploding = task.settings.replace(cell="rnn", init="keras", activation="linear", recurrent_gain=100)
    diverged, branch = fit_branches(task, [exploding, task.settings], epoch_count=2, verbose=False)
    separate = fit(task)
    assert (diverged.has_diverged, branch.has_diverged, separate.best_epoch > 0) == (True, False, True)
    for actual, expected in zip(branch.network.model.get_weights(), separate.network.model.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    assert branch.reach == [pytest.approx(entry) for entry in separate.reach]


@pytest.mark.slow
def test_compared_models_equal_bare_runs_on_all_folds():
    data = seqkit.load_series(samples.prices())
    options = {"bare": True, "folds": 2, "epochs": 2, "units": 4, "window": 8, "dropout": 0.1, "refit": False}
    lstm = seqkit.train(data, cell="lstm", init="chrono", **options, **OPTIONS)
    rnn = seqkit.train(data, cell="rnn", **options, **OPTIONS)
    assert (lstm.results["role"], rnn.results["role"], rnn.bare_model["cell"]) == ("bare_model", "plain_rnn", "lstm")
    for metric in ("mae", "rmse", "mase"):
        assert lstm.plain_rnn["metrics"][metric] == pytest.approx(rnn.metrics[metric], rel=1e-6)
        assert rnn.bare_model["metrics"][metric] == pytest.approx(lstm.metrics[metric], rel=1e-6)


def plant_in_series(rng):
    """The value follows the sum of an input's last 60 rows."""
    driver = rng.normal(size=6000)
    value = 0.08 * np.convolve(driver, np.ones(60))[:6000] + rng.normal(size=6000)
    table = pd.DataFrame({"value": 50 + value, "driver": driver})
    return seqkit.load_series(table, target="value", features="driver"), {"window": 90, "refit": False}


def plant_in_sequences(rng):
    x, y = rng.normal(size=(400, 100, 2)), rng.integers(2, size=400)
    x[:, :3, 0] += 2 * (2 * y - 1)[:, None]
    return seqkit.load_sequences(x, y), {}


def plant_in_texts(rng):
    """The first of 160 to 200 words is the label."""
    words, labels = [f"w{number}" for number in range(500)], rng.choice(["great", "awful"], 600)
    texts = [" ".join([label, *rng.choice(words, rng.integers(159, 200))]) for label in labels]
    return seqkit.load_text(pd.DataFrame({"text": texts, "label": labels})), {}


@pytest.mark.slow
@pytest.mark.parametrize(("plant", "lag"), [(plant_in_series, 60), (plant_in_sequences, 100), (plant_in_texts, 200)])
def test_planted_dependency_is_blamed_on_memory(plant, lag):
    data, options = plant(np.random.default_rng(0))
    run = seqkit.train(data, **options, **OPTIONS)
    assert run.plain_rnn["lacks"] == "memory"
    assert run.bare_model["memory"] == pytest.approx(lag, rel=0.3)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, None),
        ({"bare": True, "layers": 2}, "bare_model"),
        ({"bare": True, "cell": "rnn"}, "plain_rnn"),
        ({"bare": True, "bidirectional": True}, None),
        ({"bare": True, "head": "pool"}, None),
    ],
)
def test_role(options, expected):
    assert get_role(create_task(seqkit.load_text(samples.reviews()), **options)) == expected


def simulate_result(cell, gains, rng):
    """Return a model whose loss falls by `gains[lag]` once it has its own last `lag` steps."""

    def compute_losses(lag):
        return 1 - sum(gain for needed, gain in gains.items() if needed <= lag) + rng.normal(0, 0.1, EXAMPLE_COUNT)

    memory = Memory.measure(compute_losses, STEP_COUNT)
    return CellResult(cell, {"accuracy": 1 - memory.whole.mean() / 2}, [], pd.DataFrame(), False, memory, segment=1)


@pytest.mark.parametrize(
    ("full", "bare", "plain", "lacks", "ending"),
    [
        ({80: 0.9}, {80: 0.9}, {}, "memory", "it lacks memory."),
        ({80: 0.9}, {80: 0.9}, {80: 0.4}, "memory", "it lacks memory."),
        ({2: 0.6, 80: 0.3}, {2: 0.6, 80: 0.3}, {2: 0.4, 80: 0.2}, "other", "not shown to be the cause."),
        ({3: 0.9}, {3: 0.9}, {3: 0.5}, "other", "not shown to be the cause."),
        ({80: 0.9}, {}, {}, "nothing", "so neither cell is credited or blamed for that."),
        ({3: 0.9}, {3: 0.5}, {3: 0.9}, "nothing", "The plain RNN does better."),
        ({3: 0.9}, {3: 0.9}, {3: 0.9}, "nothing", "this run shows no long dependency."),
    ],
)
def test_verdict(text_task, full, bare, plain, lacks, ending):
    rng = np.random.default_rng(0)
    full, bare, plain = (simulate_result(*model, rng) for model in [("lstm", full), ("lstm", bare), ("rnn", plain)])
    comparison = CellComparison(bare, plain, None, find_deficit(text_task, bare, plain))
    assert comparison.lacks == lacks
    assert describe_memory(text_task, full.memory, comparison, has_findings=False).endswith(ending)


@pytest.mark.slow
def test_memory_is_rarely_blamed_for_a_weaker_cell_without_a_long_dependency(text_task):
    rng = np.random.default_rng(0)
    pairs = [(simulate_result("lstm", {3: 0.1}, rng), simulate_result("rnn", {3: 0.03}, rng)) for _ in range(300)]
    deficits = [find_deficit(text_task, bare, plain) for bare, plain in pairs]
    assert deficits.count("memory") <= 0.05 * len(pairs) < deficits.count("other")


def test_remedy_resets_options_that_the_advised_cell_lacks():
    settings = create_task(seqkit.make_longlag(), cell="rnn", activation="relu").settings
    assert format_remedies(settings)["no gates"] == "--cell gru --init chrono --activation tanh"


def test_remedy_for_a_users_gated_cell_names_a_cell_that_has_chrono():

    name = seqkit.add_cell(keras.layers.GRUCell)
    try:
        remedies = format_remedies(create_task(seqkit.make_longlag(), cell=name).settings)
    finally:
        del CELLS[name]
    assert remedies["shut gates"] == "--cell gru --init chrono"
