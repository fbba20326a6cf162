"""Scores columns for the role of time, as `evidence.py` does for the other roles."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.values import IDLE_SECONDS
from forehint.readers.names import has_any, has_word, is_quantity, is_silent, normal, usual_rank, words
from forehint.readers.profiles import ENOUGH, MOSTLY, Profile, TableSample
from forehint.readers.times import DAY, YEAR_1995, YEAR_2040, is_plain, middle

if TYPE_CHECKING:
    from numpy.typing import NDArray

LEAST_DATE = 1e8
"""Fewer seconds than this are a duration, or count from some start."""
NUMBERS = ("integer", "number")
CALENDAR = {
    "year": (1900, 2100),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
}
"""The columns into which a time may be split, with the range of each."""


def _rises(values: NDArray[np.float64]) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) >= ENOUGH and (steps >= 0).mean() >= MOSTLY


def runs_one_way(values: NDArray[np.float64]) -> bool:
    """Return whether values mostly rise, or mostly fall, down the file."""
    return _rises(values) or _rises(-values)


def is_day(seconds: NDArray[np.float64]) -> bool:
    """Return whether times are all dates without a time of day."""
    return bool((seconds[~np.isnan(seconds)] % DAY == 0).all())


def is_dated(sample: TableSample, column: Profile, time_format: str | None) -> bool:
    """Return whether a column holds dates or moments. Numbers must be too large for a duration, and be no ids."""
    is_named = usual_rank("time", column.name) is not None or has_word("time", column.name, anywhere=True)
    if column.shape not in ("date", *NUMBERS) and not (is_named and time_format):
        return False
    seconds = sample.seconds((column.name,), time_format)
    seconds = seconds[~np.isnan(seconds)]
    if column.shape == "date" or not len(seconds):
        return column.shape == "date" and (is_named or len(seconds) >= MOSTLY * column.counts.sum())
    if is_named:
        return bool(middle(seconds) > LEAST_DATE) and not has_any(column.name, "neutral", "staff")
    is_id = has_any(column.name, "neutral", "user", "session", "case", "work", "device")
    in_range = YEAR_1995 <= seconds.min() <= seconds.max() < YEAR_2040 and is_plain(column.column)
    return bool(in_range and not is_id and is_silent(column.name) and column.distinct >= ENOUGH)


def _is_running_clock(sample: TableSample, column: Profile, time_format: str | None) -> bool:
    """Return whether a column holds a time of day, or seconds from some start, that runs forward down the file."""
    name = column.name
    if column.shape not in ("clock", *NUMBERS) or has_word("unrelated", name, anywhere=True):
        return False
    is_named = has_word("time", name) or (has_word("time", name, anywhere=True) and not is_quantity(name))
    has_seconds = has_word("second", name, anywhere=True) and column.repeats < 0.9
    if not (is_named or has_seconds or (column.shape == "clock" and not is_quantity(name))):
        return False
    seconds = sample.seconds((name,), time_format)
    return _rises(seconds) and np.isfinite(seconds).mean() >= MOSTLY * column.filled


def _calendar(free: list[Profile]) -> tuple[str, ...]:
    """Return the columns of a year, a month and a day, if all three are there, and those of a time of day.

    Their names differ only in the unit. With more than that in them, they may date a thing, and so must run one way.
    """
    parts: list[Profile] = []
    for unit, (least, most) in CALENDAR.items():
        named = (c for c in free if has_word(unit, c.name) and (not parts or _stem(c) == _stem(parts[0])))
        fitting = (c for c in named if np.isin(c.numbers, np.arange(least, most + 1)).mean() >= 0.99 * c.filled > 0.5)
        if not (column := next(fitting, None)):
            break
        parts.append(column)
    if len(parts) < 3 or has_word("unrelated", parts[0].name, anywhere=True):
        return ()
    days = (parts[0].numbers * 12 + parts[1].numbers) * 31 + parts[2].numbers
    return tuple(part.name for part in parts) if not _stem(parts[0]) or runs_one_way(days) else ()


def _stem(column: Profile) -> list[str]:
    return words(column.name).removesuffix(" of month").split()[:-1]


def date_for(sample: TableSample, clock: str, free: list[Profile], time_format: str | None) -> tuple[str, ...]:
    """Return the column of dates, if any, that goes with one of times of day: the one that is named most like it."""
    days = [
        column.name
        for column in free
        if is_dated(sample, column, time_format) and is_day(sample.seconds((column.name,), time_format))
        if not has_word("unrelated", column.name, anywhere=True)
    ]
    days.sort(key=lambda day: -SequenceMatcher(None, words(day), words(clock).replace("time", "date")).ratio())
    return tuple(days[:1]) or _calendar(free)[:3]


def time_scores(sample: TableSample, free: list[Profile], time_format: str | None) -> dict[tuple[str, ...], float]:
    """Score each column, or date with a time of day. The event's own time is the one that changes most often."""
    scores, distinct = {}, {}
    for column in free:
        name, rank = column.name, usual_rank("time", column.name)
        points = 3.2 - 0.2 * rank if rank is not None else 1.5 * has_word("time", name, anywhere=True)
        points -= 0.7 * has_word("later", name, anywhere=True) + 6 * has_word("unrelated", name, anywhere=True)
        is_duration = rank is None and is_quantity(name) and not has_word("time", name)
        names: tuple[str, ...] = (name,)
        if column.shape == "clock" and not is_duration:
            names = (*date_for(sample, name, free, time_format), name)
        if names[1:] or is_dated(sample, column, time_format):
            seconds = sample.seconds(names, time_format)
            distinct[names] = int((np.diff(np.sort(seconds)) > 0).sum()) + 1
            points += 3 if not is_day(seconds) else 1.5 if distinct[names] > 1 else 0.5
        elif normal(name) == "day" or (rank is None and not _is_running_clock(sample, column, time_format)):
            continue
        elif rank is None:
            points = 1.0
        scores[names] = points * max(column.filled, 0.1)
    if (parts := _calendar(free)) and all(scores[names] < 2 for names in distinct):
        scores[parts] = 2.0
    for place, (names, count) in enumerate(distinct.items()):
        if usual_rank("time", names[-1]) in (0, 1):
            continue
        scores[names] *= 0.97**place  # a start mostly stands before its end
        scores[names] *= max(count / max(distinct.values()), 1e-3) ** (0.25 if len(sample) >= ENOUGH else 0)
    best = max(distinct, key=scores.__getitem__, default=())
    for names in distinct.keys() - {best} if len(sample) >= ENOUGH else ():  # nearly the same times are no rival
        if middle(abs(sample.seconds(names, time_format) - sample.seconds(best, time_format))) < IDLE_SECONDS:
            del scores[names]
    return scores


def may_be_time(column: Profile) -> bool:
    """Return whether a column's values look like moments, whether or not they can be read."""
    if column.shape in NUMBERS:  # their unit is unknown, so they are only pointed out
        is_uneven = column.shape == "number" and column.repeats < 0.5 and is_silent(column.name)
        return (is_uneven or has_word("ticks", column.name)) and column.repeats < 0.9 and runs_one_way(column.numbers)
    moments = sum(bool(re.search(r"\w\W+\w*\d\d?:\d\d", value[:60])) and len(value) < 60 for value in column.values)
    is_clock = column.shape == "clock" and not is_quantity(column.name)
    return column.shape == "date" or is_clock or (column.shape in ("id", "words") and 2 * moments > len(column.values))


def restarts(before: NDArray[np.float64], after: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the steps at which a running clock starts again, as a game's does at half time. Midnight is none."""
    is_running = len(before) >= ENOUGH and not (before > LEAST_DATE).any() and (after >= before).mean() >= MOSTLY
    return is_running & (after < before - abs(before) / 2) & (before - after < DAY / 2)
