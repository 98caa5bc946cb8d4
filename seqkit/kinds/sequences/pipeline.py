"""All that lies between raw sequences and a trained model's answers, apart from the model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqkit.kinds.base import State
from seqkit.kinds.sequences.baselines import Rocket
from seqkit.kinds.sequences.domain import InputDomain
from seqkit.kinds.sequences.encoder import Encoder, Scaler
from seqkit.kinds.sequences.store import Store
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network


@dataclass(frozen=True)
class Pipeline:
    encoder: Encoder
    rocket: Rocket | None  # a bare estimator has no use for one
    target_scaler: Scaler | None  # None for classes
    domain: InputDomain

    @property
    def channels(self) -> int:
        return len(self.encoder.scaler.mean)

    def rocket_scores(self, store: Store) -> np.ndarray:
        return self.rocket.scores(self.encoder.scaled(store)) if self.rocket else np.zeros((len(store.starts), 0))

    def _evidence(self, store: Store) -> np.ndarray:
        return np.zeros((len(store.starts), 0)) if self.encoder.bare else self.rocket_scores(store)

    def inputs(self, store: Store) -> Arrays:
        return self.encoder.batch(self.encoder.scaled(store), self._evidence(store))

    def answers(self, network: Network, store: Store, rocket_scores: np.ndarray | None = None) -> np.ndarray:
        """(sequences, outputs): probabilities, or numbers in the user's units. Outside `domain`, the prior."""
        evidence = self._evidence(store) if rocket_scores is None else rocket_scores
        outputs = self.encoder.outputs(network, self.encoder.scaled(store), evidence)
        if (is_outside := self.domain.find_outside(store)).any():
            outputs[is_outside] = self.domain.prior
        return self.in_units(outputs)

    def in_units(self, outputs: np.ndarray) -> np.ndarray:
        return self.target_scaler.inverse(outputs) if self.target_scaler else outputs.astype(float)

    def state(self) -> State:
        assert self.rocket
        encoder = self.encoder
        arrays = {"scaler": np.stack(encoder.scaler), "change_size": encoder.change_size, **self.rocket.to_arrays()}
        if self.target_scaler:
            arrays["target_scaler"] = np.stack(self.target_scaler)
        values = {"segment": encoder.segment, "label_at_end": encoder.label_at_end, "domain": self.domain._asdict()}
        return State(values | {"is_expanding": encoder.is_expanding}, arrays)

    @classmethod
    def restore(cls, state: State, bare: bool) -> Self:
        # A run of format 2 reads no deviations, and accepts every sequence.
        defaults: dict[str, Any] = {"is_expanding": False, "domain": InputDomain(1, [], [])._asdict()}
        values, arrays = defaults | state.values, state.arrays
        encoder = Encoder(
            Scaler(*arrays["scaler"]),
            arrays["change_size"],
            values["segment"],
            bare,
            values["label_at_end"],
            values["is_expanding"],
        )
        target_scaler = Scaler(*arrays["target_scaler"]) if "target_scaler" in arrays else None
        return cls(encoder, Rocket.from_arrays(arrays), target_scaler, InputDomain(**values["domain"]))
