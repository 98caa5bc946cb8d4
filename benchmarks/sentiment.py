"""The text figures. Run without arguments for the list of parts."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import MODELS, SEQKIT, measure, run_parts, seconds, show

import seqkit

VECTORS = "intfloat/e5-small-v2"


def _row(run):
    baselines = {name: scores["accuracy"] for name, scores in run.baselines.items()}
    return run.metrics | baselines | {"p": run.baselines["tfidf"]["p_value"], "best_epoch": run.results["best_epoch"]}


def _tutorial(train_csv, test_csv):
    """The usual Keras tutorial, from the same files to a test accuracy."""
    from seqkit.backend import keras

    train, test = (pd.read_csv(path).sample(frac=1, random_state=0) for path in (train_csv, test_csv))
    words = keras.layers.TextVectorization(20_000, output_sequence_length=200)
    words.adapt(train.review.tolist())
    both = [keras.layers.Bidirectional(keras.layers.LSTM(64, return_sequences=first)) for first in (True, False)]
    model = keras.Sequential([keras.layers.Embedding(20_000, 128), *both, keras.layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    fitting, testing = ((words(t.review.tolist()), pd.factorize(t.sentiment, sort=True)[0]) for t in (train, test))
    model.fit(*fitting, batch_size=32, epochs=2, verbose=0)
    model.evaluate(*testing, verbose=0)


def imdb(train_csv, test_csv):
    """TRAIN_CSV TEST_CSV: the whole `train` command for three seeds, then the usual tutorial."""
    rows = []
    for seed in range(3):
        with tempfile.TemporaryDirectory() as out:
            flags = ["--test", test_csv, "--config", MODELS / "imdb.toml", "--seed", seed, "--out", out]
            cost = measure(*SEQKIT, "train", "text", train_csv, *flags)
            rows.append(_row(seqkit.load(out)) | cost)
    show([*rows, pd.DataFrame(rows).mean().to_dict()])
    print("Tutorial:", measure(sys.executable, __file__, "_tutorial", train_csv, test_csv))


def small(*paths):
    """FILE...: mean accuracy over five random splits of each file."""
    rows = []
    for path in paths:
        data = seqkit.load_text(path)
        runs = pd.DataFrame(_row(seqkit.train(data, seed=seed, plain_rnn=False, verbose=False)) for seed in range(5))
        rows.append({"file": Path(path).name, **runs[["accuracy", "tfidf", "evidence_alone", "best_epoch"]].mean()})
    show(rows)


def _three_seeds(name, data, vectors):
    options = {"vectors": VECTORS} if vectors else {}
    runs = []
    for seed in range(3):
        runs.append(_row(seqkit.train(data, seed=seed, plain_rnn=False, verbose=False, **options)))
        print(f"{name}, seed {seed}: {runs[-1]['accuracy']:.2%}", file=sys.stderr)
    scores = pd.DataFrame(runs)[["accuracy", "evidence_alone", "tfidf"]]
    show([{"data": name, **scores.mean(), "lowest": scores.accuracy.min(), "highest": scores.accuracy.max()}])


def sentences(folder, vectors=""):
    """FOLDER [vectors]: SST-2, TREC, Financial PhraseBank and Banking77 over three seeds, with or without vectors."""
    folder = Path(folder)
    for name in ("sst2", "trec", "banking77"):
        data = seqkit.load_text(folder / f"{name}_train.csv.gz", test=folder / f"{name}_test.csv.gz")
        _three_seeds(name, data, vectors)
    _three_seeds("phrasebank", seqkit.load_text(folder / "phrasebank_50agree.csv.gz"), vectors)
    few = pd.read_csv(folder / "banking77_train.csv.gz").sample(frac=1, random_state=1).groupby("label").head(35)
    _three_seeds("banking77, 35 a class", seqkit.load_text(few, test=folder / "banking77_test.csv.gz"), vectors)


def reviews(train_csv, test_csv, vectors=""):
    """TRAIN_CSV TEST_CSV [vectors]: accuracy over three seeds, with or without vectors."""
    _three_seeds(Path(train_csv).name, seqkit.load_text(train_csv, test=test_csv), vectors)


def long_review(train_csv):
    """TRAIN_CSV: an epoch with and without one review of 50,000 words, in seven turns each."""
    from seqkit.kinds.text.options import TextSettings
    from seqkit.training.fit import fit
    from seqkit.training.planning import plan

    table = pd.read_csv(train_csv)
    long = " ".join(" ".join(table.review[:400]).split()[:50_000])
    tables = {"as it is": table, "with the long review": table.assign(review=table.review.mask(table.index == 0, long))}
    tasks = {name: plan(seqkit.load_text(own), TextSettings(epochs=1)) for name, own in tables.items()}
    turns = pd.DataFrame({name: fit(task).seconds for name, task in tasks.items()} for _ in range(7))
    show(turns.agg(["min", "median"]).reset_index(), 2)


def serving(train_csv):
    """TRAIN_CSV: one warm prediction, and a million predictions."""
    table = pd.read_csv(train_csv)
    run, text = seqkit.train(seqkit.load_text(table), epochs=1, verbose=False), [table.review[1]]
    show([{"run.predict ms": 1e3 * np.median([seconds(run.predict, text) for _ in range(100)])}], 2)

    with tempfile.TemporaryDirectory() as folder:
        run.save(saved := Path(folder, "run"))
        rows, reviews, out = [], Path(folder, "reviews.csv"), Path(folder, "labels.csv")
        for count in (100_000, 1_000_000):
            pd.DataFrame({"review": np.resize(table.review.str[:200].to_numpy(), count)}).to_csv(reviews, index=False)
            rows.append(
                {
                    "reviews": count,
                    **measure(*SEQKIT, "predict", saved, reviews, "--out", out),
                    "rows": len(pd.read_csv(out)),
                }
            )
        show(rows)


if __name__ == "__main__":
    run_parts(imdb, reviews, sentences, small, long_review, serving, _tutorial)
