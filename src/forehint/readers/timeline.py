"""A sample of a table in time order, in which one can see what follows what for each user or case."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from forehint.core.values import IDLE_SECONDS
from forehint.readers.names import has_word
from forehint.readers.profiles import ENOUGH, MOSTLY, Profile, TableSample
from forehint.readers.time_columns import NUMBERS, is_day, restarts
from forehint.readers.times import DAY, middle

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Steps = tuple[NDArray[np.int64], NDArray[np.int64]]


class Timeline:
    """A sample with the columns of its time, which may be none."""

    def __init__(self, sample: TableSample, time: tuple[str, ...], time_format: str | None) -> None:
        self.sample, self.seconds = sample, sample.seconds(time, time_format) if time else None
        self.order = np.arange(len(sample)) if self.seconds is None else np.argsort(self.seconds, kind="stable")
        names = sorted(dict.fromkeys([*sample.table.names, *sample.profiles]), key=time.__contains__)
        self.places = {name: place for place, name in enumerate(names)}
        """Where each column stands, with those of the time last."""
        known = np.zeros(0) if self.seconds is None else self.seconds[np.isfinite(self.seconds)]
        self.is_long = bool(len(known) and np.ptp(known) > DAY / 8 and not is_day(known))
        """Whether the times could show that a visit has ended."""
        self._steps: dict[tuple[Profile | None, bool], Steps] = {}

    def steps(self, owner: Profile | None, *, in_file: bool = False) -> Steps:
        """Return each row that another of the same owner follows, and that other one."""
        if (owner, in_file) not in self._steps:
            rows = np.arange(len(self.sample)) if in_file else self.order
            codes = np.zeros(len(rows), np.int32) if owner is None else owner.codes
            rows = rows[np.argsort(codes[rows], kind="stable")]
            same = (np.diff(codes[rows]) == 0) & (codes[rows[1:]] >= 0)
            self._steps[owner, in_file] = rows[:-1][same], rows[1:][same]
        return self._steps[owner, in_file]

    def gaps(self, owner: Profile | None) -> NDArray[np.float64]:
        """Return the seconds that each of an owner's `steps` takes; none if there is no time."""
        before, after = self.steps(owner)
        return np.zeros(0) if self.seconds is None else self.seconds[after] - self.seconds[before]

    def outlasting(self, column: Profile) -> float:
        """Return about what share of a column's values are in use both before and after a long pause."""
        pauses = int((self.gaps(column) >= IDLE_SECONDS).sum())
        return min(pauses / max(int((column.counts > 1).sum()), 3), 1)

    def is_case(self, column: Profile, action: Profile) -> bool:
        """Return whether ids are those of a process: cases are short, and start alike or end alike beyond chance."""
        if not column.distinct or middle(column.counts) > 25 or action.distinct <= 2:
            return False
        for rows in (self.order, self.order[::-1]):
            edges = action.codes[rows[np.unique(column.codes[rows], return_index=True)[1]]]
            usual = np.bincount(edges + 1).argmax() - 1
            chance = (action.codes == usual).mean()
            if (edges == usual).mean() - chance >= max(0.25, 3.5 * np.sqrt(chance * (1 - chance) / len(edges))):
                return True
        return False

    def changes(self, column: Profile, owner: Profile | None) -> float:
        """Return the share of an owner's steps at which a column changes."""
        before, after = self.steps(owner)
        before, after = (before, after) if len(before) >= ENOUGH else self.steps(None)
        return float((column.codes[before] != column.codes[after]).mean()) if len(before) else 0.0

    def counter(self, column: Profile, owner: Profile | None) -> float:
        """Score a column as the order of events whose times are equal: it tells them apart, and rises with time."""
        if column.shape not in NUMBERS:
            return 0
        if (self.seconds is None and not has_word("order", column.name)) or column.filled < MOSTLY:
            return 0
        is_named = has_word("order", column.name) or has_word("time", column.name, anywhere=True)
        before, after = self.steps(owner)
        rise = column.numbers[after] - column.numbers[before]
        tied = np.ones(len(rise), bool) if self.seconds is None else self.seconds[before] == self.seconds[after]
        if not (rise[tied] < 0).any() or (rise[tied] != 0).mean() < 0.9:  # it would change nothing, or has ties too
            return 0
        if (~tied).sum() < ENOUGH:
            return is_named and (rise[~tied] > 0).all() and (self.seconds is not None or len(rise) >= ENOUGH)
        return (1 + is_named) * ((rise[~tied] > 0).mean() >= (0.9 if is_named else 0.98))

    def periods(self, columns: list[Profile], session: Profile | None, user: Profile | None) -> dict[str, float]:
        """Score columns that change where the clock starts again and seldom elsewhere, as the half of a match does.

        Where it never starts again within a session, or within a user whose rows stand together, there are no scores.
        """
        before, after = self.steps(session, in_file=True)
        if user and user.is_grouped:
            is_own = user.codes[before] == user.codes[after]
            before, after = before[is_own], after[is_own]
        if self.seconds is None or not (falls := restarts(self.seconds[before], self.seconds[after])).any():
            return {}
        changes = {c.name: c.codes[before] != c.codes[after] for c in columns if c.filled == 1}
        return {name: falls.sum() / at.sum() - 0.3 if at[falls].mean() > MOSTLY else 0 for name, at in changes.items()}

    def runs_backwards(self, owner: Profile | None) -> bool:
        """Return whether the file has its newest rows first."""
        for before, after in (self.steps(owner, in_file=True), self.steps(None, in_file=True)):
            steps = np.zeros(0) if self.seconds is None else self.seconds[after] - self.seconds[before]
            back, forth = int((steps < 0).sum()), int((steps > 0).sum())
            if back + forth >= 2:
                return back > 9 * forth
        return False
