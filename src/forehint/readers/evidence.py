"""Scores columns for the roles of user, session and action, by their names and by what is in them.

A score is a sum of points, and 0 or less rules a column out. A usual name gives 4 to 8 points, a telling word in a
name 2 to 4.5, and content about as much again. `roles.py` gives each role to the column with the best score.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.values import IDLE_SECONDS
from forehint.readers.names import has_any, has_word, is_quantity, is_silent, normal, usual_rank, words
from forehint.readers.profiles import ENOUGH, MOSTLY, Profile, TableSample
from forehint.readers.time_evidence import NUMBERS, is_dated, is_day, restarts, runs_one_way
from forehint.readers.times import DAY, middle

if TYPE_CHECKING:
    from numpy.typing import NDArray

CERTAIN = 20.0
"""The score of a column that has the role's own name."""
WORDED = 4.5
"""The points for a word that names the role."""
OWNER = 2.5
"""The points that an id needs to be a user or a case, where its name says nothing."""
EARLY = 3
"""Exports mostly put a user or a case among so many first columns. In a short one, chance makes others look like it."""
MOST_CATEGORIES = 100
"""Ids with more values than this name things, and not kinds of thing."""
IDS = ("id", "integer")
LABELS = (*IDS, "words")
OUTLINE = re.compile(r"\d\d?(?:\.\d\d?)+")
"""A number that is a name, as in step 1.12."""
ACTION_SHAPES = {"page": 1.5, "words": 1.0, "id": -0.5, "integer": -1.0, "flag": -2.0}


def name_points(role: str, name: str) -> float:
    """Return the points for being a usual name of a role, or else for having a word that names it."""
    if normal(name) == role:
        return CERTAIN
    if (rank := usual_rank(role, name)) is not None:
        return 8 - rank * (1 if role == "action" else 0.5)
    return WORDED * (has_word(role, name) or (role == "session" and has_word("case", name)))


def _id_points(role: str, column: Profile) -> float:
    """Return the points of a column's name or, where that says nothing, of the word with which its ids start."""
    says_nothing = is_silent(column.name) and not has_any(column.name, "user", "staff", "session", "case")
    return name_points(role, column.name) or (says_nothing and min(name_points(role, column.prefix), WORDED - 1))


def _thing_points(name: str) -> float:
    """Return the points for naming what may be the action, or for a hint of it, as in `Tipo operazione`."""
    return 2.5 if has_any(name, "page", "thing") else has_word("kind", name, anywhere=True)


def _is_count(column: Profile) -> bool:
    """Return whether whole numbers are named as times or in the plural, as `clicks` is, and so are no codes."""
    is_plural = re.search(r"[^isu ]s( num(ber)?)?$", words(column.name))
    return column.shape == "integer" and bool(is_plural or has_word("time", column.name, anywhere=True))


def is_id(column: Profile) -> bool:
    """Return whether values are codes, or whole numbers that are long or named as ids."""
    if column.shape == "id":  # labels such as `Door_12` and `Light_3` start with many different words
        worded = [word[0] for value in column.values if (word := re.match(r"[A-Z][a-z]{3,}(?=[_ ])", value))]
        return len(set(worded)) < 3 or 2 * len(worded) < len(column.values)
    if column.shape != "integer":
        return False
    lengths = sorted(len(value.removesuffix(".0")) for value in column.values)
    is_long = lengths[0] >= 3 if not words(column.name) else lengths[len(lengths) // 10] >= 4
    return is_long or has_word("neutral", column.name) or words(column.name).endswith("id")


def _clustering(codes: NDArray[np.int32]) -> float:
    """Return 1 where equal values stand together, and about 0 where they are as far apart as by chance."""

    def spread(codes: NDArray[np.int32]) -> float:
        places = np.argsort(codes, kind="stable")
        return float(np.log(np.diff(places)[np.diff(codes[places]) == 0]).sum())

    codes = codes[codes >= 0]
    shuffled = codes[np.argsort(np.sin(np.arange(len(codes))) * 1e6 % 1)]  # numpy.random is slow to import
    return max(0.0, 1 - spread(codes) / max(spread(shuffled), 1))


class Timeline:
    """The sample in time order, in which one can see what follows what for each user or case."""

    def __init__(self, sample: TableSample, seconds: NDArray[np.float64] | None) -> None:
        self.sample, self.seconds = sample, seconds
        self.order = np.arange(len(sample)) if seconds is None else np.argsort(seconds, kind="stable")

    def steps(self, owner: Profile | None, *, in_file: bool = False) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each row that another of the same owner follows, and that other one."""
        rows = np.arange(len(self.sample)) if in_file else self.order
        if owner is None:
            return rows[:-1], rows[1:]
        rows = rows[np.argsort(owner.codes[rows], kind="stable")]
        same = (np.diff(owner.codes[rows]) == 0) & (owner.codes[rows[1:]] >= 0)
        return rows[:-1][same], rows[1:][same]

    def clustering(self, column: Profile) -> float:
        """Return how far a column's rows cluster, in time and in the file, from 0 to 1."""
        return 0.6 * _clustering(column.codes[self.order]) + 0.4 * _clustering(column.codes)

    def nests(self, inner: Profile, outer: Profile) -> bool:
        """Return whether the rows of each value of one column have a single value of another."""
        before, after = (outer.codes[rows] for rows in self.steps(inner))
        return len(before) >= ENOUGH and inner.distinct > outer.distinct and (before == after).mean() >= 0.98

    def user(self, column: Profile, kind: str = "user") -> float:
        """Score a column that is named like a person. `kind` may also be `staff` or `device`."""
        points = _id_points(kind, column)
        if usual_rank(kind, column.name) is None:
            if column.shape not in (IDS if kind == "device" else (*LABELS, "address")) or is_quantity(column.name):
                return 0
            if kind == "device" and not is_id(column) and column.distinct > 2 and not column.is_grouped:
                points *= 2 * column.counts.max() < column.counts.sum()  # or else it numbers kinds of device
            points *= column.filled > 0.05
        if column.shape == "flag" and points < 7.5:  # it says whether somebody took part, and not who
            return 0
        return points and points + column.filled + (column.shape in IDS) / 4

    def session(self, column: Profile) -> float:
        """Score a column that is named like a session or a case. Its ids must repeat."""
        points = _id_points("session", column)
        if usual_rank("session", column.name) is not None:
            is_own = len(self.sample) >= 2 * ENOUGH and not column.repeats and self.sample.coverage == 1
            return 0 if is_own and self.seconds is not None and points < CERTAIN else points
        if column.shape not in LABELS or column.filled < 0.5 or column.repeats < 0.2 * self.sample.coverage:
            return 0
        if is_quantity(column.name) or (column.shape not in IDS and column.distinct <= 5):
            return 0
        if points:
            return points + column.filled + column.entropy / 20
        is_group = has_any(column.name, "work", "play") or words(column.name) == "number"
        if not is_group or column.shape not in IDS or column.distinct < 2 or self.clustering(column) < 0.3:
            return 0
        return 2 + self.clustering(column)

    def owner(self, column: Profile, is_first: bool) -> float:
        """Score a column whose name says nothing: a user or case is an id whose rows cluster in time."""
        if len(self.sample) < ENOUGH or column.shape not in LABELS or not is_silent(column.name) or _is_count(column):
            return 0
        if column.repeats < (0.03 if is_first else 0.3) * self.sample.coverage or column.filled < 0.9:
            return 0
        is_early = column.name in self.sample.table.names[:EARLY] or words(column.name).endswith("id")
        if column.distinct < 3 - is_id(column) or not (is_early or len(self.sample) >= 20 * ENOUGH):
            return 0
        points = 1.5 if is_id(column) else 0.5 if column.shape == "integer" and column.distinct > 3 else -1
        points += 3 * self.clustering(column) + is_first * is_early + column.is_grouped
        points -= 2 * (not column.is_grouped and column.counts.max() > 0.6 * column.counts.sum())
        return points + np.log2(column.distinct) / 20 + column.repeats / 2 - 0.25

    def is_crowd(self, column: Profile) -> bool:
        """Return whether a column's values are in use at the same time, as those of one person seldom are."""
        if self.seconds is None or column.repeats < 0.3 * self.sample.coverage or column.filled < MOSTLY:
            return False
        before, after = self.steps(None)
        soon = self.seconds[after] - self.seconds[before] < IDLE_SECONDS
        return bool(soon.sum() >= ENOUGH and (column.codes[before] != column.codes[after])[soon].mean() > 0.2)

    def is_visit(self, column: Profile, user: Profile) -> bool:
        """Return whether an id nests inside the user, and changes where the user pauses."""
        if column.repeats < 0.3 or not self.nests(column, user):
            return False
        if self.seconds is None:
            return column.is_grouped
        before, after = self.steps(user)
        changes = column.codes[before] != column.codes[after]
        pauses = (self.seconds[after] - self.seconds[before])[changes]
        return 0 < changes.sum() <= 1.1 * column.distinct and bool(middle(pauses) >= IDLE_SECONDS)

    def is_brief(self, column: Profile) -> bool:
        """Return whether an id's rows seldom have a long pause between them, so that it is a visit and no user."""
        if (
            self.seconds is None
            or is_day(self.seconds)
            or not np.ptp(self.seconds[np.isfinite(self.seconds)]) > DAY / 8
        ):
            return False
        before, after = self.steps(column)
        pauses = (self.seconds[after] - self.seconds[before] >= IDLE_SECONDS).sum()
        return bool(column.distinct >= ENOUGH and pauses < 0.2 * (column.counts > 1).sum())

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

    def action(self, column: Profile, owner: Profile | None) -> float:
        """Score a column as the action: a label that repeats, changes within a case, and does not follow the clock."""
        points = name_points("action", column.name)
        if usual_rank("action", column.name) is None:
            is_outline = points and all(map(OUTLINE.fullmatch, column.values))
            if column.shape not in ACTION_SHAPES and not is_outline:
                return 0
            if column.shape in (*IDS, "flag") and is_quantity(column.name) and not has_word("neutral", column.name):
                return 0
            if _is_count(column):
                return 0
            if not points and has_any(column.name, "attribute", "user", "staff", "session", "order"):
                return 0
            points = points or _thing_points(column.name)
        if len(self.sample) < ENOUGH:
            return points and points + ACTION_SHAPES.get(column.shape, 0) / 10
        if len(self.sample) >= 10 * ENOUGH and self._counts_rows(column, owner):
            return points and 0.1
        changes = self.changes(column, owner)
        shape = "flag" if column.distinct == 2 and points < WORDED else column.shape
        content = (
            ACTION_SHAPES.get(shape, -1 if shape == "number" else -2)
            + 0.3 * min(column.entropy, 5)
            - 8 * (1 - column.filled)
        )
        content += 2 * min(column.repeats / 0.6, 1) if column.repeats > 0.02 else -3
        content += 1.5 * min(changes / 0.2, 1) if changes and not self._follows_clock(column) else -5
        is_code = column.shape == "id" or words(column.name).endswith("id")
        content -= 3 * (is_code and "event" in words(column.name) and column.repeats < MOSTLY)  # ids of single events
        content += bool(owner and self.is_case(owner, column))
        content -= 1.5 * has_word("attribute", column.name, anywhere=True)  # as in `Contexto del evento`
        return max(points + content, 0.1) if points else content - 1.5

    def changes(self, column: Profile, owner: Profile | None) -> float:
        """Return the share of an owner's steps at which a column changes."""
        before, after = self.steps(owner)
        before, after = (before, after) if len(before) >= ENOUGH else self.steps(None)
        return float((column.codes[before] != column.codes[after]).mean()) if len(before) else 0.0

    def _counts_rows(self, column: Profile, owner: Profile | None) -> bool:
        """Return whether a column numbers the rows, of the file or of each owner."""
        if column.shape != "integer" or not column.repeats or column.distinct < 2 * ENOUGH:
            is_code = column.shape in IDS or (column.shape == "page" and usual_rank("action", column.name) is None)
            return is_code and not column.repeats
        before, after = self.steps(owner, in_file=True)
        return len(before) >= ENOUGH and (column.numbers[after] - column.numbers[before] == 1).mean() >= MOSTLY

    def _follows_clock(self, column: Profile) -> bool:
        """Return whether all rows of an hour have one value, as they have one weekday."""
        if self.seconds is None:
            return False
        before, after = self.steps(None)
        together = self.seconds[before] // 3600 == self.seconds[after] // 3600
        return together.sum() >= ENOUGH and not (column.codes[before] != column.codes[after])[together].any()

    def is_fact(self, column: Profile, session: Profile | None) -> bool:
        """Return whether a column would make a detail: it varies, and is a quantity or a label that sessions share."""
        if column.distinct + (column.filled < 1) < 2 or column.shape in ("date", "clock", "address"):
            return False
        is_code = column.shape == "id" or words(column.name).endswith("id") or has_word("order", column.name)
        if column.shape in NUMBERS and not is_code:
            is_counter = column.repeats < 0.5 and runs_one_way(column.numbers)
            return not is_counter and not is_dated(self.sample, column, None)
        owners = np.arange(len(self.sample)) if session is None else session.codes
        pairs = np.sort((column.codes.astype(np.int64) << 32 | owners + 1)[column.codes >= 0])
        is_shared = np.count_nonzero(np.diff(pairs)) + 1 >= 2 * column.distinct
        return bool(is_shared) and not (is_code and column.distinct > MOST_CATEGORIES)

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
