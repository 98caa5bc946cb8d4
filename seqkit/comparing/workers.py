"""Run independent jobs here, in local processes, or on a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor

from threadpoolctl import ThreadpoolController

from seqkit import machine
from seqkit.errors import ResumableError

THREAD_COUNT_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)


def spread[Shared, Job, Result](
    work: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], processes: int, cluster: str | None
) -> Iterator[tuple[int, Result]]:
    """Yield `(i, work(shared, jobs[i]))` as each job ends."""
    if cluster:
        from seqkit.comparing.cluster import on_cluster

        yield from on_cluster(work, shared, jobs, cluster)
    elif processes == 1:
        yield from enumerate(work(shared, job) for job in jobs)
    else:
        yield from _in_processes(work, shared, jobs, processes)


def _in_processes[Shared, Job, Result](
    work: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], processes: int
) -> Iterator[tuple[int, Result]]:
    import joblib

    thread_count = max(machine.threads() // processes, 1)
    pool = joblib.Parallel(
        processes, return_as="generator_unordered", batch_size=1, initializer=_limit_threads, initargs=(thread_count,)
    )
    warnings.filterwarnings("ignore", r"\d+ tasks (have been|which were)")  # joblib's remark on being stopped early
    try:
        yield from pool(joblib.delayed(_numbered)(work, shared, job, i) for i, job in enumerate(jobs))
    except BrokenExecutor:
        raise ResumableError("A process was killed, perhaps for lack of memory. Use fewer --jobs.") from None


def _limit_threads(thread_count: int) -> None:
    """Cap every library of a new worker at `thread_count`. joblib passes on any variable that is set, undivided."""
    for name in THREAD_COUNT_VARIABLES:
        value = os.environ.get(name, "")
        if not (value.isdecimal() and 0 < int(value) < thread_count):
            os.environ[name] = str(thread_count)
    for library in ThreadpoolController().lib_controllers:  # those that are already loaded
        library.set_num_threads(min(library.num_threads, thread_count))


def _numbered[Shared, Job, Result](
    work: Callable[[Shared, Job], Result], shared: Shared, job: Job, i: int
) -> tuple[int, Result]:
    return i, work(shared, job)
