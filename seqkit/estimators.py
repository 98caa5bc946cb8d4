"""scikit-learn estimators on the same training path as `train`."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from seqkit.errors import InputError, listing
from seqkit.kernels.ahead import compile_ahead
from seqkit.kinds.base import Trainable
from seqkit.kinds.sequences.arrays import LabelledArrays, is_table
from seqkit.kinds.sequences.collection import from_arrays
from seqkit.kinds.sequences.in_memory import learner_for
from seqkit.kinds.sequences.loader import check_channels
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.settings import Settings
from seqkit.kinds.text.encoder import Encoder, unknown_note
from seqkit.kinds.text.in_memory import as_strings, task_for_strings
from seqkit.options import Keywords, documents

if TYPE_CHECKING:
    import keras

type Inputs = Any  # arrays, DataFrames or lists, as scikit-learn hands them on
PARAMETERS = ["cell", "units", "layers", "bidirectional", "dropout", "init"]
PARAMETERS += ["epochs", "batch_size", "learning_rate", "clipnorm", "seed"]
documents_parameters = documents(Settings, only=PARAMETERS)


class _Recurrent(BaseEstimator):
    def __init__(
        self,
        cell: str = "lstm",
        *,
        units: int | None = None,
        layers: int = 1,
        bidirectional: bool | None = None,
        dropout: float | None = None,
        init: str | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        clipnorm: float | None = 1.0,
        seed: int = 0,
        options: Keywords | None = None,
    ) -> None:
        self.cell = cell
        self.units = units
        self.layers = layers
        self.bidirectional = bidirectional
        self.dropout = dropout
        self.init = init
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.clipnorm = clipnorm
        self.seed = seed
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    @property
    def model_(self) -> keras.Model:
        return self._network.model

    def _given(self) -> Keywords:
        """The options for training."""
        options = self.options or {}
        if twice := sorted(options.keys() & self.get_params().keys()):
            raise InputError(f"Pass {listing(twice)} to the estimator itself or to set_params, not in `options`.")
        given = {name: getattr(self, name) for name in PARAMETERS if getattr(self, name) is not None}
        return given | {"clipnorm": self.clipnorm} | options  # for which None means no clipping

    def _begin_fit(self, y: ArrayLike | None) -> None:
        """Forget the last fit, so that one which fails leaves no mixture of the two."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        for name in ("_network", "n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                delattr(self, name)

    def _fit(self, task: Trainable) -> None:
        task.check()
        compile_ahead()
        from seqkit.training.fit import fit

        fitted = fit(task)
        if fitted.ending == "interrupted":
            raise KeyboardInterrupt
        if fitted.ending == "diverged":
            message = f"Training diverged, so the weights of epoch {fitted.best_epoch} are kept."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._network = fitted.network
        self.reach_ = fitted.reach
        self.gradients_ = fitted.tables["gradients"]
        self.history_ = fitted.tables["history"]

    def _fit_sequences(self, x: Inputs, y: np.ndarray, weights: np.ndarray, groups: ArrayLike | None) -> None:
        self._fitted_on_table = is_table(x)
        if self._fitted_on_table:
            x = validate_data(self, x, dtype=float, ensure_all_finite="allow-nan")
        found = from_arrays(LabelledArrays(x, groups=groups))
        if not self._fitted_on_table:
            self._check_step_features(x, found.store, reset=True)
        check_consistent_length(found.items, y)
        learner = learner_for(found, y, weights, self._given())
        self._fit(learner)
        self._pipeline = learner.pipeline(self._network, with_baseline=False)

    def _sequence_outputs(self, x: Inputs) -> np.ndarray:
        """A table must have the columns of the one fitted on. A list may hold sequences of any length."""
        if self._fitted_on_table and not isinstance(x, list | tuple):
            x = validate_data(self, x, reset=False, dtype=float, ensure_all_finite="allow-nan")
        features = self._pipeline.channels
        if isinstance(x, pd.DataFrame) and features > 1:
            raise InputError("Expected a list of sequences, got one DataFrame. Wrap it in a list.")
        store = from_arrays(LabelledArrays(x)).store
        check_channels(store, features)
        if not self._fitted_on_table:
            self._check_step_features(x, store, reset=False)
        if problem := self._pipeline.domain.check(store, channel_names=[]):
            warnings.warn(f"{problem} They get the class frequencies or the mean of `y` in training.", stacklevel=3)
        return self._pipeline.answers(self._network, store)

    def _check_step_features(self, x: Inputs, store: Store, reset: bool) -> None:
        """Record or check the number of each step's features and, for sequences that are DataFrames, their names."""
        items = x if isinstance(x, list | tuple | pd.Series) else []
        one_of_each_header = {tuple(item.columns): item for item in items if isinstance(item, pd.DataFrame)}
        first, *others = one_of_each_header.values() or [store.values]
        validate_data(self, first, reset=reset, skip_check_array=True)
        for other in others:
            validate_data(self, other, reset=False, skip_check_array=True)


@documents_parameters
class RNNClassifier(ClassifierMixin, _Recurrent):
    """Classifies sequences or raw strings. A parameter left at None takes the default for the kind of data.

    After `fit` it has `model_`, `history_`, `reach_`, and the gradient profile `gradients_`.

    Args:
        {options}
        options: Any other option of `train`.
        class_weight: None, "balanced" or a weight for each class. It multiplies `fit`'s `sample_weight`.

    >>> rising = [np.arange(n) for n in range(3, 13)]
    >>> model = RNNClassifier("gru", epochs=3).fit(rising + [-x for x in rising], ["up"] * 10 + ["down"] * 10)
    >>> model.predict([[0, 1, 2, 3, 4]]).tolist()
    ['up']
    """

    def __init__(
        self,
        cell: str = "lstm",
        *,
        units: int | None = None,
        layers: int = 1,
        bidirectional: bool | None = None,
        dropout: float | None = None,
        init: str | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        clipnorm: float | None = 1.0,
        seed: int = 0,
        options: Keywords | None = None,
        class_weight: str | dict[Any, float] | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it has to repeat them.
        super().__init__(
            cell,
            units=units,
            layers=layers,
            bidirectional=bidirectional,
            dropout=dropout,
            init=init,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            clipnorm=clipnorm,
            seed=seed,
            options=options,
        )
        self.class_weight = class_weight

    def fit(
        self, X: Inputs, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Train from scratch.

        Args:
            X: A 3-D array, a list of (steps, features) arrays of any lengths, a table with a row a sequence,
                or strings.
            y: The class of each.
            sample_weight: How much each counts.
            groups: Such as the person that each sequence is of. Validation then holds out whole groups.
        """
        self._begin_fit(y)
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        weights = _checked_weights(sample_weight, len(labels))
        if self.class_weight == "balanced":
            weights = weights / np.maximum(np.bincount(classes, weights), 1e-300)[classes]
        else:
            weights = _checked_weights(weights * compute_sample_weight(self.class_weight, labels), len(labels))
        # A class that has no weight at all gets no output, and a probability of zero.
        self._learned = np.unique(classes[weights > 0])
        if len(self._learned) < 2:
            raise InputError("There is only one class, and training needs two or more.")
        classes = np.searchsorted(self._learned, classes)

        self._encoder: Encoder | None = None
        strings = as_strings(X)
        if strings is None:
            self._fit_sequences(X, classes, weights, groups)
            return self
        if groups is not None:
            raise InputError("`groups` applies to sequences of numbers, and not to strings.")
        check_consistent_length(strings, classes)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True)
        task = task_for_strings(strings, classes, weights, self._given())
        self._fit(task)
        task.calibrate(self._network)
        self._encoder = task.encoder
        return self

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """For each item of `X`, the probability of each of `classes_`."""
        check_is_fitted(self)
        outputs = self._sequence_outputs(X) if self._encoder is None else self._text_outputs(X, self._encoder)
        probabilities = np.zeros((len(outputs), len(self.classes_)))
        probabilities[:, self._learned] = outputs
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> np.ndarray:
        """The likeliest class of each item of `X`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _text_outputs(self, x: Inputs, encoder: Encoder) -> np.ndarray:
        strings = as_strings(x)
        if strings is None:
            raise InputError("This classifier was fitted on strings, so it needs strings to predict from.")
        if isinstance(x, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            validate_data(self, x, reset=False, skip_check_array=True)
        texts = encoder.read(strings)
        if unknown := encoder.wholly_unknown(texts).sum():
            warnings.warn(unknown_note(unknown, len(strings)), stacklevel=3)
        return encoder.probabilities(self._network, texts)


@documents_parameters
class RNNRegressor(RegressorMixin, _Recurrent):
    """Predicts one or several numbers from a sequence. A parameter left at None takes the usual default.

    After `fit` it has `model_`, `history_`, `reach_`, and the gradient profile `gradients_`.

    Args:
        {options}
        options: Any other option of `train`.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: Inputs, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Train from scratch.

        Args:
            X: A 3-D array, a list of (steps, features) arrays of any lengths, or a table with a row a sequence.
            y: The number, or the row of numbers, of each.
            sample_weight: How much each counts.
            groups: Such as the person that each sequence is of. Validation then holds out whole groups.
        """
        self._begin_fit(y)
        targets = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        weights = _checked_weights(sample_weight, len(targets))
        self._target_shape = targets.shape[1:]
        self._fit_sequences(X, targets.reshape(len(targets), -1), weights, groups)
        return self

    def predict(self, X: Inputs) -> np.ndarray:
        """The numbers for each sequence of `X`, in the units and shape of `y`."""
        check_is_fitted(self)
        return self._sequence_outputs(X).reshape(-1, *self._target_shape)


def _checked_weights(sample_weight: ArrayLike | None, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (count,):
        raise InputError(f"Expected {count} values in sample_weight, got shape {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise InputError("No weight may be negative, and not all weights may be zero.")
    return weights
