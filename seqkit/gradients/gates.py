"""What a gated layer's gates and memory do over one sequence."""

import numpy as np
import pandas as pd

from seqkit.backend import keras
from seqkit.kernels.recurrence import gates_and_memory
from seqkit.layers.swap import directions

MOST_STEPS, MOST_UNITS = 120, 32


def gate_activity(model: keras.Model, layer_name: str, x: np.ndarray | dict[str, np.ndarray]) -> pd.DataFrame:
    """Columns signal, step and one a unit, for the last example of `x` in the forward direction of a fused layer."""
    both_directions = model.get_layer(layer_name)
    layer = directions(both_directions)[0]
    cell = layer.cell
    up_to_the_layer = keras.Model(model.input, both_directions.input)
    last_example = keras.tree.map_structure(lambda array: array[-1:], x)
    sequence, *masks = map(np.asarray, keras.tree.flatten(up_to_the_layer(last_example)))
    real = masks[0] if masks else np.ones(sequence.shape[:2], bool)
    states = np.zeros((1, len(layer.state_size), cell.units), "float32")
    weights = [weight.numpy() for weight in (cell.kernel, cell.recurrent_kernel, layer.vectors())]
    signals = gates_and_memory(layer.kernel_name, sequence, real.astype(bool), states, *weights)
    steps = np.unique(np.linspace(0, real.sum() - 1, MOST_STEPS).astype(int))
    shown = {name: pd.DataFrame(values[steps, :MOST_UNITS], steps) for name, values in signals.items()}
    table = pd.concat(shown, names=["signal", "step"]).add_prefix("unit_")
    return table.astype(float).round(3).reset_index()
