"""Milliseconds a training step inside `fit`: seqkit beside stock Keras at equal settings, and three peers.

    pip install ".[benchmarks]"
    python benchmarks/training_step.py --avx2 --seed 1

Each contender lives in its own process, and they take turns. The model is one recurrent layer and a dense
output, trained with Adam on squared error. A figure is the median of three rounds, after a warm-up.
"""

import argparse
import multiprocessing
import os
import time
from itertools import islice, product
from statistics import geometric_mean

import numpy as np
import pandas as pd
from common import AVX2, drawn_shapes

# A name that ends in _1 runs one step a call, as Keras does by default.
CONTENDERS = ("seqkit_1", "keras_1", "seqkit", "keras", "keras_xla", "keras_jax", "pytorch")
CELLS = {"SimpleRNN": 1, "LSTM": 4, "GRU": 3}  # gates
USUAL_SHAPES = [
    (32, 60, 5, 64),
    (5, 333, 30, 100),
    (24, 90, 7, 48),
    (48, 420, 3, 40),
    (40, 130, 72, 96),
    (64, 200, 128, 128),
]
AT_ONCE = 16  # steps_per_execution
ENOUGH_WORK = 2_000_000  # gate values in a step, below which a round has several calls
WIDE = 96  # units from which a layer is expected to run near the speed of a large matrix product


def keras_trainer(contender, cell, batch, steps, features, units):
    if contender == "keras_jax":
        os.environ["KERAS_BACKEND"] = "jax"
        import keras
    else:
        from seqkit.backend import keras
    if contender.startswith("seqkit"):
        from seqkit import layers as home
    else:
        home = keras.layers

    def epoch(x, y, updates):
        """There are more batches than `updates`, as tf.data can stall for long at the end of its data."""
        marks = []
        mark = lambda *_: marks.append(time.perf_counter())  # noqa: E731
        clock = keras.callbacks.LambdaCallback(on_epoch_begin=mark, on_epoch_end=mark)
        model.fit(x, y, batch_size=batch, steps_per_epoch=updates, shuffle=False, verbose=0, callbacks=[clock])
        return marks[1] - marks[0]

    model = keras.Sequential([keras.Input((steps, features)), getattr(home, cell)(units), keras.layers.Dense(1)])
    at_once = 1 if contender.endswith("_1") else AT_ONCE
    model.compile("adam", "mse", steps_per_execution=at_once, jit_compile=contender in ("keras_xla", "keras_jax"))
    epoch.model = model
    return epoch


def steps_reached(model, x, y):
    """How far back the gradient is not yet zero. seqkit's backward pass stops there, so no work is counted beyond."""
    from seqkit.backend import tf

    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = model.compute_loss(x, y, model(x, training=True))
    return np.count_nonzero(tape.gradient(loss, x).numpy().any(axis=(0, 2)))


def torch_trainer(contender, cell, batch, steps, features, units):
    import torch

    torch.set_flush_denormal(True)
    layer = getattr(torch.nn, cell.removeprefix("Simple"))(features, units, batch_first=True)
    head = torch.nn.Linear(units, 1)
    adam = torch.optim.Adam([*layer.parameters(), *head.parameters()], fused=True)

    def epoch(x, y, updates):
        began = time.perf_counter()
        batches = zip(torch.from_numpy(x).split(batch), torch.from_numpy(y).split(batch), strict=True)
        for inputs, targets in islice(batches, updates):
            adam.zero_grad()
            last = layer(inputs)[1]
            torch.nn.functional.mse_loss(head((last[0] if cell == "LSTM" else last)[0]), targets).backward()
            adam.step()
        return time.perf_counter() - began

    return epoch


def serve(contender, pipe):
    """Answer a case with the seconds that a step takes or, if asked, with its `steps_reached`."""
    current = None
    while question := pipe.recv():
        cell, shape, wants_reach = question
        batch, steps, features, units = shape
        if (cell, shape) != current:
            current, rng = (cell, shape), np.random.default_rng(0)
            x, y = (rng.standard_normal((AT_ONCE * batch, *s), "float32") for s in ((steps, features), (1,)))
            epoch = (torch_trainer if contender == "pytorch" else keras_trainer)(contender, cell, *shape)
            epoch(np.tile(x, (2, 1, 1)), np.tile(y, (2, 1)), AT_ONCE)
            repeats = int(np.clip(ENOUGH_WORK // (batch * steps * units * CELLS[cell]), 1, 12))
            x, y = np.tile(x, (repeats + 1, 1, 1)), np.tile(y, (repeats + 1, 1))
        if wants_reach:
            pipe.send(steps_reached(epoch.model, x[:batch], y[:batch]))
        else:
            pipe.send(epoch(x, y, repeats * AT_ONCE) / (repeats * AT_ONCE))


def ask(pipe, cell, shape, wants_reach=False):
    pipe.send((cell, shape, wants_reach))
    return pipe.recv()


def operations(cell, shape, reached):
    batch, steps, features, units = shape
    forward, backward = 2 * (units + features), 4 * units + 2 * features
    return batch * CELLS[cell] * units * (steps * forward + reached * backward)


def sgemm_rate():
    import torch

    a, times = torch.rand(2048, 2048), []
    for _ in range(10):
        began = time.perf_counter()
        a @ a
        times.append(time.perf_counter() - began)
    b = a.numpy()
    for _ in range(10):
        began = time.perf_counter()
        b @ b
        times.append(time.perf_counter() - began)
    return 2 * 2048**3 / min(times) / 1e9


def main(contenders, shapes):
    context, pipes = multiprocessing.get_context("spawn"), {}
    for contender in contenders:
        pipes[contender], far = context.Pipe()
        context.Process(target=serve, args=(contender, far), daemon=True).start()
    rows = []
    for shape, cell in product(shapes, CELLS):
        rounds = [{name: 1e3 * ask(pipe, cell, shape) for name, pipe in pipes.items()} for _ in range(3)]
        ms = pd.DataFrame(rounds).median()
        rows.append({"shape": shape, "cell": cell, **ms})
        if "seqkit" in pipes:
            reached = ask(pipes["seqkit"], cell, shape, wants_reach=True)
            rows[-1] |= {"reached": reached, "GFLOP/s": operations(cell, shape, reached) / ms["seqkit"] / 1e6}
    for pipe in pipes.values():
        pipe.send(None)
    table = pd.DataFrame(rows)
    if len(contenders) == len(CONTENDERS):
        with context.Pool(1) as pool:
            summarise(table, pool.apply(sgemm_rate))
    print(table.round(2).to_string(index=False))


def summarise(table, sgemm):
    ratios = {
        "x Keras, 1": table.keras_1 / table.seqkit_1,
        "x Keras": table.keras / table.seqkit,
        "x best": table[list(CONTENDERS[3:])].min(axis=1) / table.seqkit,
    }
    goes_all_the_way = table.reached == table["shape"].str[1]
    for name, ratio in ratios.items():
        table[name] = ratio
        print(f"{name}: {geometric_mean(ratio):.2f} in geometric mean, and at worst {ratio.min():.2f}", end="; ")
        print(f"{geometric_mean(ratio[goes_all_the_way]):.2f} where no backward pass stops early")
    shares = table["GFLOP/s"][table["shape"].str[3] >= WIDE] / sgemm
    print(f"Large SGEMM, the better of NumPy and PyTorch: {sgemm:.0f} GFLOP/s")
    print(f"Share of that from {WIDE} units on: {shares.min():.0%} to {shares.max():.0%}, median {shares.median():.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", default=CONTENDERS)
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument("--seed", type=int, default=0, help="of the shapes that are drawn")
    parser.add_argument("--drawn", type=int, default=4, help="how many shapes to draw")
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ |= AVX2
    main(arguments.contenders, USUAL_SHAPES + drawn_shapes(arguments.seed, arguments.drawn))
