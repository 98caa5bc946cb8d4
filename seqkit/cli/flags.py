"""Turn the fields of options into command-line flags."""

from collections.abc import Callable, Collection, Mapping
from inspect import Parameter, signature
from typing import Annotated

import typer

from seqkit.kinds.settings import Sweep
from seqkit.model.options import ModelOptions
from seqkit.options import Options, TrainingOptions

METAVARS: dict[object, str] = {int: "N", float: "X"}


def with_flags(
    command: Callable[..., None],
    groups: list[type[Options]],
    without: Collection[str] = (),
    fixed: Mapping[str, object] = {},
) -> Callable[..., None]:
    """The command with a flag for each field, and without the `fixed` arguments.

    The flags that the user gives arrive, unparsed, in its argument `options`.
    """
    arguments = {
        name: parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name, parameter in signature(command).parameters.items()
        if name not in ("options", *fixed)
    }
    flags = {name: _flag(group, name) for group in groups for name in group.model_fields if name not in without}

    def run(**given: object) -> None:
        options = {name: given[name] for name in flags if given[name] is not None}
        command(**fixed, **{name: given[name] for name in arguments}, options=options)

    # Typer reads the flags from these.
    parameters = [*arguments.values(), *flags.values()]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run


def _flag(group: type[Options], name: str) -> Parameter:
    """Values stay strings, so that the options' own checks word every error."""
    field = group.model_fields[name]
    metavar = None if field.annotation is bool else METAVARS.get(field.annotation, "VALUE")
    option = typer.Option(help=field.description, metavar=metavar, rich_help_panel=_panel(group, name))
    annotation: object = Annotated[str | None, option]
    if field.annotation is bool:
        annotation = Annotated[bool | None, option]
    elif field.annotation == list[str]:  # which may be repeated
        annotation = Annotated[list[str] | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _panel(group: type[Options], name: str) -> str:
    if issubclass(group, Sweep):
        return "Comparison"
    if name in ModelOptions.model_fields:
        return "Model"
    return "Training" if name in TrainingOptions.model_fields else "Data"
