import json

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.sequences.convolutions import Kernels
from seqkit.kinds.sequences.options import SequenceSettings
from seqkit.kinds.sequences.scores import for_classes, for_numbers, paired_test
from seqkit.kinds.sequences.splits import Places
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.sequences.task import SequenceTask

QUICK = {"epochs": 2, "units": 8, "verbose": False}


def bursts(count=90, seed=0):
    """The class shows only in the middle fifth of the channel "signal"."""
    rng, parts = np.random.default_rng(seed), []
    for number in range(count):
        rows = pd.DataFrame(rng.normal(size=(rng.integers(70, 90), 2)), columns=["noise", "signal"])
        is_middle = np.abs(rows.index / len(rows) - 0.5) < 0.1
        rows["signal"] += 3 * is_middle * [0, 1, (-1.0) ** rows.index][number % 3]
        parts.append(rows.assign(id=f"s{number}", person=number // 6, label=["calm", "bump", "buzz"][number % 3]))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def run():
    return seqkit.train(seqkit.load_sequences(bursts()), **QUICK)


@pytest.mark.slow
def test_a_run_learns_beside_its_baselines_and_shows_what_mattered(run):
    assert min(run.metrics["accuracy"], run.baselines["rocket"]["accuracy"]) > 0.9
    assert run.baselines["majority"]["accuracy"] == pytest.approx(1 / 3)
    assert "18 held-out sequences in 3 groups" in run.verdict
    details = run.results["details"]
    assert max(details["by_channel"], key=lambda row: row["effect"])["channel"] == "signal"
    assert max(details["by_part"], key=lambda row: row["effect"])["from"] in (0.4, 0.5)
    assert run.evaluate(bursts())["metrics"] == run.metrics
    one_person = run.evaluate(bursts(30, seed=3).assign(person=0))
    assert one_person["baselines"]["majority"]["p_value"] is None
    known = run.evaluate(bursts(seed=3).astype({"person": float}))["warnings"]
    assert "also trained on the groups" in known[0]
    assert not run.evaluate(bursts(30, seed=3).assign(person="new"))["warnings"]


@pytest.mark.slow
def test_an_answer_does_not_depend_on_its_batch_and_survives_saving_and_export(run, tmp_path):
    import onnxruntime

    new = bursts(9, seed=1).drop(columns="label")
    expected = run.predict(new)
    assert list(expected)[:4] == ["id", "group", "label", "probability"]
    alone = run.predict(new[new.id == "s4"][["signal", "id", "person", "noise"]])
    assert alone.p_bump[0] == pytest.approx(expected.p_bump[4], abs=1e-4)

    run.save(tmp_path / "run")
    again = seqkit.load(tmp_path / "run")
    pd.testing.assert_frame_equal(again.predict(new), expected)
    seqkit.export_onnx(again, tmp_path / "model.onnx")
    (outputs,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, again.encode(new))
    pd.testing.assert_frame_equal(again.decode(outputs, new), expected, atol=1e-3)


@pytest.mark.slow
def test_the_test_sequences_change_no_weight(run):
    altered = bursts()
    is_test = ~np.isin(seqkit.load_sequences(altered).store.fingerprints(), run.predictor.seen.fingerprints)
    assert is_test.sum() == 18
    altered.loc[altered.id.isin([f"s{number}" for number in np.flatnonzero(is_test)]), "signal"] *= -9
    other = seqkit.train(seqkit.load_sequences(altered), **QUICK)
    pd.testing.assert_frame_equal(other.predict(bursts(6, seed=2)), run.predict(bursts(6, seed=2)))


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_numbers_from_a_recording_on_the_command_line(command, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"engine": np.repeat(range(10), 120), "cycle": np.tile(range(1, 121), 10)})
    rows = rows.assign(heat=rows.cycle / 30 + rng.normal(size=1200), life=120 - rows.cycle)
    rows.to_csv(tmp_path / "a.csv", index=False)
    flags = ["--target", "life", "--window", 30, "--epochs", 2, "--cells", "gru", "--seeds", 1]
    (found,) = json.loads(command("compare", "sequences", "a.csv", *flags, "--out", "runs", "--json").out)["runs"]
    assert found["metrics"]["rmse"] < 0.4 * found["baselines"]["mean"]["rmse"]
    (folder,) = (tmp_path / "runs" / "runs").iterdir()
    predicted = seqkit.load(folder).predict(rows.drop(columns="life"), stride=10)
    assert predicted[["id", "time"]][:10].to_numpy().tolist() == [[0, cycle] for cycle in range(30, 121, 10)]
    assert "on 26 held-out" in seqkit.load(folder).evaluate(rows, stride=7)["verdict"]  # the two test engines alone
    assert np.abs(predicted.prediction - (120 - predicted.time)).mean() < 10


@pytest.mark.slow
def test_labels_that_are_noise_give_no_claim_and_no_confidence():
    rng = np.random.default_rng(0)
    data = seqkit.load_sequences(rng.normal(size=(300, 20, 1)), rng.integers(2, size=300))
    found = seqkit.train(data, **QUICK)
    assert " beats " not in found.verdict
    assert found.predict(rng.normal(size=(200, 20, 1))).probability.mean() < 0.65


def test_the_bare_model_has_no_convolution_and_no_help_from_the_rocket():
    found = seqkit.train(seqkit.load_sequences(bursts(30)), bare=True, **QUICK)
    assert set(found.encode(bursts(3))) == {"features", "mask"}
    assert [layer.name for layer in found.model.layers if layer.weights] == ["lstm_1", "output"]
    assert set(found.baselines) == {"majority", "rocket"}


def test_the_features_are_what_numpys_convolution_gives():
    rng = np.random.default_rng(0)
    store = Store.of([rng.normal(size=(length, 3)).astype("float32") for length in (60, 45, 5, 1)])
    kernels = Kernels.draw(store, rng)
    features = kernels.features(store)
    for number in rng.integers(len(kernels.dilations), size=40):
        dilation, own = kernels.dilations[number], slice(*kernels.borders[number : number + 2])
        weights = np.zeros(8 * dilation + 1)
        weights[::dilation] = np.where(np.isin(range(9), kernels.taps[number]), 2, -1)
        for sequence, (found, excess) in zip(store.each(), features.reshape(4, 2, -1), strict=True):
            both = np.hstack([sequence, np.diff(sequence, axis=0, prepend=sequence[:1])])
            summed = both[:, [channel for channel in kernels.channels[number] if channel >= 0]].sum(axis=1)
            is_padded = kernels.is_padded[number] or len(weights) > len(summed)
            output = np.correlate(np.pad(summed, 4 * dilation * is_padded), weights)[:, None]
            assert ((output > kernels.thresholds[own] + 1e-4).mean(axis=0) <= found[own] + 1e-6).all()
            assert ((output > kernels.thresholds[own] - 1e-4).mean(axis=0) >= found[own] - 1e-6).all()
            expected = np.maximum(output - kernels.thresholds[own], 0).mean(axis=0)
            np.testing.assert_allclose(excess[own] ** 2, expected, atol=1e-4)


@pytest.mark.parametrize("by_time", [False, True])
def test_the_paired_test_holds_its_level_when_groups_or_neighbours_err_alike(by_time):
    rng, starts = np.random.default_rng(0), np.arange(600)
    places = Places(starts * 0 if by_time else starts // 60, starts, starts + 20, by_time, are_windows=True)

    def p_value(lead):
        alike = (
            np.convolve(rng.normal(size=619), np.ones(20), "valid") / 4 if by_time else rng.normal(size=10).repeat(60)
        )
        return paired_test(lead + alike + rng.normal(size=600), places)

    assert np.mean([p_value(0) < 0.05 for _ in range(600)]) < 0.07
    assert np.mean([p_value(2) < 0.05 for _ in range(50)]) > 0.9


def test_one_window_is_too_few_for_a_test():
    assert paired_test(np.ones(1), Places(*np.zeros((3, 1), int), by_time=True, are_windows=True)) is None


@pytest.mark.slow
def test_weight_decay_leaves_the_gates_long_memories(run):
    forget_biases = run.model.get_layer("lstm_1").forward_layer.cell.bias.numpy().reshape(4, -1)[1]
    assert np.exp(forget_biases).max() > 15  # of up to 32 steps at the start; with decay, 12 at the most


@pytest.mark.slow
def test_saved_run_leaves_out_rounded_and_shifted_copies(run, tmp_path):
    run.save(tmp_path / "run")
    altered = bursts().round(3).groupby("id").tail(-4)
    scores = seqkit.load(tmp_path / "run").evaluate(altered)
    assert "Left out 72 sequences" in scores["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda rows: rows.assign(signal=np.nan), "'signal'"), (lambda rows: rows.groupby("id").head(3), "length of 3")],
    ids=["empty_channel", "short"],
)
@pytest.mark.filterwarnings("ignore:Missing readings")
def test_no_prediction_outside_the_training_domain(run, damage, cause, tmp_path):
    run.save(tmp_path / "run")
    run, rows = seqkit.load(tmp_path / "run"), bursts(6, seed=1)
    mixed = pd.concat([rows[rows.id != "s5"], damage(rows[rows.id == "s5"])], ignore_index=True)
    with pytest.warns(UserWarning, match=f"cannot predict 1 of 6 sequences.*{cause}"):
        predicted = run.predict(mixed)
    assert predicted.id[5] == "s5"
    assert predicted.loc[5, "label":].isna().all()
    pd.testing.assert_frame_equal(predicted[:5], run.predict(rows)[:5], atol=1e-4)
    assert any("scored with the majority" in warning for warning in run.evaluate(mixed)["warnings"])
    with pytest.raises(seqkit.InputError, match="cannot predict 1 of 1"):
        run.predict(np.full((1, 80, 2), [0, np.nan]) if cause == "'signal'" else np.ones((1, 3, 2)))


def test_constant_or_often_empty_channel_is_optional():
    x = np.random.default_rng(0).normal(size=(40, 10, 3))
    x[:, :, 0], x[:10, :, 1] = 7, np.nan
    assert SequenceTask(seqkit.load_sequences(x, np.arange(40) % 2), SequenceSettings()).domain.required_channels == [2]


def make_wear_logs(machine_count, seed):
    rng, logs = np.random.default_rng(seed), []
    for machine, life in enumerate(rng.integers(60, 100, machine_count)):
        remaining = np.arange(life)[::-1]
        wear = np.exp(-remaining / 20) + rng.normal(0, 0.1) + rng.normal(0, 0.05, life)
        logs.append(pd.DataFrame({"id": machine, "wear": wear, "life": np.minimum(remaining, 50)}))
    return pd.concat(logs, ignore_index=True)


@pytest.mark.slow
def test_remaining_life_from_a_tail(tmp_path):
    run = seqkit.train(seqkit.load_sequences(make_wear_logs(20, 0), target="life"), plain_rnn=False, **QUICK)
    run.save(tmp_path / "run")
    run, logs = seqkit.load(tmp_path / "run"), make_wear_logs(20, 1).query("life >= 8")
    for row_count in (100, 10):
        predicted = run.predict(logs.groupby("id").tail(row_count), stride=1000)
        assert predicted.prediction.mean() == pytest.approx(8, abs=4)


def test_headline_without_a_significance_test():
    actual, one_group = np.arange(40) % 2, Places(*np.zeros((3, 40), int), by_time=False, are_windows=False)
    guess = np.zeros(40, int)
    for scores in (
        for_classes(np.eye(2)[actual], {"majority": guess, "rocket": guess}, actual, ["a", "b"], one_group),
        for_numbers(actual, {"mean": guess, "rocket": guess}, actual, one_group),
    ):
        assert "is not shown to beat" in scores.gist.answer("The LSTM")
        assert "no significance test was possible" in scores.gist.answer("The LSTM")


def test_headline_with_imbalanced_classes():
    rows = np.arange(100)
    actual, predicted, guess = (rows < 10).astype(int), (rows < 4).astype(int), np.zeros(100, int)
    places = Places(rows, rows, rows + 1, by_time=False, are_windows=False)
    scores = for_classes(np.eye(2)[predicted], {"majority": guess, "rocket": guess}, actual, ["ok", "fault"], places)
    assert "majority baseline gets 90.0%" in scores.gist.answer("The LSTM")
    assert "'fault', is 40.0% (4 of 10)" in scores.gist.answer("The LSTM")
