"""One look for every figure."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from seqkit.options import FilePath

INK, GREY, BLUE, ORANGE = "#222222", "#767676", "#0072B2", "#E69F00"  # the last two are Okabe and Ito's
DASHES = ("-", "--", ":", "-.")
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
STYLE: Any = {
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "date.converter": "concise",
    "text.parse_math": False,  # users' labels may hold dollar signs
    "svg.fonttype": "none",  # live text, which the reader's own fonts draw in any script
    "svg.hashsalt": "seqkit",
    "figure.autolayout": False,  # each figure brings its own layout, whatever a user's settings say
    "figure.constrained_layout.use": False,
}


class NotebookFigure(Figure):
    """Shows itself in a notebook, though pyplot does not know it."""

    def _repr_svg_(self) -> str:
        return inline_svg(self)


@contextmanager
def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.6, 3.6), share: bool = True
) -> Iterator[tuple[Figure, np.ndarray]]:
    """A new figure and its axes, with our style in force. Stacked panels share x, and those side by side share y."""
    with matplotlib.rc_context(STYLE):
        figure = NotebookFigure(figsize=size, layout="constrained")
        yield (
            figure,
            figure.subplots(
                rows, columns, squeeze=False, sharex=share and rows > 1, sharey=share and columns > 1
            ).ravel(),
        )


def label_numbers(axes: Axes) -> None:
    """On the y axis, in full and with thousands marks."""
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}" if abs(value) > 1e-12 else "0"))


def log_scale(axes: Axes) -> None:
    def label(value: float, _: int) -> str:
        exponent = np.log10(value)
        return f"{value:g}" if abs(exponent) < 3.5 else "10" + str(round(exponent)).translate(SUPERSCRIPTS)

    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 10 ** np.floor(np.log10(high) - 1)), high)  # at least two labelled powers
    axes.yaxis.set_major_formatter(FuncFormatter(label))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y", color="#e8e8e8")


def save(figure: Figure, target: FilePath | io.StringIO | io.BytesIO, **options: Any) -> None:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        with _laid_out(figure):
            figure.savefig(target, dpi=150, **options)


@contextmanager
def _laid_out(figure: Figure) -> Iterator[None]:
    """Lay it out now. `savefig` would do that by drawing everything twice."""
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    figure.set_layout_engine(None)
    try:
        yield
    finally:
        figure.set_layout_engine(engine)


def saved_if_asked(figure: Figure, path: FilePath | None) -> Figure:
    if path is not None:
        save(figure, path)
    return figure


def inline_svg(figure: Figure) -> str:
    """The figure as an element for a page, without the date that would make each copy differ."""
    file = io.StringIO()
    save(figure, file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    document = file.getvalue()
    return document[document.index("<svg") :]
