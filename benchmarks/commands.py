"""Time and peak memory of every command and Python entry point, on a usual input and one ten times as large.

python benchmarks/commands.py REVIEWS_CSV [SCALE...]    # 25,000 reviews, with columns review and sentiment
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from common import SEQKIT, measure, show
from forecasting import write_tickers

COMMANDS = """
--help
inspect series prices.csv
inspect text reviews.csv
inspect sequences walks.csv
train series prices.csv --out prices
train series sales.csv --horizon 14 --out sales
train text reviews.csv --out text
train sequences walks.csv --out walks
train longlag --lag {lag} --epochs 5 --learning-rate 1e-6 --out longlag
compare series prices.csv --epochs 5 --seeds 1 --out comparison
predict sales sales.csv
predict text reviews.csv
predict walks walks.csv
evaluate prices later_prices.csv
evaluate text new_reviews.csv
evaluate walks new_walks.csv
export text --serving served
predict served reviews.csv
"""
ADDING = "x, y = seqkit.make_longlag('adding', 100).sample({sequences})\n"
TEXTS = "t = seqkit.load_text('reviews.csv').table\n"
PYTHON = {
    "train": "seqkit.train(seqkit.load_series('prices.csv'))",
    "load, predict": "seqkit.load('text').predict(seqkit.load_text('reviews.csv').table)",
    "gradient_profile": ADDING + "seqkit.gradient_profile(seqkit.build_model(2), x, source='last_step')",
    "RNNRegressor": ADDING + "seqkit.RNNRegressor().fit(x, y).predict(x)",
    "RNNClassifier": TEXTS + "seqkit.RNNClassifier().fit(t.text, t.label).predict(t.text)",
}


def write_sales(path, shops, days=1000):
    rng = np.random.default_rng(0)
    week = 1 + 0.3 * np.sin(np.arange(days) * 2 * np.pi / 7)
    units = rng.poisson(rng.uniform(20, 200, (shops, 1)) * week).ravel()
    rows = pd.MultiIndex.from_product([[f"shop {n}" for n in range(shops)], pd.date_range("2020", periods=days)])
    pd.Series(units, rows.rename(["shop", "date"]), name="units").to_csv(path)


def write_walks(path, count, seed, steps=128):
    rng = np.random.default_rng(seed)
    pace = rng.integers(1, 4, count)
    swing = np.sin(pace[:, None] * np.arange(steps) / 10 + rng.uniform(0, 7, (count, 1))).ravel()
    sensors = {name: (swing + rng.normal(size=len(swing))).round(4) for name in ("ax", "ay", "az")}
    activity = np.repeat(np.array(["stroll", "walk", "run"])[pace - 1], steps)
    pd.DataFrame({"id": np.repeat(range(count), steps), **sensors, "activity": activity}).to_csv(path, index=False)


def write_inputs(scale, reviews):
    write_tickers("prices.csv", scale)
    write_tickers("later_prices.csv", scale, days=6000)
    write_sales("sales.csv", 10 * scale)
    write_walks("walks.csv", 500 * scale, seed=0)
    write_walks("new_walks.csv", 500 * scale, seed=1)
    sample = reviews.sample(2500 * scale, random_state=0)
    sample.to_csv("reviews.csv", index=False)
    sample.assign(review="Well. " + sample.review).to_csv("new_reviews.csv", index=False)


def main(reviews, scales=(1, 10)):
    reviews, results = pd.read_csv(reviews), {}
    for scale in scales:
        sizes = {"lag": 200 * scale, "sequences": 2000 * scale}
        jobs = {line: [*SEQKIT, *line.format(**sizes).split()] for line in COMMANDS.strip().splitlines()}
        jobs |= {
            name: [sys.executable, "-c", f"import seqkit\n{code.format(**sizes)}"] for name, code in PYTHON.items()
        }
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(scale, reviews)
            for name, command in jobs.items():
                results.setdefault(name, {}).update({f"{k} x{scale}": v for k, v in measure(*command).items()})
                print(name, results[name], file=sys.stderr)
    show({"command": name[:40], **row} for name, row in results.items())


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or (1, 10))
