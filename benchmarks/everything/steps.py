"""A case is a function of an input and a meter. It runs in a process of its own, and times one or more steps."""

import json
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.everything.inputs import Input
from benchmarks.harness import MAXRSS_PER_MB


class Step(NamedTuple):
    """What a step cost."""

    name: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of its process so far."""
    against: str | None
    """A baseline, or another step of the case."""
    count: int
    """The events or calls that it covers. Ratios compare the time for each."""


def usage(who: int = resource.RUSAGE_SELF) -> tuple[float, float]:
    """Return the CPU seconds and peak megabytes so far."""
    used = resource.getrusage(who)
    return used.ru_utime + used.ru_stime, used.ru_maxrss / MAXRSS_PER_MB


class Meter:
    """Prints each step as it ends, so that a case that runs out of time keeps its earlier steps."""

    def __init__(self, events: int, *, silent: bool = False) -> None:
        self.events, self.silent = events, silent

    @contextmanager
    def step(
        self, name: str, against: str | None = None, count: int | None = None, usage: Callable = usage
    ) -> Iterator[None]:
        """Time a block. `usage` reports on the process that does the work."""
        cpu_before, began = usage()[0], time.perf_counter()
        yield
        seconds, (cpu, megabytes) = time.perf_counter() - began, usage()
        self.record(Step(name, seconds, cpu - cpu_before, megabytes, against, count or self.events))

    def record(self, step: Step) -> None:
        if not self.silent:
            print(json.dumps(step), flush=True)


Case = Callable[[Input, Meter], None]


def shapeless(case: Case) -> Case:
    """Mark a case that needs timing in one shape only, mostly as it makes its own input."""
    case.shapeless = True
    return case


def sizeless(case: Case) -> Case:
    """Mark a case that takes no input, and so is timed once."""
    case.sizeless = True
    return shapeless(case)
