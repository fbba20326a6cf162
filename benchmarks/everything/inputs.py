"""Generated logs. No default of the product was chosen with these in view."""

import pickle
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

import forehint as fh
from forehint.core.log import Column

SIZES = {"tiny": 100, "usual": 100_000, "large": 1_000_000}
"""Events in a log."""

SESSION = 10
"""The mean length of a session."""
HABIT = 0.7
"""The chance that an action is the one that usually follows the last."""
PERIOD = (0, 1, 2, 1, 0, 1, 2, 3, 4, 3, 2, 1)


class Shape(NamedTuple):
    """How a log is made. Users and sessions are given as their mean number of events."""

    per_user: float = 10 * SESSION
    per_session: float = SESSION
    actions: int = 10
    cycle: tuple[int, ...] = ()
    """Actions to repeat for ever, in place of random ones."""


SHAPES = {
    "ten-actions": Shape(),
    "many-actions": Shape(actions=100_000),
    "one-user": Shape(per_user=np.inf, actions=300),
    "many-users": Shape(per_user=1, per_session=1, actions=300),
    "endless": Shape(per_user=np.inf, per_session=np.inf, actions=300),
    "constant": Shape(per_user=np.inf, per_session=np.inf, cycle=(0,)),
    "periodic": Shape(per_user=np.inf, per_session=np.inf, cycle=PERIOD),
}
"""At the large size, `many-users` has a million users."""
PLAIN = "ten-actions"
"""The one shape in which a feature that reads no log is timed."""


def _actions(shape: Shape, events: int, random: np.random.Generator) -> np.ndarray:
    """Return runs of habit, which each start at random. Low numbers start more of them."""
    if shape.cycle:
        return np.resize(shape.cycle, events)
    place = np.arange(events)
    start = np.maximum.accumulate(np.where(random.random(events) < HABIT, 0, place))
    first = (shape.actions * random.random(events) ** 3).astype(np.int64)
    return (first[start] + place - start) % shape.actions


def _column(prefix: str, numbers: np.ndarray) -> Column:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Column(codes.astype(np.int32), [f"{prefix}{number}" for number in distinct.tolist()])


def generate(shape: Shape, events: int) -> fh.Log:
    """Return a log with users, sessions, times and actions. Each session belongs to a random user."""
    random = np.random.default_rng(0)
    session = np.cumsum(random.random(events) < 1 / shape.per_session)
    users = max(int(events / shape.per_user), 1)
    return fh.Log(
        user=_column("user-", (random.permutation(session[-1] + 1) % users)[session]),
        session=_column("session-", session),
        action=_column("action-", _actions(shape, events, random)),
        time=1.7e9 + np.cumsum(random.integers(1, 20, events)),
    )


class Input:
    """The files of one shape and size, in a folder that cases may also write to."""

    def __init__(self, scratch: Path, shape: str, size: str) -> None:
        self.scratch, self.shape, self.events = scratch, shape, SIZES[size]
        self.folder = scratch / f"{shape}-{size}"
        self.csv = self.folder / "events.csv"

    def write(self) -> None:
        """Save the log as CSV, and pickled, which loads with little memory and without the readers."""
        import pyarrow as pa

        from benchmarks.reading import write_csv

        log = generate(SHAPES[self.shape], self.events)
        self.folder.mkdir()
        self.csv.with_suffix(".pickle").write_bytes(pickle.dumps(log))
        table = log.to_arrow().drop_columns("time")
        write_csv(table.append_column("time", pa.array(log.time.astype(np.int64), pa.timestamp("s"))), self.csv)

    @cached_property
    def log(self) -> fh.Log:
        with self.csv.with_suffix(".pickle").open("rb") as file:
            return pickle.load(file)

    def latest(self, count: int) -> list[tuple[str, str, str]]:
        """Return the user, session and action of the last events, repeated if there are fewer than `count`."""
        log = self.log.take(np.resize(np.arange(self.events)[-count:], count))
        return list(zip(log.user.to_list(), log.session.to_list(), log.actions.to_list(), strict=True))
