"""What tells the runs of a comparison apart, in its table and in its folder."""

from collections.abc import Sequence

from seqkit.kinds import KINDS
from seqkit.kinds.settings import SEARCHABLE, Settings


def searched_options(runs: Sequence[Settings]) -> list[str]:
    """Those in which runs of one cell differ. One that only follows another, as a default may, is left out."""

    def count_distinct(names: list[str]) -> int:
        return len({tuple(getattr(run, name) for name in ("cell", *conditions_of(run), *names)) for run in runs})

    searched: list[str] = []
    for name in SEARCHABLE:
        if count_distinct([*searched, name]) > count_distinct(searched):
            searched.append(name)
    return searched


def conditions_of(settings: Settings) -> tuple[str, ...]:
    """The names of the settings that make the problem, as against the model."""
    return *KINDS[settings.kind].judge(settings).conditions, "seed"


def tags(settings: Settings, searched: list[str]) -> dict[str, str]:
    """Such as "units64", for each searched option that the run's cell has."""

    def tag(name: str) -> str:
        value = getattr(settings, name)
        if name == "clipnorm":
            return f"clip{value:g}" if value else "unclipped"
        if isinstance(value, bool):
            return name if value else f"not_{name}"
        return value if isinstance(value, str) else f"{name}{value}".lower()

    return {name: tag(name) for name in searched if name not in settings.absent_options()}


def run_folders(runs: Sequence[Settings]) -> dict[Settings, str]:
    """Where each lies within the comparison's folder, such as "runs/lstm-chrono-units64-lag200-seed0"."""
    others = [name for name in searched_options(runs) if name not in ("init", "clipnorm")]

    def folder(settings: Settings) -> str:
        parts = [settings.cell, settings.init, *tags(settings, others).values()]
        if settings.clipnorm != 1:
            parts.append(f"clip{settings.clipnorm}".lower())
        parts += [f"{name}{getattr(settings, name)}" for name in conditions_of(settings)]
        return f"runs/{'-'.join(parts)}"

    return {settings: folder(settings) for settings in runs}
