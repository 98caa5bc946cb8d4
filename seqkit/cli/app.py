"""The tree of commands, generated from the table of kinds."""

from collections.abc import Callable
from pathlib import Path

import typer

import seqkit
from seqkit.cli import commands
from seqkit.cli.flags import with_flags
from seqkit.kinds import KINDS
from seqkit.kinds.base import Kind
from seqkit.options import Options


def make_app() -> typer.Typer:
    app = _group(seqkit.__doc__)
    app.add_typer(_for_each_kind(commands.inspect, lambda kind: [kind.data_options]), name="inspect")
    app.add_typer(_for_each_kind(commands.train, lambda kind: [kind.settings]), name="train")
    app.add_typer(_for_each_kind(commands.compare, lambda kind: [kind.settings, kind.sweep], "cell"), name="compare")
    app.command("predict")(with_flags(commands.predict, [kind.predict_options for kind in KINDS.values()]))
    app.command("evaluate")(with_flags(commands.evaluate, [kind.evaluate_options for kind in KINDS.values()]))
    app.command("export")(commands.export)
    return app


def _for_each_kind(
    command: Callable[..., None], groups_of: Callable[[Kind], list[type[Options]]], *without: str
) -> typer.Typer:
    group = _group(command.__doc__)
    for name, kind in KINDS.items():
        fixed: dict[str, object] = {"kind": kind} if kind.reads_file else {"kind": kind, "file": Path()}
        group.command(name, short_help=kind.settings.__doc__)(with_flags(command, groups_of(kind), without, fixed))
    return group


def _group(description: str | None) -> typer.Typer:
    return typer.Typer(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
