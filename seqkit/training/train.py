"""From data and options to a scored run."""

from pathlib import Path

from seqkit.errors import tell
from seqkit.kernels.ahead import compile_ahead
from seqkit.kinds.base import Data
from seqkit.kinds.settings import Settings
from seqkit.model.own_cells import by_name
from seqkit.options import DEFAULT, FilePath, documents, read_recipe, without_defaults
from seqkit.results import show_finding
from seqkit.runs.files import holds_finished_work
from seqkit.runs.format import was_interrupted
from seqkit.runs.run import Run
from seqkit.runs.workspace import workspace
from seqkit.training.final_model import build_final_model
from seqkit.training.folds import Fold, add_cell_comparison, conclude, train_fold
from seqkit.training.planning import kind_of, plan, settings_for


@documents(Settings)
def train(
    data: Data,
    config: FilePath | None = None,
    *,
    cell: str | type = DEFAULT,
    units: int = DEFAULT,
    layers: int = DEFAULT,
    bidirectional: bool = DEFAULT,
    dropout: float = DEFAULT,
    epochs: int = DEFAULT,
    batch_size: int = DEFAULT,
    learning_rate: float = DEFAULT,
    clipnorm: float | None = DEFAULT,
    seed: int = DEFAULT,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
    verbose: bool = True,
    **options: object,
) -> Run:
    """Train one model and score it beside its baselines.

    An option that is not given comes from `config`, or else takes the default for the kind of data.

    Args:
        data: What a loader such as `load_series` returns.
        config: A TOML file of options.
        out: A folder to save the run in. Each epoch is then checkpointed beside it.
        overwrite: Whether to replace a run, or an unfinished job, that is there.
        resume: Whether to continue the same job after it was stopped.
        verbose: Whether to print progress and findings on stderr.
        {options}
        options: The kind's own, such as `horizon` or `bare`, which `seqkit train KIND --help` lists.

    >>> import seqkit
    >>> run = seqkit.train(seqkit.make_longlag("recall", lag=5), cell="gru", units=16)
    >>> run.metrics["solved"]
    True
    """
    options |= without_defaults(
        cell=by_name(cell), units=units, layers=layers, bidirectional=bidirectional, dropout=dropout
    )
    options |= without_defaults(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    options |= without_defaults(clipnorm=clipnorm, seed=seed)
    task = plan(data, settings_for(data, read_recipe(config), options))
    if resume and out is not None and was_interrupted(Path(out)):
        overwrite = True
    with workspace(out, data, [task.settings], overwrite, resume) as folder:
        compile_ahead()

        def checkpoint(name: str) -> Path | None:
            return folder / f"{name}.npz" if folder else None

        folds: list[Fold] = []
        compares_cells = True
        for number in range(task.folds):
            task = task if number == 0 else kind_of(data).task(data, task.settings, number)
            fold = train_fold(task, number, checkpoint(f"fold-{number}"), verbose)
            folds.append(fold)
            if fold.fit.ending == "interrupted":
                break
            try:
                if compares_cells:
                    add_cell_comparison(task, number, fold, verbose)
            except KeyboardInterrupt:  # skips the comparison, and keeps the model that is already trained
                compares_cells = False
        run = conclude(task, folds, build_final_model(task, fold.fit, fold.predictor, checkpoint("refit"), verbose))
        if out is not None:
            if run.results["ending"] == "interrupted" and holds_finished_work(Path(out)):
                raise KeyboardInterrupt  # the earlier run stays, and so do the checkpoints
            run.save(out, overwrite)
    for finding in run.findings if verbose else []:
        tell(show_finding(finding))
    return run
