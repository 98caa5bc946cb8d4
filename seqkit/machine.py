"""The cores and memory that this process may really use, which in a container is less than the machine has."""

import os
import sys
from functools import cache
from pathlib import Path

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_inherited_tensorflow = False


@cache
def cores() -> int:
    import joblib

    return joblib.cpu_count()  # which heeds CPU quotas and affinity


def threads() -> int:
    """The threads to compute with. In a worker process of a comparison, the variable holds that worker's share."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores())


def memory() -> int:
    """Bytes: the machine's, or the lowest limit of this process's control group and those above it."""
    import psutil

    groups = [Path()]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers in ("", "memory"):
            group = Path(name.lstrip("/"))
            groups += [group, *group.parents]
    version_2 = [CGROUPS / group / "memory.max" for group in groups]
    version_1 = [CGROUPS / "memory" / group / "memory.limit_in_bytes" for group in groups]
    limits = [path.read_text().strip() for path in version_2 + version_1 if os.access(path, os.R_OK)]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])


def has_inherited_tensorflow() -> bool:
    """Return whether this process was forked after TensorFlow started its threads, which do not survive a fork."""
    return _inherited_tensorflow


def _record_fork() -> None:
    """TensorFlow refuses to change its thread count once its threads have started, which is the test here."""
    global _inherited_tensorflow
    if config := getattr(sys.modules.get("tensorflow"), "config", None):
        thread_count = config.threading.get_inter_op_parallelism_threads()
        try:
            config.threading.set_inter_op_parallelism_threads(thread_count + 1)
        except RuntimeError:
            _inherited_tensorflow = True
        else:
            config.threading.set_inter_op_parallelism_threads(thread_count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_record_fork)
