"""Whether runs locate a dependency, blame memory rightly, and what that costs. Run without arguments for the parts."""

import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from common import SEQKIT, measure, run_parts, show

import seqkit

WORDS = [f"w{number}" for number in range(200)]


def in_a_series(lag, rng):
    """Each value echoes the one `lag` rows earlier."""
    values = rng.normal(size=(4000 // lag + 16, lag))
    for cycle in range(1, len(values)):
        values[cycle] += 0.8 * values[cycle - 1]
    return seqkit.load_series(pd.DataFrame({"value": 50 + values.ravel()})), {"window": max(2 * lag, 60)}


def in_an_input(lag, rng):
    """The series follows another column, `lag` rows later."""
    driver = rng.normal(size=4000 + 11 * lag)
    table = pd.DataFrame({"value": 50 + np.roll(driver, lag) + rng.normal(0, 0.7, len(driver)), "driver": driver})
    return seqkit.load_series(table[lag:], target="value", features="driver"), {"window": max(3 * lag // 2, 60)}


def in_sequences(lag, rng):
    """The class is the sign of a bump, of a twentieth of the lag, that began `lag` steps before the end."""
    x, y = rng.normal(size=(600, max(2 * lag, 100), 1)), rng.integers(2, size=600)
    x[:, -lag:][:, : lag // 20 + 1] += 3 * (2 * y - 1)[:, None, None]
    return seqkit.load_sequences(x, y), {}


def in_texts(lag, rng):
    """The class is a word that stands `lag` words before the end."""
    words, y = rng.choice(WORDS, (1000, min(max(2 * lag, 60), 1200))), rng.choice(["yes", "no"], 1000)
    words[:, -lag] = y
    return seqkit.load_text(pd.DataFrame({"text": map(" ".join, words), "label": y})), {"max_tokens": 1200}


def one_run(make, lag, seed, **options):
    data, own = make(lag, np.random.default_rng(seed))
    run = seqkit.train(data, seed=seed, verbose=False, **own, **options)
    bare, plain = run.bare_model or {}, run.plain_rnn or {}
    memories = {"memory": run.memory, "bare": bare.get("memory"), "plain": plain.get("memory")}
    return {"data": make.__name__, "lag": lag, **memories, "lacks": plain.get("lacks"), "findings": len(run.findings)}


def in_parallel(cases, **options):
    return pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(one_run)(*case, **options) for case in cases))


def planted(lags="20,70,250,1000", seeds=1):
    """[LAGS] [SEEDS]: how often the default model's memory is within 30% of a planted lag."""
    makers = in_a_series, in_an_input, in_sequences, in_texts
    cases = [(make, int(lag), seed) for make in makers for lag in lags.split(",") for seed in range(int(seeds))]
    rows = in_parallel(cases, plain_rnn=False)
    rows["located"] = (rows.memory / rows.lag - 1).abs() <= 0.3
    show(rows[["data", "lag", "memory", "located"]])
    print(f"Located: {rows.located.sum()} of {len(rows)}")


def make_delayed_blocks(lag, rng):
    """A pulse in an input sets the sign of a block of 12 values that starts `lag` rows later."""
    cue, value = np.zeros(8000), rng.normal(50, 0.3, 8000)
    for start in range(0, 8000 - lag - 12, lag + 12):
        cue[start : start + 3] = sign = rng.choice([-1, 1])
        value[start + lag : start + lag + 12] += 2 * sign
    data = seqkit.load_series(pd.DataFrame({"value": value, "cue": cue}), target="value", features="cue")
    return data, {"window": 3 * lag // 2, "horizon": 12}


def make_first_word_texts(lag, rng):
    """The class is the first word of a text of 0.8 to 1 times `lag` words."""
    labels = rng.choice(["yes", "no"], 600)
    texts = [" ".join([label, *rng.choice(WORDS, rng.integers(lag * 4 // 5, lag))]) for label in labels]
    return seqkit.load_text(pd.DataFrame({"text": texts, "label": labels})), {}


def cells(lags="60,150", seeds=1):
    """[LAGS] [SEEDS]: the controlled comparison on dependencies that a gated cell can learn, and on a series' echo."""
    makers = make_delayed_blocks, in_sequences, make_first_word_texts, in_a_series
    seed_range = range(100, 100 + int(seeds))
    show(in_parallel([(make, int(lag), seed) for make in makers for lag in lags.split(",") for seed in seed_range]))


def random_walk(lag, rng):
    return seqkit.load_series(pd.DataFrame({"close": 50 * np.exp(rng.normal(0, 0.01, 2500).cumsum())})), {}


def short_autoregression(lag, rng):
    from scipy.signal import lfilter

    values = lfilter([1], [1, -rng.uniform(0.3, 0.95)], rng.normal(size=2500))
    return seqkit.load_series(pd.DataFrame({"value": 50 + values})), {}


def recent_sum(lag, rng):
    x = rng.normal(size=(800, 100, 1))
    return seqkit.load_sequences(x, x[:, -lag:, 0].sum(axis=1) + rng.normal(size=800)), {}


def no_dependency(seeds=4, *names):
    """[SEEDS] [DATA...]: how often memory is blamed where the answer lies in the last 1 to 5 steps, or nowhere."""
    makers = random_walk, short_autoregression, recent_sum, in_sequences, in_texts
    makers = [make for make in makers if make.__name__ in names or not names]
    rows = in_parallel([(make, 1 + seed % 5, seed) for make in makers for seed in range(int(seeds))])
    show(rows)
    print(f"Blamed: {(rows.lacks == 'memory').sum()} of {len(rows)}. With a finding: {(rows.findings > 0).sum()}")


def cost(kind, *arguments):
    """KIND [FILE] [FLAGS]: the seconds of a whole `train` command, with and without the two small models. Best of 2."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*SEQKIT, "train", kind, *arguments, "--out", Path(scratch, "run"), "--overwrite"]
        turns = [[measure(*command, flag)["seconds"] for flag in ("--no-plain-rnn", "--plain-rnn")] for _ in range(2)]
    alone, beside = np.min(turns, axis=0)
    show([{"kind": kind, "without": alone, "with": beside, "added": beside / alone - 1}], digits=2)


if __name__ == "__main__":
    run_parts(planted, cells, no_dependency, cost)
