"""The sentences of a verdict that describe memory and the plain RNN."""

import math

from seqkit.gradients.memory import Memory
from seqkit.kinds.base import MemoryTask
from seqkit.model.cells import CELLS
from seqkit.phrases import show_number
from seqkit.results import Distances, in_units
from seqkit.training.cell_comparison import CellComparison, CellResult, has_longer_memory, is_worse, is_worse_on_test

MAX_SCORE_GAP = 0.1  # relative difference up to which two test scores are evidence against a long dependency
UNTESTABLE = "The validation examples are too few, or too correlated, for a test of memory."


def describe_memory(task: MemoryTask, memory: Memory, comparison: CellComparison | None, has_findings: bool) -> str:
    """Describe the memory of the run's model and the outcome of the controlled comparison.

    Args:
        task: The run's task on the last fold.
        memory: The memory of the run's own model.
        comparison: None if the run has no plain RNN.
        has_findings: Whether the training has a fault, in which case the run cannot rule out a long dependency.
    """
    if not comparison:
        title = CELLS[task.settings.cell].title
        return f"The {title} has {_format_memory(memory, task.distances)}." if memory.is_testable else UNTESTABLE
    bare, plain = comparison.bare, comparison.plain
    segment = f" with {bare.segment} rows a step" if bare.segment > 1 else ""
    scores = f"In the same bare model{segment}, {_format_result(task, plain)}; {_format_result(task, bare)}."
    if comparison.lacks == "nothing" and not (bare.memory.is_testable and plain.memory.is_testable):
        return f"{scores} {UNTESTABLE}"

    cell_memory = max(bare.memory.steps, plain.memory.steps)
    other_paths = ""
    if not comparison.role and has_longer_memory(task, memory, cell_memory):
        lag = in_units(memory.steps, task.distances)
        other_paths = f"Only the full model, with its {_format_paths(task)}, uses the last {lag}"
        other_paths += "." if comparison.lacks == "memory" else ", so neither cell is credited or blamed for that."
    is_long = task.has_long_dependency or any(
        has_longer_memory(task, each, 0) or not each.is_testable for each in (memory, bare.memory, plain.memory)
    )
    return " ".join(filter(None, [scores, _format_outcome(task, comparison, is_long or has_findings), other_paths]))


def _format_outcome(task: MemoryTask, comparison: CellComparison, may_be_long: bool) -> str:
    bare, plain = comparison.bare, comparison.plain
    if comparison.lacks == "memory":
        return "The plain RNN does worse and makes less use of distant steps: it lacks memory."
    if comparison.lacks == "other":
        reason = "as its training diverged" if plain.has_diverged else "but memory is not shown to be the cause"
        return f"The plain RNN does worse, {reason}."
    if bare.has_diverged:
        return f"The {CELLS[bare.cell].title}'s training diverged, so this says nothing about the plain RNN."
    if is_worse(task, bare, plain):
        return "The plain RNN does better."
    metric, _ = task.headline(bare.metrics)
    is_close = math.isclose(plain.metrics[metric] or 0.0, bare.metrics[metric] or 0.0, rel_tol=MAX_SCORE_GAP)
    if may_be_long or (is_worse_on_test(task, plain, bare) and not is_close):
        return "The plain RNN is not shown to do worse."
    return "The plain RNN is not shown to do worse, and this run shows no long dependency."


def _format_result(task: MemoryTask, result: CellResult) -> str:
    metric, _ = task.headline(result.metrics)
    score = f"{_format_metric(metric)} {show_number(result.metrics[metric] or 0.0)}"
    memory = f" and {_format_memory(result.memory, task.distances)}" if result.memory.is_testable else ""
    return f"{CELLS[result.cell].title} has {score}{memory}"


def _format_metric(metric: str) -> str:
    return metric.upper() if metric in ("mae", "mase", "rmse") else metric


def _format_memory(memory: Memory, distances: Distances) -> str:
    if memory.steps == 0:
        return "no measurable memory"
    return f"a memory of {in_units(memory.steps, distances) if memory.steps > 1 else f'one {distances["unit"]}'}"


def _format_paths(task: MemoryTask) -> str:
    """List what the run's model has and the bare model lacks, such as "linear parts and pooling"."""
    settings = task.settings
    candidates = {
        "linear parts": task.has_linear_parts,
        "pooling": settings.head == "pool",
        "two directions": settings.bidirectional,
    }
    *others, last = [name for name, is_present in candidates.items() if is_present] or ["own settings"]
    return f"{', '.join(others)} and {last}" if others else last
