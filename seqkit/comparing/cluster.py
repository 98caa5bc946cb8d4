"""Run jobs on the workers of a Dask scheduler, and notice when that can no longer end well."""

import hashlib
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import seqkit
from seqkit.errors import InputError, ResumableError, require_extra

if TYPE_CHECKING:
    from distributed import Client, Future

PATIENCE = 30  # seconds to wait for a first worker, or for a lost one to be restarted
TIMEOUT = 10  # seconds for the scheduler to answer


def build() -> str:
    """The version with a hash of the source, as two checkouts of one version may differ."""
    sources = (path.read_text("utf-8") for path in sorted(Path(seqkit.__file__).parent.rglob("*.py")))
    return f"{seqkit.__version__} ({hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]})"


def on_cluster[Shared, Job, Result](
    work: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job], address: str
) -> Iterator[tuple[int, Result]]:
    """Yield `(i, work(shared, jobs[i]))` as each job ends."""
    require_extra("distributed", "cluster")
    import distributed

    try:
        client = distributed.Client(address, timeout=TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}. Check --cluster.") from None
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # The data goes as a task, which the scheduler keeps and can run again. Scattered, it dies with a worker.
            data = client.submit(bytes, pickle.dumps(shared), pure=False)
        remotely = _checking_the_build(build())
        futures = {
            client.submit(remotely, data, pickle.dumps((work, job)), pure=False): i for i, job in enumerate(jobs)
        }
        for future in _as_completed(client, list(futures), address):
            yield futures[future], _result(future)
    except Exception as error:  # a closed client raises a bare Exception in some versions of Dask
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        raise ResumableError(f"Lost the Dask scheduler at {address}. Start it again.") from None
    finally:
        with suppress(OSError):
            client.close(timeout=2)


def _checking_the_build(ours: str) -> Callable[[bytes, bytes], bytes | str]:
    """A function that travels as code, so that it runs even where seqkit is another version or missing.

    It takes and gives bytes, so that Dask neither looks inside our objects nor loads a model on its own threads.
    """

    def remotely(shared: bytes, order: bytes) -> bytes | str:
        try:
            from seqkit.comparing.cluster import build
        except ImportError:
            return "an older one or none"
        if (theirs := build()) != ours:
            return theirs
        work, job = pickle.loads(order)
        return pickle.dumps(work(pickle.loads(shared), job))

    return remotely


def _as_completed(client: "Client", waiting: list["Future"], address: str) -> Iterator["Future"]:
    """Dask's own would wait for ever once the last worker has gone."""
    deadline = time.monotonic() + PATIENCE
    while waiting:
        if done := next((future for future in waiting if future.done()), None):
            waiting.remove(done)
            yield done
            continue
        if client.status != "running":
            raise ConnectionError
        if client.sync(client.scheduler.ncores, callback_timeout=3 * TIMEOUT):
            deadline = time.monotonic() + PATIENCE
        elif time.monotonic() > deadline:
            raise ResumableError(f"The scheduler at {address} has no workers. Start one (dask worker {address}).")
        time.sleep(0.1)


def _result(future: "Future") -> Any:
    from distributed import KilledWorker

    try:
        answer = future.result(timeout=2 * PATIENCE)
    except TimeoutError:
        raise ResumableError("The worker that held a result has gone, and no other took over. Start one.") from None
    except KilledWorker:
        raise ResumableError("Workers keep being killed, perhaps for lack of memory. Give them more.") from None
    if isinstance(answer, str):
        raise ResumableError(
            f"This is seqkit version {build()}, but a worker has {answer}. Install the same everywhere."
        )
    return pickle.loads(answer)
