"""Make a long-lag task by its name."""

from seqkit.kinds.longlag.options import LongLagOptions
from seqkit.kinds.longlag.paper import PaperAdding, PaperOrder, PaperRecall
from seqkit.kinds.longlag.problems import Adding, Copy, LongLag, Order, Recall
from seqkit.options import documents

PROBLEMS: dict[str, type[LongLag]] = {
    "recall": Recall,
    "adding": Adding,
    "order": Order,
    "copy": Copy,
    "paper-2c": PaperRecall,
    "paper-4": PaperAdding,
    "paper-6a": PaperOrder,
}


@documents(LongLagOptions)
def make_longlag(task: str | None = None, lag: int | None = None) -> LongLag:
    """A long-lag task, to train on or to draw sequences from.

    Args:
        {options}

    >>> x, y = make_longlag("recall", lag=20).sample(8, seed=0)
    >>> x.shape, y.shape
    ((8, 21, 12), (8,))
    """
    given = {name: value for name, value in {"task": task, "lag": lag}.items() if value is not None}
    return problem_for(LongLagOptions.parse(**given))


def problem_for(options: LongLagOptions) -> LongLag:
    """`options` may be a run's whole settings."""
    own = options.model_dump(include=set(LongLagOptions.model_fields), exclude_unset=True)
    return PROBLEMS[options.task](LongLagOptions.parse(**own))
