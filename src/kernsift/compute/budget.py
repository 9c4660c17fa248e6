"""How much memory and how many processors this process may use, and the one way to refuse work that needs more.

A container or a Slurm job gets less than its machine has. On Linux the control groups say how much, and where Slurm
does not enforce its allocation, its environment variables do.
"""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import Formatter

from kernsift.compute.arrays import MEGABYTE

MEMORY_SHARE = 0.7  # of the memory limit, that a default budget may take; the rest is for Python and the user's data
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


class OverBudget(MemoryError):
    """Work was refused because it needs more memory than its budget.

    Parameters
    ----------
    work : str
        What needs the memory, as the subject of a sentence.
    needed_mb : float
        A budget that is enough.
    budget_mb : float
    remedies : sequence of str, default=()
        Other ways out. A setting is written in braces, as in "lower {max_objects}", so that each interface can spell
        it in its own way.

    Examples
    --------
    >>> error = OverBudget("a model of 5,000 objects", 900, 64, ["lower {max_objects}"])
    >>> print(error)
    a model of 5,000 objects needs 900 MB, and the budget is 64 MB: raise memory_mb to 900, or lower max_objects
    >>> error.worded(lambda name: "--" + name.replace("_", "-")).partition(": ")[2]
    'raise --memory-mb to 900, or lower --max-objects'
    """

    def __init__(self, work: str, needed_mb: float, budget_mb: float, remedies: Sequence[str] = ()) -> None:
        super().__init__(work, needed_mb, budget_mb, remedies)
        self.work = work
        self.needed_mb = math.ceil(needed_mb)
        self.budget_mb = budget_mb
        self.remedies = remedies

    def worded(self, spell: Callable[[str], str]) -> str:
        """Return the message, with each setting's name as `spell` gives it."""
        advice = ", or ".join([f"raise {{memory_mb}} to {self.needed_mb}", *self.remedies])
        names = {name: spell(name) for _, name, _, _ in Formatter().parse(advice) if name}
        return (
            f"{self.work} needs {self.needed_mb:,} MB, and the budget is {self.budget_mb:,.0f} MB: "
            f"{advice.format(**names)}"
        )

    def __str__(self) -> str:
        return self.worded(str)


def require_memory(work: str, needed_mb: float, budget_mb: float, *remedies: str) -> None:
    """Raise `OverBudget` if `needed_mb` is more than `budget_mb`."""
    if needed_mb > budget_mb:
        raise OverBudget(work, needed_mb, budget_mb, remedies)


def memory_budget(memory_mb: float | None, usual_mb: float = math.inf) -> float:
    """Return the user's budget in MB, or without one a learner's `usual_mb`, cut to what this process may use."""
    if memory_mb is not None:
        return memory_mb
    return min(usual_mb, MEMORY_SHARE * memory_limit_mb())


@cache
def memory_limit_mb() -> float:
    """Return the memory of the machine, the container or the Slurm job, whichever is least."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / MEGABYTE]
    for name in ("memory.max", "memory.limit_in_bytes"):  # of versions 2 and 1
        limits += [numbers[0] / MEGABYTE for numbers in _cgroup_settings("memory", name)]
    limits.append(_variable("SLURM_MEM_PER_NODE"))
    limits.append(_variable("SLURM_MEM_PER_CPU") * min(_variable("SLURM_CPUS_ON_NODE"), os.cpu_count() or 1))
    return min(limits)


@cache
def processor_limit() -> int:
    """Return the processors of the machine, the container or the Slurm job, whichever are fewest."""
    limits = [os.cpu_count() or 1, _variable("SLURM_CPUS_PER_TASK"), _variable("SLURM_CPUS_ON_NODE")]
    if hasattr(os, "sched_getaffinity"):  # macOS has none
        limits.append(len(os.sched_getaffinity(0)))
    quotas = [*_cgroup_settings("cpu", "cpu.max"), *_cgroup_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    limits += [math.ceil(quota / period) for quota, period in quotas]
    return int(min(limits))


def _variable(name: str) -> float:
    """A positive whole number from the environment. Anything else, such as Slurm's 0, sets no limit."""
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() and int(value) > 0 else math.inf


def _cgroup_settings(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group above this process that sets a limit in them."""
    for folder in _cgroup_folders(controller):
        with suppress(OSError):
            words = [word for name in names for word in (folder / name).read_text().split()]
            if words and all(word.isdecimal() for word in words):  # "max" and -1 set no limit
                yield [int(word) for word in words]


def _cgroup_folders(controller: str) -> Iterator[Path]:
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / each for each in (group, *group.parents))
