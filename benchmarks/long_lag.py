"""The long-lag figures. Run without arguments for the list of parts."""

import tempfile

from common import MODELS, SEQKIT, measure, run_parts, show

import seqkit
from seqkit.options import read_recipe

PAPER = {"paper-2c": 49_000, "paper-4": 853_000, "paper-6a": 31_390}  # the sequences that the 1997 LSTM needed


def compare(recipe, task=None, **options):
    config = MODELS / f"{recipe}.toml"
    given = read_recipe(config)
    return seqkit.compare(
        seqkit.make_longlag(task or given["task"], given.get("lag")), config, verbose=False, **options
    )


def brief(comparison):
    show(comparison.table[["model", "lag", "solved", "sequences", "seconds", "reach_before", "reach", "diverged"]], 2)


def lag_1000():
    """Recall and adding at lag 1,000, five seeds."""
    for task in ("recall", "adding"):
        brief(compare("lag-1000", task))


def adding_10000():
    """Adding at lag 10,000, three seeds."""
    show(
        compare("adding-10000", cells=["lstm", "gru"]).rows[["cell", "seed", "solved", "sequences", "loss", "seconds"]]
    )


def paper():
    """The 1997 paper's experiments by its criteria, three seeds."""
    for task, needed in PAPER.items():
        show(compare(task).rows[["cell", "seed", "solved", "sequences", "seconds"]].assign(task=task, paper=needed))


def recall_100000(*flags):
    """[FLAGS]: recall at lag 100,000, with its time and peak memory. Flags such as --seed 1 change the recipe."""
    with tempfile.TemporaryDirectory() as out:
        print(measure(*SEQKIT, "train", "longlag", "--config", MODELS / "recall-100000.toml", *flags, "--out", out))
        print(seqkit.load(out).verdict)


def clipping():
    """A case that clipping saves, and one that it cannot."""
    for recipe in ("exploding", "vanishing"):
        brief(compare(recipe))


def foresight(jobs="1"):
    """[JOBS]: how often the reach before training foretells the outcome, beside a plain rule."""
    comparison = compare("failure-map", jobs=int(jobs))
    brief(comparison)
    rows = comparison.rows
    for name, foretold in {
        "reach": rows.reach_before >= rows.needs,
        "rule": (rows.init == "chrono") | (rows.lag <= 30),
    }.items():
        print(f"{name}: right in {(foretold == rows.solved).sum()} of {len(rows)}. Wrong:")
        show(rows.loc[foretold != rows.solved, ["model", "lag", "seed", "reach_before", "solved"]])
    comparison.save("runs/failure-map", overwrite=True)


if __name__ == "__main__":
    run_parts(lag_1000, adding_10000, paper, recall_100000, clipping, foresight)
