"""Runs each case in a new process, with a time limit. That process starts here too."""

import json
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import psutil

from benchmarks.everything import baselines, library
from benchmarks.everything.inputs import Input
from benchmarks.everything.steps import Case, Meter, Step
from forehint.core.errors import ForehintError

REFUSED = 2
"""The exit status of a case whose input the product turned down with a message."""
WARMED_UP = {*library.CASES, *baselines.IN_PYTHON.values()}


class Outcome(NamedTuple):
    """The steps that a case finished, and why it did not finish the rest."""

    steps: dict[str, Step]
    problem: str = ""
    refused: bool = False


def write(given: Input, meter: Meter) -> None:
    given.write()


def _kill_families(*processes: psutil.Process) -> None:
    """End cases with the commands, servers and workers that they started."""
    for each in [member for process in processes for member in (process, *process.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            each.kill()


class Runner:
    """Makes inputs as they are needed, and runs no case twice. Threads may share it."""

    def __init__(self, scratch: Path, limit: float) -> None:
        self.scratch, self.limit = scratch, limit
        self._done: dict[tuple[Case, str, str], Outcome] = {}
        self._locks: dict[tuple[Case, str, str], Lock] = {}
        self._stopped = False

    def stop(self) -> None:
        """End the running cases, and start no more."""
        self._stopped = True
        _kill_families(*psutil.Process().children())

    def run(self, case: Case, shape: str, size: str) -> Outcome:
        for needed in ("tiny", size):
            self._once(write, shape, needed)  # in a process too, as a child's peak memory starts from its parent's
        return self._once(case, shape, size)

    def _once(self, *key) -> Outcome:
        with self._locks.setdefault(key, Lock()):
            if key not in self._done:
                self._done[key] = self._spawn(*key)
        return self._done[key]

    def _spawn(self, case: Case, shape: str, size: str) -> Outcome:
        if self._stopped:
            return Outcome({}, "stopped")
        command = [sys.executable, "-m", __name__, case.__module__, case.__name__, self.scratch, shape, size]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                process.communicate(timeout=self.limit)
                problem = ""
            except subprocess.TimeoutExpired:
                problem = f"not done in {self.limit:g} s"
                _kill_families(psutil.Process(process.pid))
            output, errors = process.communicate()
        if process.returncode and not problem:
            problem = errors.strip().rpartition("\n")[2] or f"exit status {process.returncode}"
        steps = [Step(*json.loads(line)) for line in output.splitlines()]
        return Outcome({step.name: step for step in steps}, problem, process.returncode == REFUSED)


def main(module: str, name: str, scratch: str, shape: str, size: str) -> None:
    case, given = getattr(import_module(module), name), Input(Path(scratch), shape, size)
    if case in WARMED_UP:
        with suppress(ForehintError):
            tiny = Input(given.scratch, shape, "tiny")
            case(tiny, Meter(tiny.events, silent=True))
    try:
        case(given, Meter(given.events))
    except ForehintError as error:
        print(error, file=sys.stderr)
        sys.exit(REFUSED)


if __name__ == "__main__":
    main(*sys.argv[1:])
