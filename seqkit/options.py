"""How options are declared, and those of every training.

Each field of an `Options` class is a flag, a keyword and a TOML key of the same name.
"""

import inspect
import os
import tomllib
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from seqkit.errors import InputError, flag, listing

FilePath = str | os.PathLike[str]
Keywords = dict[str, object]  # options by name, as a user gave them


class _Default:
    def __repr__(self) -> str:
        return "DEFAULT"


DEFAULT: Any = _Default()  # in a signature: leave the option to the recipe, or to the kind of data


def without_defaults(**options: object) -> Keywords:
    return {name: value for name, value in options.items() if value is not DEFAULT}


def option(default: object, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def one_of(choices: Collection[str]) -> AfterValidator:
    """Accept these names in any letter case. A table may gain names later."""

    def check(name: str) -> str:
        if name.lower() not in choices:
            raise ValueError(f"expected one of {listing(choices)}")
        return name.lower()

    return AfterValidator(check)


def as_items(value: object) -> Iterable[object]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, Iterable) else [value]


Commas = BeforeValidator(as_items)  # a list may be given as "a,b", or as one item
OrNone = BeforeValidator(lambda value: None if str(value).lower() == "none" else value)
Text = Annotated[str, BeforeValidator(str)]  # a number, a date or a path may stand for its spelling
Clipnorm = Annotated[Annotated[float, Field(gt=0)] | None, OrNone]
Patience = Annotated[Annotated[int, Field(ge=1)] | None, OrNone]


class Options(BaseModel):
    """A frozen, validated group of options."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, **options: object) -> Self:
        """Validate options, naming the first that is wrong."""
        try:
            return cls.model_validate(options)
        except ValidationError as invalid:
            error = invalid.errors()[0]
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            near = get_close_matches(name, cls.model_fields, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"Known: {listing(cls.model_fields, most=40)}."
            raise InputError(f"There is no option {name!r} here. {hint}")
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(f"{flag(name)} cannot be {error['input']!r}: {reason}.")

    def given(self) -> Keywords:
        """The options that were set, as against left at their defaults."""
        return self.model_dump(exclude_unset=True)

    def replace(self, **changes: object) -> Self:
        return self.parse(**(self.given() | changes))

    def only(self, group: type["Options"]) -> Keywords:
        return {name: getattr(self, name) for name in group.model_fields}

    def to_toml(self) -> str:
        """TOML has no null, so None is left out where it is the default, and otherwise written as "none"."""
        values = {}
        for name, value in self.model_dump().items():
            if value is not None:
                values[name] = value
            elif type(self).model_fields[name].default is not None:
                values[name] = "none"
        return tomli_w.dumps(values)


class TrainingOptions(Options):
    epochs: int = option(30, "Most epochs to train.", ge=1, le=100_000)
    batch_size: int = option(32, "Sequences in an update.", ge=1, le=65_536)
    learning_rate: float = option(3e-3, "Adam's peak learning rate.", gt=0)
    epsilon: float = option(1e-7, "Adam's epsilon. Gradients far below it move no weight.", ge=1e-18, le=1)
    weight_decay: float = option(0.0, "Shrinks each weight by this times the learning rate, at each update.", ge=0)
    schedule: Literal["constant", "cosine"] = option("constant", "Learning rate: constant or cosine.")
    patience: Patience = option(5, "Stop after this many epochs without a better validation loss, or none.")
    clipnorm: Clipnorm = option(1.0, "Limit on the global gradient norm, or none. Default: 1.")
    seed: int = option(0, "Seed of the weights, batches and random splits.", ge=0, lt=2**31)
    device: Literal["cpu", "gpu"] = option("cpu", "Train on the fused kernels (cpu), or in Keras' own loop (gpu).")
    tensorboard: Text | None = option(None, "Folder for TensorBoard logs of the gradients.")


def documents[Function: Callable[..., object]](
    *groups: type[Options], only: Collection[str] | None = None
) -> Callable[[Function], Function]:
    """Add these groups' options to a docstring, in place of its line `{options}`."""
    fields = {name: field for group in groups for name, field in group.model_fields.items()}
    lines = [f"{name}: {fields[name].description}" for name in only or fields]

    def add(function: Function) -> Function:
        function.__doc__ = (inspect.getdoc(function) or "").replace("{options}", "\n    ".join(lines))
        return function

    return add


def read_recipe(path: FilePath | None) -> Keywords:
    """The options in a TOML file."""
    if path is None:
        return {}
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config {path}: {error}") from None
