"""The commands. `options` holds those of the generated flags that the user gave."""

import sys
import time
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import seqkit
from seqkit.errors import InputError, flag, refuse_options, tell
from seqkit.kinds.base import Data, Kind
from seqkit.options import Keywords, read_recipe

File = Annotated[Path, typer.Argument(help="The data, or - for stdin.")]
RunFolder = Annotated[Path, typer.Argument(help="A folder that `train` wrote.")]
Config = Annotated[Path | None, typer.Option(help="A TOML recipe. Flags override it.")]
Out = Annotated[Path | None, typer.Option(help="The folder to write. Default: a new one under runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier command wrote there.")]
OverwriteFile = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the same job after it was stopped.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Flags = dict[str, Any]
INTERRUPTED = 130


def inspect(kind: Kind, file: File, config: Config = None, json: Json = False, *, options: Flags) -> None:
    """Show what was read, chosen and dropped, and why."""
    from seqkit.cli import output

    output.show_data(_load(kind, file, config, options), json)


def train(
    kind: Kind,
    file: File,
    config: Config = None,
    out: Out = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
    json: Json = False,
    *,
    options: Flags,
) -> None:
    """Train one model, score it beside its baselines, and save the run."""
    from seqkit.cli import output

    data = _load(kind, file, config, options)
    out = out or _default_folder(data.kind, resume)
    try:
        run = seqkit.train(data, config, out=out, overwrite=overwrite, resume=resume, **options)
    except KeyboardInterrupt:
        raise _interrupted(out) from None
    output.show_run(run, out, json)
    if run.results["ending"] == "interrupted":
        raise typer.Exit(INTERRUPTED)


def compare(
    kind: Kind,
    file: File,
    config: Config = None,
    jobs: Annotated[int, typer.Option(help="Local processes to spread the runs over.")] = 1,
    cluster: Annotated[str | None, typer.Option(help="Address of a Dask scheduler on a trusted network.")] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
    json: Json = False,
    *,
    options: Flags,
) -> None:
    """Train several cells on the same splits, seeds and budget, and say whether one wins.

    An option of the model or its training may be a list, such as --units 16,64.
    """
    from seqkit.cli import output

    for plural, singular in kind.sweep.varies.items():
        if singular in options:
            if plural in options:
                raise InputError(f"Give either {flag(singular)} or {flag(plural)}.")
            options[plural] = options[singular]  # so that the flag overrides a recipe's list
    data = _load(kind, file, config, options)
    out = out or _default_folder(f"{data.kind}-comparison", resume)
    try:
        comparison = seqkit.compare(
            data, config, jobs=jobs, cluster=cluster, out=out, overwrite=overwrite, resume=resume, **options
        )
    except KeyboardInterrupt:
        raise _interrupted(out) from None
    output.show_comparison(comparison, out, json)


def predict(
    run: RunFolder,
    file: Annotated[Path | None, typer.Argument(help="New data, or - for stdin.")] = None,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. Default: stdout.")] = None,
    overwrite: OverwriteFile = False,
    *,
    options: Flags,
) -> None:
    """Apply a saved run to new data. Writes CSV."""
    from seqkit.cli import output

    saved = seqkit.load(run)
    kind = saved.kind
    refuse_options(options.keys() - kind.predict_options.model_fields.keys(), f"a {saved.settings.kind} run")
    if out and file and out.resolve() == file.resolve():
        raise InputError(f"--out would replace the input, {file}. Choose another name.")
    raw = kind.input_to_predict(file, options)
    output.write_predictions(map(kind.for_csv, saved.stream(raw, **options)), out, overwrite)


def evaluate(run: RunFolder, file: File, json: Json = False, *, options: Flags) -> None:
    """Score a saved run, and its baselines, on new labelled data."""
    from seqkit.cli import output

    saved = seqkit.load(run)
    refuse_options(options.keys() - saved.kind.evaluate_options.model_fields.keys(), f"a {saved.settings.kind} run")
    output.show_evaluation(saved.evaluate(file, **options), saved.kind, json)


def export(
    run: RunFolder,
    onnx: Annotated[Path | None, typer.Option(help="An ONNX file to write: the model alone.")] = None,
    serving: Annotated[Path | None, typer.Option(help="A folder to write, which `predict` takes as a run.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run for use without TensorFlow."""
    if not onnx and not serving:
        raise InputError("Say what to write, with --serving FOLDER or --onnx FILE.")
    saved = seqkit.load(run)
    for path, write in ((onnx, seqkit.export_onnx), (serving, seqkit.export_serving)):
        if path:
            write(saved, path, overwrite)
            print(f"Wrote {path}", file=sys.stderr)


def _load(kind: Kind, file: Path, config: Path | None, options: Keywords) -> Data:
    """Load the data with the options that belong to its loader, which are taken out of `options`."""
    own = kind.data_options.model_fields
    from_recipe = {name: value for name, value in read_recipe(config).items() if name in own}
    from_flags = {name: options.pop(name) for name in own if name in options}
    return kind.load(file, from_recipe | from_flags)


def _default_folder(name: str, resume: bool) -> Path:
    if resume:
        unfinished = sorted(Path("runs").glob(f"{name}-[0-9]*.partial"))
        if not unfinished:
            raise InputError("There is nothing to resume under runs/. Pass the same --out as before.")
        return unfinished[-1].with_suffix("")
    stamp = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    folders = (Path("runs", stamp if number == 1 else f"{stamp}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists() and not folder.with_suffix(".partial").exists())


def _interrupted(out: Path) -> typer.Exit:
    from seqkit.runs.workspace import can_resume

    advice = f"To go on, repeat with --resume --out {out}" if can_resume(out) else "There is nothing to resume yet."
    tell(f"Interrupted before {out} was written. {advice}")
    return typer.Exit(INTERRUPTED)
