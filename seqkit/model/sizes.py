"""How big a model is, worked out before TensorFlow loads."""

from seqkit import machine
from seqkit.errors import InputError
from seqkit.model.cells import CELLS
from seqkit.model.inputs import Blueprint
from seqkit.model.options import ModelOptions

GB = 2**30


def count_parameters(blueprint: Blueprint, options: ModelOptions) -> int:
    sizes = [given.size(options) for given in blueprint.inputs]
    total = sum(size.parameters for size in sizes)
    width = sum(size.step_width for size in sizes)
    for _ in range(options.layers):
        total += _directions(options) * CELLS[options.cell].count(width, options.units)
        width = _directions(options) * options.units
    if options.head == "pool":
        pooled_inputs = sum(size.pool_width for size in sizes)
        width = 2 * (width + pooled_inputs)  # a maximum and a mean
        if blueprint.standardises(options):
            total += 2 * width  # the mean and variance that standardise them
    width += sum(size.output_width for size in sizes)
    if blueprint.future:
        return total + blueprint.future.parameters(width, blueprint.output.width)
    return total + (width + 1) * blueprint.output.width


def matching_units(blueprint: Blueprint, options: ModelOptions) -> int:
    """The units that bring this cell closest to the parameter count of an LSTM with `options.units`."""

    def count(**changes: object) -> int:
        return count_parameters(blueprint, options.model_copy(update=changes))

    goal, units = count(cell="lstm"), 1
    while count(units=units + 1) < goal:
        units += 1
    return min(units, units + 1, key=lambda choice: abs(count(units=choice) - goal))


def check_memory(blueprint: Blueprint, options: ModelOptions, batch_size: int, steps: int, jobs: int) -> None:
    """Refuse a training if `jobs` like it cannot fit in memory together."""
    # For each step: gates and states kept for the backward pass, and copies of inputs and their gradients.
    states = max(options.units, 16) * options.layers * _directions(options)
    inputs = sum(given.size(options).step_width for given in blueprint.inputs)
    floats = batch_size * steps * 8 * (states + inputs) + 12 * count_parameters(blueprint, options)
    needed = jobs * (4 * floats + GB)  # TensorFlow itself takes a gigabyte
    if needed > machine.memory():
        in_jobs, jobs_flag = (f" in {jobs} jobs", "--jobs, ") if jobs > 1 else ("", "")
        raise InputError(
            f"Batches of {batch_size} sequences of {steps:,} steps through {options.units:,} units need about "
            f"{needed / GB:,.1f} GB of memory{in_jobs}, and the limit here is {machine.memory() / GB:.1f} GB. "
            f"Lower {jobs_flag}--batch-size, --units, or the lag or window."
        )


def _directions(options: ModelOptions) -> int:
    return 2 if options.bidirectional else 1
