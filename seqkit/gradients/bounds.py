"""Upper bounds on a SimpleRNN's gradient, as the factor by which it can at most grow a step."""

import numpy as np

STEEPEST = {"tanh": 1.0, "sigmoid": 0.25, "relu": 1.0, "linear": 1.0}  # each activation's largest slope


def bound_rates(recurrent_kernel: np.ndarray, activation: str) -> dict[str, float]:
    """After q steps a unit error is at most `n * paper**q` in L1 norm, and so in each of its n entries
    (Hochreiter and Schmidhuber 1997), and at most `singular**q` in L2 norm (Pascanu et al. 2013).

    >>> bound_rates(np.array([[0.0, 3.0], [0.0, 4.0]]), "sigmoid")
    {'paper': 1.75, 'singular': 1.25}
    """
    weights, slope = recurrent_kernel.astype(float), STEEPEST[activation]
    return {"paper": float(slope * np.linalg.norm(weights, 1)), "singular": float(slope * np.linalg.norm(weights, 2))}
