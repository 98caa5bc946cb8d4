"""Which steps and channels a model's answers rest on, found by swapping them between sequences."""

import numpy as np

from seqkit.kinds.sequences.pipeline import Pipeline
from seqkit.kinds.sequences.store import Store
from seqkit.model.network import Network
from seqkit.results import Facts

PARTS = 10  # of a sequence
MOST_CHANNELS = 32  # past which neighbours are swapped together
MOST_ROWS, MOST_SEQUENCES = 15_000, 64  # that are tried


def importances(network: Network, pipeline: Pipeline, store: Store, names: list[str]) -> Facts:
    """How far the answer moves on average: a share of the probability, or an amount of the target."""
    count = min(len(store.starts), MOST_SEQUENCES, max(int(MOST_ROWS / store.lengths.mean()), 8))
    sequences = list(store.take(np.random.default_rng(0).permutation(len(store.starts))[:count]).each())
    # Each sequence's donor is the next, stretched to its length.
    donors = [
        other[np.linspace(0, len(other) - 1, len(own)).round().astype(int)]
        for own, other in zip(sequences, sequences[1:] + sequences[:1], strict=True)
    ]
    own, donated = Store.of(sequences), np.concatenate(donors)
    usual = pipeline.answers(network, own)

    def effect(is_swapped: np.ndarray) -> float:
        moves = np.abs(
            pipeline.answers(network, own._replace(values=np.where(is_swapped, donated, own.values))) - usual
        )
        return float(moves.sum(axis=1).mean() / (1 if pipeline.target_scaler else 2))

    parts = min(PARTS, int(np.median(own.lengths)))
    part_of_row = np.concatenate([np.arange(length) * parts // length for length in own.lengths])[:, None]
    by_part = [
        {"from": part / parts, "to": (part + 1) / parts, "effect": effect(part_of_row == part)} for part in range(parts)
    ]

    channels = np.arange(pipeline.channels)
    names = names or [f"channel {number + 1}" for number in channels]
    by_channel = []
    for block in np.array_split(channels, min(len(channels), MOST_CHANNELS)) if len(channels) > 1 else []:
        name = names[block[0]] if len(block) == 1 else f"{names[block[0]]} to {names[block[-1]]}"
        by_channel.append({"channel": name, "effect": effect(np.isin(channels, block))})
    return {"by_part": by_part, "by_channel": by_channel}
