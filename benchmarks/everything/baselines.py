"""What a step is compared with: a peer where there is one, or else the time to read the log. Each is a case."""

import sys
from unittest.mock import patch

import numpy as np

from benchmarks.everything import commands, library, routes
from benchmarks.everything.inputs import Input
from benchmarks.everything.steps import Meter, Step
from forehint.core.log import Column

SAMPLE = 2_000
"""Events given to a peer that takes them one by one."""


def _pandas_script() -> str:
    from benchmarks.reading import PANDAS

    return PANDAS.replace('"state", ', "")


def pandas(given: Input, meter: Meter) -> None:
    script = _pandas_script()
    with patch.object(sys, "argv", ["", given.csv]), meter.step("pandas"):
        exec(script, {})


def pandas_process(given: Input, meter: Meter) -> None:
    commands.run_process(meter, "pandas", None, "-c", _pandas_script(), given.csv)


def numpy_process(given: Input, meter: Meter) -> None:
    commands.run_process(meter, "numpy", None, "-c", "import numpy")


def vowpal_wabbit(given: Input, meter: Meter) -> None:
    """One model, told only of the actions in the sample. Both favour the peer."""
    from benchmarks.next_action_peers import vowpal_wabbit

    log = given.log.take(slice(SAMPLE))
    _, seconds = vowpal_wabbit(log.replace(user=Column(np.zeros(len(log), np.int32), ["everybody"])))
    meter.record(Step("Vowpal Wabbit", seconds, seconds, 0, None, len(log)))


def value_iteration(given: Input, meter: Meter) -> None:
    from benchmarks.worlds import scipy_iteration

    arrays = library.grid(given)
    with meter.step("SciPy"):
        scipy_iteration(arrays, [0], library.DISCOUNT, 1 / (1 - library.DISCOUNT))


def q_learning(given: Input, meter: Meter) -> None:
    from forehint.reinforce import QLearner

    library.guess_parity(QLearner(actions=2), given, meter)


def sqlite(given: Input, meter: Meter) -> None:
    from benchmarks.service import bare_seconds

    events = routes.events_of(given.log.take(slice(SAMPLE)))
    seconds = bare_seconds(given.folder / "bare.sqlite", events, routes.BATCH)
    meter.record(Step("SQLite", seconds, seconds, 0, None, len(events)))


def frames(given: Input, meter: Meter) -> None:
    meter.record(Step("a second", 1, 1, 0, None, 60))


IN_PYTHON = {
    "reading": library.read,
    "pandas": pandas,
    "Vowpal Wabbit": vowpal_wabbit,
    "SciPy value iteration": value_iteration,
    "Q-learning": q_learning,
    library.FRAME: frames,
}
BASELINES = IN_PYTHON | {
    "inspect": commands.read,
    "a pandas script": pandas_process,
    "import numpy": numpy_process,
    "bare SQLite": sqlite,
}
