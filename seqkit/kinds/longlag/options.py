"""The options and defaults of long-lag runs."""

from typing import Annotated

from pydantic import Field

from seqkit.kinds.settings import Settings, Sweep
from seqkit.options import Commas, Keywords, Options, one_of, option

TASKS = ("recall", "adding", "order", "copy", "paper-2c", "paper-4", "paper-6a")
Lag = Annotated[int, Field(ge=1, le=1_000_000)]


class LongLagOptions(Options):
    task: Annotated[str, one_of(TASKS)] = option("recall", f"One of {', '.join(TASKS)}. Default: recall.")
    lag: Lag = option(100, "Steps between the cue and the answer. Default: 100.")


class LongLagSettings(LongLagOptions, Settings):
    """A synthetic task with a known lag."""

    kind = "longlag"


class LongLagSweep(Sweep):
    varies = Sweep.varies | {"lags": "lag"}

    lags: Annotated[tuple[Lag, ...], Commas] = option((), "Lags to try: 10,100.")


def defaults(task: str, lag: int) -> Keywords:
    usual: Keywords = {"init": "chrono", "epochs": 40, "patience": None, "learning_rate": 1e-2}
    if lag > 20_000:  # where each step's share of the gradient is tiny, and a batch takes gigabytes
        usual |= {"epsilon": 1e-14, "learning_rate": 3e-2, "batch_size": 16 if lag <= 400_000 else 6}
    if task == "copy":
        return usual | {"units": 128, "epochs": 200}
    if task == "paper-4":  # whose precision takes a falling learning rate
        return usual | {"epochs": 100, "schedule": "cosine"}
    return usual
