"""An option takes effect or is refused."""

import pytest
import samples

import seqkit

RECALL, PRICES = seqkit.make_longlag("recall", 5), seqkit.load_series(samples.prices(200))
TINY = {"units": 2, "epochs": 1}


@pytest.fixture
def recipe(tmp_path):
    def write(text):
        (tmp_path / "recipe.toml").write_text(text)
        return tmp_path / "recipe.toml"

    return write


@pytest.mark.parametrize("function", [seqkit.train, seqkit.compare])
def test_a_recipe_that_wants_other_data_is_refused(function, recipe):
    with pytest.raises(seqkit.InputError, match="Pass lag=10000, task='adding' to"):
        function(seqkit.make_longlag(), recipe('task = "adding"\nlag = 10000'))
    with pytest.raises(seqkit.InputError, match="Pass values='levels' to"):
        function(PRICES, recipe('values = "levels"'))


@pytest.mark.slow
def test_a_recipe_may_agree_with_the_loader_or_be_overridden_by_its_keywords(recipe):
    assert (
        seqkit.train(PRICES, recipe('values = "prices"\ntarget = "Close"'), **TINY).results["data"]["values"]
        == "prices"
    )
    assert seqkit.train(RECALL, recipe("lag = 10000"), **TINY).metrics["lag"] == 5


@pytest.mark.slow
def test_a_recipes_cell_limits_a_comparison_unless_a_keyword_overrides_it(recipe):
    for options, cell in (({}, "gru"), ({"cells": ["rnn"]}, "rnn")):
        assert seqkit.compare(RECALL, recipe('cell = "gru"'), seeds=1, **TINY, **options).table.model.tolist() == [cell]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: seqkit.train(RECALL, cell="lstm", activation="relu"), "--activation relu does not apply"),
        (lambda: seqkit.build_model(1, cell="gru", activation="relu"), "--activation relu does not apply"),
        (lambda: seqkit.train(RECALL, cell="rnn", init="chrono"), "--init chrono does not apply"),
        (lambda: seqkit.compare(RECALL, cells="lstm,gru", activation="relu"), "--activation applies to none"),
        (lambda: seqkit.compare(RECALL, cells="rnn", init="keras,chrono"), "--init applies to none"),
        (lambda: seqkit.compare(RECALL, cell="rnn", cells="gru"), "either"),
        (lambda: seqkit.compare(RECALL, jobs=2, cluster="tcp://127.0.0.1:1"), "--jobs does not apply"),
        (lambda: seqkit.train(PRICES, embedding=8), "--embedding does not apply"),
        (lambda: seqkit.train(seqkit.make_longlag("copy"), head="pool"), "--head pool does not apply"),
        (
            lambda: seqkit.train(seqkit.load_text(samples.reviews(), test=samples.reviews(9, 1)), test_share=0.5),
            "--test-share does not apply",
        ),
    ],
)
def test_an_option_without_effect_is_refused(call, message):
    with pytest.raises(seqkit.InputError, match=message):
        call()


def test_an_option_for_reading_is_refused_where_nothing_is_read(series_run, text_run):
    with pytest.raises(seqkit.InputError, match="--target does not apply"):
        series_run.predict(PRICES, target="Open")
    with pytest.raises(seqkit.InputError, match="--text-column applies only"):
        text_run.predict(["fine"], text_column="review")
