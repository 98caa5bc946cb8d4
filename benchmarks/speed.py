"""Speed and memory beyond the training step. Run without arguments for the list of parts."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import numpy as np
import pandas as pd
import psutil
from common import SP500, drawn_shapes, measure, run_parts, seconds, show

import seqkit


def imdb_epoch(train_csv):
    """TRAIN_CSV: an epoch of the default text model in fused and in stock layers, with all else the same."""
    from seqkit.kinds.text.options import TextSettings
    from seqkit.training.feeding import batches_of
    from seqkit.training.fit import compiled_model
    from seqkit.training.optimizer import make_optimizer
    from seqkit.training.planning import plan

    task = plan(seqkit.load_text(train_csv), TextSettings(epochs=1))
    batches, fused = batches_of(task, lambda: 1), compiled_model(task)
    stock = seqkit.layers.to_stock(fused)
    optimizer = make_optimizer(task.settings, task.updates_per_epoch, task.decays_biases)
    stock.compile(optimizer, task.loss, steps_per_execution=fused.steps_per_execution)
    row = {}
    for name, model in {"seqkit s": fused, "Keras s": stock}.items():
        model.fit(batches.take(fused.steps_per_execution), shuffle=False, verbose=0)  # to trace it
        row[name] = seconds(model.fit, batches, shuffle=False, verbose=0)
    show([row | {"ratio": row["Keras s"] / row["seqkit s"]}], 1)


def prediction(seed=0):
    """[SEED]: how many times as fast `model.predict` is with fused as with stock layers, at equal batch sizes."""
    rows = []
    for (_, steps, features, units), cell in product(drawn_shapes(int(seed), 4), ("rnn", "lstm", "gru")):
        fused = seqkit.build_model(features, cell=cell, units=units)
        models = seqkit.layers.to_stock(fused), fused
        x = np.random.default_rng(0).standard_normal((2048, steps, features), "float32")
        rows.append({"cell": cell, "shape": (steps, features, units)})
        for size in (32, 256):
            turns = [[seconds(model.predict, x, size, verbose=0) for model in models] for _ in range(4)]
            theirs, ours = np.min(turns, axis=0)
            rows[-1][f"batch {size}"] = theirs / ours
    show(rows, 2)
    for name in ("batch 32", "batch 256"):
        print(f"Geometric mean, {name}: {geometric_mean(row[name] for row in rows):.1f}")


@contextmanager
def _clocked(owner, *names):
    """Add up the seconds spent in some methods."""
    spent = [0.0]

    def clock(method):
        def timed(*arguments, **options):
            spent[0] += seconds(method, *arguments, **options)

        return timed

    with mock.patch.multiple(owner, **{name: clock(getattr(owner, name)) for name in names}):
        yield spent


def _clipping_cost(task):
    """The share of an update that clipping takes, from two copies of a model that take turns on the same batches."""
    from seqkit.gradients.clipping import Clipper
    from seqkit.internals import shadowed
    from seqkit.training.feeding import batches_of
    from seqkit.training.fit import compiled_model

    data = batches_of(task, lambda: 1).take(25).cache()
    plain, clipped = compiled_model(task), compiled_model(task)
    with shadowed(clipped.optimizer, apply=Clipper(clipped, 1.0)):
        for model in (plain, clipped):
            model.make_train_function()
        rounds = [[seconds(model.train_function, iter(data.repeat())) for model in (plain, clipped)] for _ in range(80)]
    return 1 - np.median([without / with_ for without, with_ in rounds])


def _default_tasks(folder):
    from seqkit.training.planning import plan, settings_for

    folder = Path(folder)
    cases = {
        "S&P 500": seqkit.load_series(SP500),
        "daily temperatures": seqkit.load_series(folder / "series/daily-min-temperatures.csv"),
        "SST-2": seqkit.load_text(folder / "sentences/sst2_train.csv.gz"),
        "1,000 IMDB reviews": seqkit.load_text(folder / "text/kaggle_imdb_indexed.csv"),
        "NATOPS": seqkit.load_sequences(folder / "sequences/NATOPS_TRAIN.ts.gz"),
        "adding, lag 1,000": seqkit.make_longlag("adding", 1000),
    }
    return {name: plan(data, settings_for(data, {}, {})) for name, data in cases.items()}


def overhead(folder):
    """DATA_FOLDER: the share of training time that goes to gradient logging and clipping, at the defaults."""
    from seqkit.training.fit import fit

    rows = []
    for name, task in _default_tasks(folder).items():
        clipping = _clipping_cost(task)
        with _clocked(seqkit.GradientFlow, "on_train_begin", "on_train_batch_begin", "on_epoch_end") as spent:
            total = fit(task).seconds
        rows.append({"case": name, "seconds": total, "logging": spent[0] / total, "clipping": clipping})
    show(rows, 3)


def _kernels_of(model, batches):
    """Functions that run the kernels alone, on what the model's layers get from these batches."""
    from kernel_scaling import kernels_alone

    from seqkit.layers import recurrent

    steps, recur = [], recurrent.recur
    want_x = any(layer.name in ("embedding", "convolution") for layer in model.layers)

    def noting(spec, x, mask, states, weights, *others):
        arrays = [weight.numpy() for weight in weights]
        steps.append(kernels_alone(spec, x.numpy(), mask.numpy(), states.shape[-1], want_x, arrays))
        return recur(spec, x, mask, states, weights, *others)

    with mock.patch.object(recurrent, "recur", noting):
        for x, *_ in batches:
            model(x)
    return steps


def update(folder):
    """DATA_FOLDER: milliseconds an update of each default model inside `train`, and for its kernels alone."""
    from kernel_scaling import kernels_alone

    from seqkit.backend import keras
    from seqkit.kernels.recurrence import Spec
    from seqkit.training.feeding import batches_of
    from seqkit.training.fit import compiled_model

    pythons_part = kernels_alone(Spec("lstm"), np.ones((1, 1, 1), "float32"), np.ones((1, 1), bool), units=1)
    rows = []
    for name, task in _default_tasks(folder).items():
        model, batches = compiled_model(task), batches_of(task, lambda: 1)
        model.fit(batches, epochs=3, shuffle=False, verbose=0)  # as the weights decide where a backward pass stops
        kernels, marks, alone = _kernels_of(model, batches), [], []

        def mark(*_, marks=marks):
            marks.append(time.perf_counter())

        def time_kernels(*_, kernels=kernels, alone=alone):
            alone.append(sum(seconds(step) - seconds(pythons_part) for step in kernels))

        clock = keras.callbacks.LambdaCallback(on_epoch_begin=mark, on_epoch_end=mark)
        in_turn = keras.callbacks.LambdaCallback(on_epoch_end=time_kernels)
        flow = seqkit.GradientFlow(*task.probe(), verbose=False)
        model.fit(batches, epochs=6, callbacks=[clock, in_turn, flow], shuffle=False, verbose=0)
        whole, alone = (1e3 * np.median(own[1:]) / task.updates_per_epoch for own in (np.diff(marks)[::2], alone))
        rows.append({"case": name, "update": whole, "kernels": alone, "ratio": whole / alone})
    show(rows, 2)


def _train_for_a_while():
    run = seqkit.train(seqkit.make_longlag("adding", 200), epochs=40, learning_rate=1e-6, patience=None, verbose=False)
    print(run.results["seconds"])


def sharing():
    """Seconds of training in one process alone, and in each of two at once."""
    rows = []
    for count in (1, 2) * 3:
        command = [sys.executable, __file__, "_train_for_a_while"]
        running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(count)]
        rows.append({"processes": count, "seconds": max(float(process.communicate()[0]) for process in running)})
    show(pd.DataFrame(rows).groupby("processes").median().reset_index(), 2)


def _long_steps(home, steps):
    from seqkit.backend import keras

    model = keras.Sequential([(seqkit.layers if home == "seqkit" else keras.layers).LSTM(64), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(np.ones((96, int(steps), 2), "float32"), np.ones(96), verbose=0)


def memory():
    """Peak memory of a 64-unit LSTM at batch 32 by length, and over 10,000 updates of varying length."""
    cases = [("seqkit", 100), ("seqkit", 5000), ("seqkit", 10_000), ("seqkit", 20_000), ("keras", 10_000)]
    show({"layer": h, "steps": n, **measure(sys.executable, __file__, "_long_steps", h, n)} for h, n in cases)
    model, rng, rows = seqkit.build_model(2, units=32), np.random.default_rng(0), []
    model.compile("adam", "mse")
    for call in range(1, 10_001):
        model.train_on_batch(np.ones((16, rng.integers(1, 400), 2), "float32"), np.ones(16))
        if call % 2000 == 0:
            rows.append({"updates": call, "MB": psutil.Process().memory_info().rss >> 20})
    show(rows)


def _train_briefly():
    seqkit.train(seqkit.make_longlag("recall", 10), epochs=1, verbose=False)


def compiling():
    """Seconds for a tiny default run, with its plain RNN, with an empty and with a filled cache."""
    rows = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = sys.executable, __file__, "_train_briefly"
            rows += [{"cache": state, **measure(*command, env=env)} for state in ("empty", "filled")]
    show(pd.DataFrame(rows).groupby("cache").median().reset_index())


if __name__ == "__main__":
    helpers = _train_for_a_while, _long_steps, _train_briefly
    run_parts(imdb_epoch, prediction, overhead, update, sharing, memory, compiling, *helpers)
