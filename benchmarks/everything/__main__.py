"""Times every feature through Python, the command line and HTTP, on generated logs of several shapes and sizes.

Each size shows a step's time, the peak memory of its process so far, and its time divided by the baseline's for as
many events or calls: below 1, forehint is faster. Growth is the large time over the usual; linear is 10.
The exit status is 1 if a case crashed, ran out of time or grew too fast.
"""

import argparse
import os
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.everything import commands, library, routes
from benchmarks.everything.baselines import BASELINES
from benchmarks.everything.inputs import PLAIN, SHAPES, SIZES
from benchmarks.everything.runner import Outcome, Runner
from benchmarks.everything.steps import Case, Step

INTERFACES = {"python": library.CASES, "cli": commands.CASES, "http": routes.CASES}

TOO_FAST = 20
"""Growth past this is flagged. Sorting and cache misses take an honest tenfold job to about 15."""
NOISE = 0.5
"""Seconds below which growth is not judged."""
CELL = 29


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.everything", description=__doc__)
    features = list(dict.fromkeys(case.__name__ for cases in INTERFACES.values() for case in cases))
    for name, choices in {"features": features, "interfaces": INTERFACES, "shapes": SHAPES, "sizes": SIZES}.items():
        names = list(choices)
        parser.add_argument(f"--{name}", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--limit", type=float, default=150, metavar="SECONDS", help="the time limit of a case")
    parser.add_argument("--cpu", action="store_true", help="show CPU time, for a busy machine; a server's is to 10 ms")
    parser.add_argument("--jobs", type=int, metavar="N", help="cases run at once: 1, or with --cpu one for each core")
    return parser.parse_args()


def _times(seconds: float, others: float) -> str:
    """Return the ratio of two times, unless one is too short for its clock."""
    if not (seconds and others):
        return ""
    ratio = seconds / others
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×" if ratio >= 0.001 else "<0.001×"


class Table:
    """Makes a row for each step of a case in one shape, and keeps what went wrong."""

    def __init__(self, runner: Runner, sizes: list[str], cpu: bool) -> None:
        self.runner, self.sizes, self.cpu = runner, sizes, cpu
        self.faults: list[str] = []
        self.header = self._row("", "", [f"{size}: {SIZES[size]:,} events" for size in sizes], "growth", "ratio to")

    def _row(self, name: str, shape: str, cells: list[str], growth: str, against: str) -> str:
        figures = "".join(cell.rjust(CELL) for cell in cells).ljust(CELL * len(self.sizes))
        return f"{name:<37}{shape:<13}{figures}{growth:>8}  {against}"

    def _seconds(self, step: Step) -> float:
        return step.cpu_seconds if self.cpu else step.seconds

    def _cell(self, outcome: Outcome, name: str, shape: str, size: str) -> str:
        if (step := outcome.steps.get(name)) is None:
            return "-"
        other = outcome.steps.get(step.against)
        if other is None and step.against in BASELINES:
            other = next(iter(self.runner.run(BASELINES[step.against], shape, size).steps.values()), None)
        seconds, ratio = self._seconds(step), "no peer"
        if other is not None:
            ratio = _times(seconds / step.count, self._seconds(other) / other.count)
        return f"{seconds * 1e3:,.1f} ms {step.megabytes:4.0f} MB {ratio:>7}"

    def rows(self, interface: str, case: Case, shape: str) -> list[str]:
        sizes = self.sizes[:1] if hasattr(case, "sizeless") else self.sizes
        outcomes, rows = {size: self.runner.run(case, shape, size) for size in sizes}, []
        steps = {name: step for outcome in outcomes.values() for name, step in outcome.steps.items()}
        for name, step in steps.items():
            seconds = {size: self._seconds(o.steps[name]) for size, o in outcomes.items() if name in o.steps}
            usual, large = seconds.get("usual", 0), seconds.get("large", 0)
            if usual and large > max(TOO_FAST * usual, NOISE):
                self.faults.append(f"{interface} {name}, {shape}: grew {_times(large, usual)}")
            cells = [self._cell(outcome, name, shape, size) for size, outcome in outcomes.items()]
            rows.append(self._row(f"{interface:<7}{name}", shape, cells, _times(large, usual), step.against or ""))
        for size, outcome in outcomes.items():
            if outcome.problem:
                line = f"{interface} {case.__name__}, {shape}, {size}: {outcome.problem}"
                rows.append(f"  {'refused' if outcome.refused else 'FAILED'}: {line}")
                self.faults += [] if outcome.refused else [line]
        return rows


def main() -> None:
    chosen = parse()
    cases = [
        (interface, case, shape)
        for interface in chosen.interfaces
        for case in INTERFACES[interface]
        for shape in chosen.shapes
        if case.__name__ in chosen.features and (shape == PLAIN or not hasattr(case, "shapeless"))
    ]
    jobs = chosen.jobs or (os.cpu_count() if chosen.cpu else 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running cases end too
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        table = Table(Runner(Path(scratch), chosen.limit), chosen.sizes, chosen.cpu)
        print(table.header, flush=True)
        try:
            for rows in pool.map(lambda case: table.rows(*case), cases):
                print(*rows, sep="\n", flush=True)
        finally:
            table.runner.stop()
    print("", *sorted(table.faults) or ["Nothing crashed, ran out of time or grew too fast."], sep="\n")
    sys.exit(bool(table.faults))


if __name__ == "__main__":
    main()
