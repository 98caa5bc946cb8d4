"""Train every run of a comparison, keeping the finished ones for a later resume."""

import shutil
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path

from seqkit import machine
from seqkit.comparing.comparison import Comparison
from seqkit.comparing.grid import make_grid
from seqkit.comparing.jobs import train_all
from seqkit.comparing.names import run_folders
from seqkit.errors import InputError, printable, tell
from seqkit.kernels.ahead import compile_ahead
from seqkit.kinds.base import Data
from seqkit.kinds.settings import Sweep
from seqkit.options import DEFAULT, FilePath, documents, read_recipe, without_defaults
from seqkit.runs.files import new_folder
from seqkit.runs.run import load
from seqkit.runs.workspace import workspace


@documents(Sweep)
def compare(
    data: Data,
    config: FilePath | None = None,
    *,
    cells: Sequence[str | type] = DEFAULT,
    seeds: int = DEFAULT,
    jobs: int = 1,
    cluster: str | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
    verbose: bool = True,
    **options: object,
) -> Comparison:
    """Train several cells on the same splits, seeds and budget, and name a winner if validation data shows one.

    Args:
        data: What a loader such as `load_series` returns.
        config: A TOML file of options.
        {options}
        jobs: Local processes to spread the runs over.
        cluster: The address of a Dask scheduler, whose workers then do the training.
        out: A folder to save the comparison in. Each finished run is then kept beside it.
        overwrite: Whether to replace a comparison, or an unfinished job, that is there.
        resume: Whether to continue the same job after it was stopped.
        verbose: Whether to print progress on stderr.
        options: Any other option of `train`. One of the model or its training may be a list, to search through.
    """
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(f"--jobs cannot be {jobs!r}: it should be a whole number, 1 or more.")
    if cluster and jobs > 1:
        raise InputError("--jobs does not apply with --cluster. Start more workers instead.")
    jobs = min(int(jobs), machine.cores())
    grid = make_grid(data, read_recipe(config), options | without_defaults(cells=cells, seeds=seeds), jobs)
    every_run = [planned.settings for planned in grid]
    names = run_folders(every_run)

    with workspace(out, data, every_run, overwrite, resume) as folder:
        compile_ahead()
        homes = {settings: folder / name for settings, name in names.items()} if folder else {}
        runs = {settings: load(home) for settings, home in homes.items() if home.exists()}
        to_do = [planned for planned in grid if planned.settings not in runs]
        for settings, run, seconds_left in train_all(data, to_do, jobs, cluster):
            runs[settings] = run
            if folder:
                run.save(homes[settings])
            if verbose:
                progress = f"{len(runs)} of {len(grid)}, about {seconds_left:.0f} s left"
                tell(f"[{progress}] {Path(names[settings]).name}: {printable(run.answer)}")
        comparison = Comparison([runs[settings] for settings in every_run])
        if out is not None:
            with new_folder(Path(out), overwrite) as draft:
                for settings, home in homes.items():
                    shutil.copytree(home, draft / names[settings])
                comparison.write_overview(draft)
    return comparison
