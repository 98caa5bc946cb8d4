import numpy as np
import pytest

import seqkit
from seqkit.backend import keras, tf

L = keras.layers
X = np.random.default_rng(0).normal(size=(16, 5, 2)).astype("float32")
Y = np.full((16, 1), 50, "float32")


def small(optimizer=None, first=(), **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([*first, L.SimpleRNN(3, recurrent_dropout=0.3), L.Dense(1)])
    model.build((None, 5) if first else (None, 5, 2))
    model.compile(optimizer or keras.optimizers.SGD(1.0), "mse", **options)
    return model


def flat(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


def moved(model, *callbacks, x=X, y=Y):
    """The length of one step of plain SGD at rate 1, which is the norm of the gradient applied."""
    before = flat(model)
    model.fit(x, y, batch_size=len(x), callbacks=list(callbacks), verbose=0)
    return np.linalg.norm(flat(model) - before)


@pytest.mark.slow
def test_observing_leaves_the_weights_identical():
    trained = []
    for callbacks in ([], [flow := seqkit.GradientFlow(X, Y, clipnorm=None)]):
        model = small("adam")
        model.fit(X, Y, batch_size=4, epochs=2, callbacks=callbacks, verbose=0)
        trained.append(flat(model))
    np.testing.assert_array_equal(*trained)
    assert list(flow.profiles.columns) == ["epoch", "source", "layer", "state", "lag", "norm"]
    assert flow.profiles.epoch.unique().tolist() == [0, 1, 2]
    assert len(flow.steps) == 8
    assert not flow.steps.clipped.any()
    np.testing.assert_allclose(flow.layer_norms.groupby("step").norm.apply(np.linalg.norm), flow.steps.norm)
    assert flow.plot().axes[0].get_yscale() == "log"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"jit_compile": True}, {"run_eagerly": True}], ids=str)
def test_the_global_norm_is_logged_and_clipped(options):
    unclipped, flow = moved(small(**options)), seqkit.GradientFlow(X, Y, clipnorm=0.5)
    assert moved(small(**options), flow) == pytest.approx(0.5, rel=1e-4)
    assert flow.steps.norm.item() == pytest.approx(unclipped, rel=1e-4)
    assert flow.steps.clipped.item()


@pytest.mark.slow
def test_a_model_fitted_before_is_clipped_and_then_left_as_it_was():
    model = small(keras.optimizers.SGD(1e-3))
    moved(model)
    config = model.optimizer.get_config()
    assert moved(model, seqkit.GradientFlow(X, Y, clipnorm=2)) == pytest.approx(2e-3, rel=1e-3)
    assert "apply" not in vars(model.optimizer)
    assert model.optimizer.get_config() == config
    assert moved(model) > 0.05


@pytest.mark.slow
def test_a_fit_that_raised_leaves_no_clipping_behind():
    model = small(keras.optimizers.SGD(1e-3))
    failing = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        moved(model, seqkit.GradientFlow(X, Y), failing)
    assert moved(model) > 0.05


@pytest.mark.slow
def test_repeated_embedding_rows_are_summed_first():
    tokens = np.ones((16, 5), "int32")
    unclipped, flow = moved(small(first=[L.Embedding(4, 2)]), x=tokens), seqkit.GradientFlow(tokens, Y)
    assert moved(small(first=[L.Embedding(4, 2)]), flow, x=tokens) == pytest.approx(1, rel=1e-4)
    assert flow.steps.norm.item() == pytest.approx(unclipped, rel=1e-4)


@pytest.mark.slow
def test_a_huge_gradient_is_clipped_and_a_non_finite_one_skipped():
    model, flow = small(), seqkit.GradientFlow(X, Y)
    assert moved(model, flow, y=Y * 1e22) == pytest.approx(1, rel=1e-4)
    assert moved(model, flow, y=Y * np.nan) == 0
    assert flow.steps.skipped.tolist() == [False, True]


@pytest.mark.slow
def test_loss_scaling_is_undone():
    scaled = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1.0))
    flow = seqkit.GradientFlow(X, Y)
    assert moved(small(scaled), flow) == pytest.approx(1, rel=1e-4)
    assert flow.steps.norm.item() == pytest.approx(moved(small()), rel=1e-4)


@pytest.mark.slow
def test_every_step_is_logged_under_steps_per_execution():
    logs = []
    for at_once in (1, 7):
        flow, model = seqkit.GradientFlow(X, Y), small("adam", steps_per_execution=at_once)
        model.fit(np.tile(X, (40, 1, 1)), np.tile(Y, (40, 1)), batch_size=1, shuffle=False, callbacks=[flow], verbose=0)
        logs.append(flow.steps.norm)
    assert len(logs[0]) == 640
    np.testing.assert_allclose(*logs, rtol=1e-5)


@pytest.mark.slow
def test_a_flow_follows_a_thawed_model_starts_afresh_on_another_and_is_alone_in_a_fit():
    model, flow = small(), seqkit.GradientFlow(X, Y)
    for trainable in (False, True):
        model.layers[0].trainable = trainable
        model.compile("sgd", "mse")
        moved(model, flow)
    assert (flow.layer_norms.norm > 0).tolist() == [False, True, True, True]
    moved(small(), flow)
    assert (len(flow.steps), flow.profiles.epoch.max()) == (1, 1)
    with pytest.raises(seqkit.InputError, match="One fit takes one"):
        moved(model, flow, seqkit.GradientFlow(X, Y))


class OwnStep(keras.Sequential):
    def train_step(self, data):
        with tf.GradientTape() as tape:
            loss = self.compute_loss(*data, self(data[0], training=True))
        self.update(list(zip(tape.gradient(loss, self.trainable_weights), self.trainable_weights, strict=True)))
        return {"loss": loss}


def with_own_step():
    model = OwnStep([keras.Input((5, 2)), L.SimpleRNN(3), L.Dense(1)])
    model.compile(keras.optimizers.SGD(1.0), "mse")
    return model


def test_a_custom_step_is_clipped_if_it_uses_the_models_optimizer():
    model = with_own_step()
    model.update = lambda pairs: model.optimizer.apply_gradients(pairs)
    assert moved(model, seqkit.GradientFlow(X, Y)) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("kept_on_the_model", [False, True])
def test_a_custom_step_with_its_own_optimizer_is_refused_before_any_update(kept_on_the_model):
    model, own = with_own_step(), keras.optimizers.SGD(1.0)
    model.update, before = lambda pairs: own.apply_gradients(pairs), flat(model)
    model.others = [own] if kept_on_the_model else []
    with pytest.raises(seqkit.InputError, match=r"through model\.optimizer"):
        moved(model, seqkit.GradientFlow(X, Y))
    np.testing.assert_array_equal(flat(model), before)
    assert moved(model) > 1


@pytest.mark.slow
def test_a_mirrored_model_is_refused_and_one_device_works():
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        mirrored = small()
    with pytest.raises(seqkit.InputError, match="under MirroredStrategy"):
        moved(mirrored, seqkit.GradientFlow(X, Y))
    with tf.distribute.OneDeviceStrategy("CPU:0").scope():
        alone = small()
    assert moved(alone, seqkit.GradientFlow(X, Y)) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("order", [1, -1], ids=["flow last", "flow first"])
def test_reach_describes_restored_weights(order):
    x, y = seqkit.make_longlag("adding", lag=40).sample(128)
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input(x.shape[1:]), seqkit.layers.SimpleRNN(12), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.05), "mse")
    flow = seqkit.GradientFlow(x[:16], verbose=False)
    stopping = keras.callbacks.EarlyStopping("loss", min_delta=1e6, patience=4, restore_best_weights=True)
    model.fit(x, y, epochs=8, callbacks=[stopping, flow][::order], verbose=0)
    assert flow.reach == flow.reach_at(1) != flow.reach_at(5)
