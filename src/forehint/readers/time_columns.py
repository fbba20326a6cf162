"""Finds the columns that could hold the time, alone or joined: dates, times of day, numbers, and parts of a date."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np

from forehint.readers.names import has_any, has_word, is_quantity, is_silent, is_usual, normal, words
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
    is_named = is_usual(column.name, "time") or has_word("time", column.name, anywhere=True)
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


def _may_count_time(column: Profile) -> bool:
    is_named = any(has_word(kind, column.name, anywhere=True) for kind in ("time", "second"))
    return column.shape == "clock" or is_named or (column.shape == "number" and column.repeats < 0.5)


def _is_time_of_day(column: Profile) -> bool:
    """Return whether a column holds clocks that are no durations, or is named as a time and holds the likes of 2105."""
    is_named = has_any(column.name, "time", "hour")
    if column.shape != "integer":
        return column.shape == "clock" and (is_named or not is_quantity(column.name))
    numbers = column.numbers[~np.isnan(column.numbers)]
    parts = np.array([numbers % 100, numbers // 100 % 100])
    fits = column.distinct >= ENOUGH and numbers.min() >= 0 and parts.max() < 60
    return is_named and fits and (600 <= numbers.max() < 2400 or 60_000 <= numbers.max() < 240_000)


def _calendar(free: list[Profile]) -> tuple[str, ...]:
    """Return the columns of a year, a month and a day, if all three are there, and those of a time of day.

    Their names differ only in the unit. With a word such as `pub` in them, they may date a thing, so must run one way.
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
    is_own = all(has_word("time", word) for word in _stem(parts[0]))
    return tuple(part.name for part in parts) if is_own or runs_one_way(days) else ()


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


def time_candidates(sample: TableSample, free: list[Profile], time_format: str | None) -> list[tuple[str, ...]]:
    """Return each column, or date with a time of day, that can be read as times or has a usual name for them."""
    found = [calendar] if (calendar := _calendar(free)) else []
    for column in (column for column in free if not has_word("unrelated", column.name, anywhere=True)):
        name, is_named = column.name, is_usual(column.name, "time") and normal(column.name) != "day"
        if _is_time_of_day(column) and (day := date_for(sample, name, free, time_format)):
            found.append((*day, name))
        elif is_named or is_dated(sample, column, time_format):
            found.append((name,))
        elif column.shape in ("clock", *NUMBERS) and column.distinct > 2 and _may_count_time(column):
            seconds = sample.seconds((name,), time_format)  # counted from some start, so they must run forward
            found += [(name,)] * bool(_rises(seconds) and np.isfinite(seconds).mean() >= MOSTLY * column.filled)
    return [names for names in found if not any(names == other[: len(names)] != other for other in found)]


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
