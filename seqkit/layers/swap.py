"""Copy a model with its recurrent layers exchanged: fused for stock, or stock for fused."""

import tempfile
from collections.abc import Callable
from typing import Any

from seqkit.backend import keras
from seqkit.errors import InputError
from seqkit.internals import declared_output_shape, shadowed, sublayers
from seqkit.layers.mingru import MinGRU, MinGRUCell
from seqkit.layers.peephole import PeepholeLSTM, PeepholeLSTMCell
from seqkit.layers.recurrent import GRU, LSTM, SimpleRNN

FUSED = {keras.layers.SimpleRNN: SimpleRNN, keras.layers.LSTM: LSTM, keras.layers.GRU: GRU}
STOCK = {fused: stock for stock, fused in FUSED.items()}
NOT_IN_KERAS = {PeepholeLSTMCell: PeepholeLSTM, MinGRUCell: MinGRU}  # whose stock form is the cell in keras.layers.RNN
LOOP_OPTIONS = ("return_sequences", "return_state", "go_backwards", "stateful", "unroll", "zero_output_for_mask")
type Exchange = Callable[[keras.Layer], keras.Layer | None]  # gives None for a layer that stays as it is


def to_fused(model: keras.Model) -> keras.Model:
    """An uncompiled copy with the same weights in seqkit's layers.

    Args:
        model: A Sequential or Functional model.
    """

    def fused(layer: keras.Layer) -> keras.Layer | None:
        if type(layer) is keras.layers.RNN and type(layer.cell) in NOT_IN_KERAS:
            return NOT_IN_KERAS[type(layer.cell)](**(_config(layer.cell) | _loop_options(layer)))
        return FUSED[type(layer)].from_config(_config(layer)) if type(layer) in FUSED else None

    return _copy(model, fused)


def to_stock(model: keras.Model) -> keras.Model:
    """An uncompiled copy in Keras' own layers, for saving or export. PeepholeLSTM and MinGRU keep their cells.

    Args:
        model: A Sequential or Functional model.
    """

    def stock(layer: keras.Layer) -> keras.Layer | None:
        if type(layer) in NOT_IN_KERAS.values():
            return _copy_loop(layer)
        return STOCK[type(layer)].from_config(_config(layer)) if type(layer) in STOCK else None

    return _copy(model, stock)


def directions(layer: keras.Layer) -> tuple[keras.Layer, ...]:
    both = isinstance(layer, keras.layers.Bidirectional)
    return (layer.forward_layer, layer.backward_layer) if both else (layer,)


def keeping_masks(layer: keras.Layer) -> keras.Layer:
    """Make a recurrent layer hand its mask on, where Keras would drop it with a warning."""
    for part in (layer, *directions(layer)):
        part.supports_masking = True
    return layer


def _copy_loop(layer: keras.layers.RNN) -> keras.layers.RNN:
    """Return a `keras.layers.RNN` with the layer's options, around a new cell of the same class and config."""
    return keras.layers.RNN(type(layer.cell).from_config(_config(layer.cell)), **_loop_options(layer))


def _loop_options(layer: keras.layers.RNN) -> dict[str, Any]:
    options = {name: getattr(layer, name) for name in (*LOOP_OPTIONS, "name", "trainable", "activity_regularizer")}
    return options | {"dtype": layer.dtype_policy}


def _copy(model: keras.Model, exchange: Exchange) -> keras.Model:
    if not _is_graph(model):
        raise InputError(
            f"Cannot copy {type(model).__name__}: only a Sequential or Functional model shows how its layers connect. "
            "Build a second one with the other layers, and call set_weights(model.get_weights()) on it."
        )
    twins = {}

    def clone(layer: keras.Layer) -> keras.Layer:
        if not isinstance(layer, keras.Layer):  # an operation such as keras.ops.sum
            return type(layer).from_config(layer.get_config())
        if layer not in twins:  # a layer that nested models share stays shared
            twins[layer] = _clone(layer, exchange)
        return twins[layer]

    with shadowed(model, compiled=False):
        copy = keras.models.clone_model(model, clone_function=clone, recursive=True)
    for layer, twin in twins.items():
        for part, its_twin in zip(sublayers(layer), sublayers(twin), strict=True):
            _copy_state(part, its_twin)
    return copy


def _is_graph(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.Sequential | keras.Function)


def _clone(layer: keras.Layer, exchange: Exchange) -> keras.Layer:
    if isinstance(layer, keras.layers.Bidirectional):
        forward, backward = (_clone(part, exchange) for part in directions(layer))
        twin = keras.layers.Bidirectional(forward, layer.merge_mode, backward_layer=backward, **_basics(layer))
    elif type(layer) is keras.layers.TimeDistributed:
        inner = _copy(layer.layer, exchange) if _is_graph(layer.layer) else _clone(layer.layer, exchange)
        twin = keras.layers.TimeDistributed(inner, **_basics(layer))
    elif type(layer) is keras.layers.Lambda:  # whose function does not survive a config
        shape, mask = declared_output_shape(layer), layer.mask
        twin = keras.layers.Lambda(layer.function, shape, mask, layer.arguments, **_basics(layer))
    elif (twin := exchange(layer)) is None:
        if any(exchange(part) is not None for part in sublayers(layer)):
            raise InputError(
                f"Cannot exchange the recurrent layers inside {layer.name!r}, which builds them in its own code. "
                "Change them there."
            )
        # An RNN's config gives only the name of its cell's class, which several classes may share.
        twin = _copy_loop(layer) if type(layer) is keras.layers.RNN else type(layer).from_config(_config(layer))
    return keeping_masks(twin) if layer.supports_masking else twin


def _config(layer: keras.Layer) -> dict[str, Any]:
    """The layer's config with its activations as functions, since a user's own do not survive being named."""
    config = layer.get_config()
    for name in ("activation", "recurrent_activation"):
        if name in config and callable(getattr(layer, name, None)):
            config[name] = getattr(layer, name)
    return config


def _basics(layer: keras.Layer) -> dict[str, object]:
    return {"name": layer.name, "dtype": layer.dtype_policy, "activity_regularizer": layer.activity_regularizer}


def _copy_state(layer: keras.Layer, twin: keras.Layer) -> None:
    """What a config leaves out, through the hooks with which Keras saves and loads: weights and what `adapt` found."""
    if layer.built and not twin.built:  # a part that is never called
        twin.build_from_config(layer.get_build_config())
    store: dict[str, object] = {}
    layer.save_own_variables(store)
    twin.load_own_variables(store)
    if isinstance(layer, keras.layers.StringLookup | keras.layers.IntegerLookup):
        idf = {"idf_weights": store["idf_weights"]} if "idf_weights" in store else {}
        twin.set_vocabulary(layer.get_vocabulary(), **idf)
    elif hasattr(layer, "save_assets") and not isinstance(layer, keras.layers.TextVectorization):
        with tempfile.TemporaryDirectory() as folder:
            layer.save_assets(folder)
            twin.load_assets(folder)
    if isinstance(layer, keras.layers.RNN) and layer.stateful and layer.built:
        for state, its_twin in zip(*map(keras.tree.flatten, (layer.states, twin.states)), strict=True):
            its_twin.assign(state)
    twin.trainable = layer.trainable
    for weight, its_twin in zip(layer.weights, twin.weights, strict=True):
        its_twin.trainable = weight.trainable
    if hasattr(layer, "use_cudnn") and hasattr(twin, "use_cudnn"):
        twin.use_cudnn = layer.use_cudnn
