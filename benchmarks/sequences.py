"""The figures for labelled sequences, at the defaults. Run without arguments for the list of parts."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEQKIT, measure, run_parts, show

import seqkit

ARCHIVE = "NATOPS,RacketSports,ERing,OSULeaf,GunPoint,ACSF1,Beef,Chinatown"
TAIL_ROWS = 30


def files_of(folder, name):
    files = {path.name.split(".")[0].lower(): path for path in Path(folder).iterdir()}
    return files[f"{name.lower()}_train"], files[f"{name.lower()}_test"]


def scores(data, seed):
    run = seqkit.train(data, seed=seed, verbose=False)
    return {**run.metrics, "rocket": run.baselines["rocket"]["accuracy"]}


def archive(folder, names=ARCHIVE, seeds=3):
    """FOLDER [NAMES] [SEEDS]: sets of the UCR and UEA archives, on their own splits."""
    rows = []
    for name in names.split(","):
        train, test = files_of(folder, name)
        rows += [{"set": name, **scores(seqkit.load_sequences(train, test=test), seed)} for seed in range(int(seeds))]
    means = pd.DataFrame(rows).groupby("set", sort=False).mean()
    show(pd.concat([means, means.mean().to_frame("mean").T]).reset_index())


def cost(folder, names=ARCHIVE):
    """FOLDER [NAMES]: the time and memory of the whole `train` command on each."""
    for name in names.split(","):
        train, test = files_of(folder, name)
        with tempfile.TemporaryDirectory() as out:
            print(name, measure(*SEQKIT, "train", "sequences", train, "--test", test, "--out", out))


def minirocket(folder, names=ARCHIVE):
    """FOLDER [NAMES]: aeon's MiniRocket on those of equal lengths, over three seeds. Needs aeon.

    It asks for an older scikit-learn, so install it with `pip install --no-deps aeon deprecated wrapt`.
    """
    from aeon.classification.convolution_based import MiniRocketClassifier

    rows = []
    for name in names.split(","):
        train, test = files_of(folder, name)
        data = seqkit.load_sequences(train, test=test)
        x, y = np.stack(list(data.store.each())).transpose(0, 2, 1), data.table.label.to_numpy(str)
        is_test = data.table.is_test.to_numpy()
        models = (MiniRocketClassifier(random_state=seed).fit(x[~is_test], y[~is_test]) for seed in range(3))
        rows.append({"set": name, "accuracy": np.mean([model.score(x[is_test], y[is_test]) for model in models])})
    show([*rows, {"set": "mean", "accuracy": np.mean([row["accuracy"] for row in rows])}])


def activity(path, seeds=3):
    """HAR_NPZ [SEEDS]: activity recognition on people that training never saw."""
    data = seqkit.load_sequences(path)
    show(pd.DataFrame(scores(data, seed) for seed in range(int(seeds))).agg(["mean", "min"]).reset_index())


def engines(folder, seeds=3):
    """FOLDER [SEEDS]: the remaining life of FD001's test engines at their last cycles, through the command line.

    `rmse` is from each engine's whole log, and `tail_rmse` from only its last 30 rows.
    """
    train, test = files_of(folder, "cmapss")
    logs = pd.read_csv(test).groupby("unit")
    truth, rows = logs.rul.last().to_numpy(), []
    for seed in range(int(seeds)):
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            flags = "--target", "rul", "--test-share", 0, "--seed", seed, "--out", run
            spent = measure(*SEQKIT, "train", "sequences", train, *flags)
            tails, metrics = Path(scratch, "tails.csv"), {}
            logs.tail(TAIL_ROWS).to_csv(tails, index=False)
            for name, file in {"rmse": test, "tail_rmse": tails}.items():
                out = Path(scratch, f"{name}-predictions.csv")
                measure(*SEQKIT, "predict", run, file, "--stride", 1000, "--out", out)  # which leaves each last cycle
                metrics[name] = np.sqrt(np.mean((pd.read_csv(out).prediction.to_numpy() - truth) ** 2))
        rows.append({"seed": seed, **metrics, **spent})
    show(rows)


if __name__ == "__main__":
    run_parts(archive, cost, minirocket, activity, engines)
