import numpy as np
import pytest

import seqkit
from seqkit.kinds.longlag.options import TASKS


def draw(task, lag=40):
    data = seqkit.make_longlag(task, lag)
    return data, *data.sample(4000)


@pytest.mark.parametrize("task", TASKS)
def test_the_stated_chance_level_is_that_of_the_best_blind_guess(task):
    data, _, y = draw(task)
    guess = np.eye(data.output.width)[y].mean(axis=0) if data.output.softmax else y.mean(axis=0)
    scores = data.score(np.broadcast_to(guess, (len(y), *guess.shape)), y)
    assert {name: scores[name] for name in data.chance} == pytest.approx(data.chance, rel=0.08)
    assert data.shortfall(scores) > 1
    assert data.shortfall(data.score(np.eye(data.output.width)[y] if data.output.softmax else y, y)) == 0
    np.testing.assert_array_equal(y, draw(task)[2])


def test_recall_copy_and_order_have_their_answers_in_the_inputs():
    _, x, y = draw("recall")
    assert x.shape[1] == 41
    np.testing.assert_array_equal(x[:, 0].argmax(-1), y)
    _, x, y = draw("copy")
    np.testing.assert_array_equal(x[:, :10].argmax(-1), y[:, 50:])
    _, x, y = draw("paper-6a", 100)
    _, places, cues = x["features"][..., :2].nonzero()
    np.testing.assert_array_equal(2 * cues[::2] + cues[1::2], y)
    assert (places[::2].min(), places[::2].max(), places[1::2].min(), places[1::2].max()) == (10, 20, 50, 60)
    assert set(x["mask"].sum(axis=1)) == set(range(100, 111))


def test_the_adding_tasks_mark_two_values():
    _, x, y = draw("adding")
    np.testing.assert_allclose(x.prod(axis=2).sum(axis=1), y[:, 0])
    assert (x[:, :20, 1].sum(axis=1) == 1).all()


def test_paper_4_has_the_papers_markers():
    _, x, y = draw("paper-4")
    values, markers = np.moveaxis(x["features"], -1, 0)
    np.testing.assert_allclose(0.5 + (values * (markers == 1)).sum(axis=1) / 4, y[:, 0])
    assert ((markers[:, :20] == 1).sum(axis=1) == 2).all()
    assert (markers[np.arange(len(y)), x["mask"].sum(axis=1) - 1] == -1).all()
    assert set(markers[:, 0]) == {-1, 1}
    np.testing.assert_array_equal(values[:, 0] == 0, markers[:, 0] == 1)
    np.testing.assert_array_equal((markers != 0).sum(axis=1), 3 + (markers[:, 0] == -1))


def test_2c_has_at_least_q_distractors_and_nine_more_on_average():
    _, tokens, y = draw("paper-2c")
    distractors = (tokens >= 5).sum(axis=1)
    assert (distractors.min(), round(distractors.mean()), len(np.unique(tokens[tokens >= 5]))) == (40, 49, 40)
    np.testing.assert_array_equal(tokens[:, 1] - 1, y)
