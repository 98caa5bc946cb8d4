import matplotlib
import numpy as np
import pytest

from seqkit.plotting import inline_svg, panels


@pytest.mark.parametrize("setting", ["figure.autolayout", "figure.constrained_layout.use"])
def test_a_figure_is_laid_out_as_matplotlib_would_whatever_the_users_settings(setting):
    def figure_and_axes():
        with panels() as (figure, (axes,)):
            figure.colorbar(axes.imshow(np.eye(3), aspect="auto"))
            axes.set_ylabel("a label\nof\nthree lines")
        return figure, axes

    with matplotlib.rc_context({setting: True}):
        (figure, ours), (stock, theirs) = figure_and_axes(), figure_and_axes()
        inline_svg(figure)
        stock.draw_without_rendering()
    np.testing.assert_allclose(ours.get_position().bounds, theirs.get_position().bounds, atol=0.005)
    assert figure.get_constrained_layout()
