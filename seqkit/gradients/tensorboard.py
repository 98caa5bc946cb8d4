"""The callback's measurements as TensorBoard summaries."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from seqkit.backend import tf
from seqkit.options import FilePath
from seqkit.plotting import save
from seqkit.results import Reach


@contextmanager
def _writing(folder: FilePath) -> Iterator[None]:
    with closing(tf.summary.create_file_writer(str(folder))) as writer, writer.as_default():
        yield


def log_epoch(folder: FilePath, epoch: int, reach: list[Reach], layer_norms: pd.DataFrame) -> None:
    """Each layer's reach and decay at this epoch, and the weight-gradient norms of its updates."""
    with _writing(folder):
        for entry in reach:
            tf.summary.scalar(f"reach/{entry['layer']}", entry["after"], epoch)
            tf.summary.scalar(f"decay/{entry['layer']}", entry["decay"] or np.nan, epoch)
        for step, norms in layer_norms.groupby("step"):
            tf.summary.scalar("gradient_norm", np.linalg.norm(norms.norm), step)
            for layer, norm in zip(norms.layer, norms.norm, strict=True):
                tf.summary.scalar(f"gradient_norm/{layer}", norm, step)


def log_figures(folder: FilePath, epoch: int, figures: dict[str, Figure]) -> None:
    with _writing(folder):
        for name, figure in figures.items():
            png = io.BytesIO()
            save(figure, png, format="png")
            tf.summary.image(name, tf.io.decode_png(png.getvalue())[None], epoch)
