"""What can be seen of a column, or of two, that bears on their roles. `scoring.py` gives each fact its points.

A fact is a name with a strength from 0 to 1. Those about how values behave are weak in a short table.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from forehint.core.labels import distinct
from forehint.core.values import IDLE_SECONDS
from forehint.readers.names import has_word, is_silent, usual_rank, words
from forehint.readers.profiles import ENOUGH, MOSTLY, Profile, TableSample
from forehint.readers.time_columns import LEAST_DATE, NUMBERS, is_day
from forehint.readers.timeline import Timeline
from forehint.readers.times import middle

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from numpy.typing import NDArray

Facts = dict[str, float]

OWNERS = ("user", "device", "staff", "address", "session", "case", "work", "play")
LAST_WORDS = (*OWNERS, "action", "page", "thing", "neutral", "describing", "order", "time", "quantity", "attribute")
ANY_WORDS = ("action", "page", "user", "session", "other", "time", "quantity", "attribute")
"""Kinds of word in `conventions.toml`: those that count at the end of a name, and those that count anywhere in it."""
WITH_CLUSTERING = ("name says nothing", "entropy", "place 1", "rows are grouped", "values outlast pauses")
"""Facts that change what it means that a column's rows cluster in time."""
SPELLINGS = {
    "emails": re.compile(r"\S+@\S+"),
    "hashes": re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[\w=+/{}-]{16,}"),
    "four digits or more": re.compile(r"\d{4,}(?:\.0)?"),
    "twelve digits or more": re.compile(r"-?\d{12,}"),
}
VALUES_READ = 25


def _share(marks: NDArray[np.bool_]) -> float:
    """Return the share of marks that are set, shrunk toward 0 where they are few."""
    return np.count_nonzero(marks) / (len(marks) + 2)


def _band(name: str, value: float, *limits: float) -> str:
    """Return a fact such as `distinct up to 20`, for the first limit that a value does not pass."""
    return next((f"{name} up to {limit:g}" for limit in limits if value <= limit), f"{name} over {limits[-1]:g}")


def _weakened(facts: Iterable[tuple[str, float]], rows: int) -> Facts:
    """Return facts about how values behave, at the strength that so many rows allow."""
    return {name: strength * rows / (rows + ENOUGH) for name, strength in facts} if rows >= ENOUGH else {}


def _usual(role: str, name: str) -> float:
    rank = usual_rank(role, name)
    return 0 if rank is None else 0.8**rank


@lru_cache(maxsize=4096)
def name_facts(name: str) -> Facts:
    """Return what a column's name says.

    >>> [fact for fact, strength in name_facts("StudentNo").items() if strength]
    ['ends in user', 'ends in neutral']
    """
    text, ends = words(name), [kind for kind in LAST_WORDS if has_word(kind, name)]
    return {
        **{f"ends in {kind}": 1 for kind in ends},
        **{f"mentions {kind}": kind not in ends and has_word(kind, name, anywhere=True) for kind in ANY_WORDS},
        **{f"usual {role}": _usual(role, name) for role in ("action", "user", "session", "page")},
        "ends in id": text.endswith("id"),
        "name says nothing": not set(ends) - {"neutral", "describing"},
        "name is only of a thing": not is_silent(name) and set(ends).isdisjoint(OWNERS),
        "name is plural": bool(re.search(r"[^isu ]s( num(ber)?)?$", text)),
        "name is a question": text.startswith(("is ", "has ", "was ", "n ", "num ", "nb ", "number of ", "no of ")),
        "name is long": min(max(text.count(" ") - 1, 0) / 3, 1),
        "name is one word": " " not in text and len(text) > 1,
    }


def _value_facts(column: Profile) -> Iterator[tuple[str, float]]:
    values = column.values[:: len(column.values) // VALUES_READ + 1]
    kinds = set(values)
    yield f"shape {'address' if column.has_addresses else column.shape}", 1
    yield "empty cells", 1 - column.filled
    yield "mostly empty", column.filled < 0.5
    for name, pattern in SPELLINGS.items() if values else ():
        yield f"values are {name}", sum(bool(pattern.fullmatch(value[:100])) for value in values) / len(values)
    for kind in ("deeds", "traits") if column.shape in ("words", "id") else ():
        yield f"values are {kind}", sum(has_word(kind, value, anywhere=True) for value in kinds) / len(kinds)
    for kind in ("user", "session", "case") if column.prefix else ():
        yield f"ids start with {kind}", has_word(kind, column.prefix) or column.prefix.lower() == kind[0]
    yield "values have one length", column.shape != "flag" and len(kinds) > 2 and len(set(map(len, kinds))) == 1


def _clustering(codes: NDArray[np.int32]) -> float:
    """Return 1 where equal values stand together, and about 0 where they are as far apart as by chance."""

    def distances(codes: NDArray[np.int32]) -> NDArray[np.float64]:
        places = np.argsort(codes, kind="stable")
        return np.log(np.diff(places)[np.diff(codes[places]) == 0])

    codes = codes[codes >= 0]
    shuffled = codes[np.argsort(np.sin(np.arange(len(codes))) * 1e6 % 1)]  # numpy.random is slow to import
    near, far = distances(codes), distances(shuffled)
    return max(0.0, 1 - float(near.sum() / max(far.sum(), 1))) * min(len(near) / 5, 1)


def _behaviour(column: Profile, timeline: Timeline) -> Iterator[tuple[str, float]]:
    yield _band("distinct", column.distinct, 1, 2, 5, 20, 100), 1
    yield _band("repeats", column.repeats, 0, 0.1, 0.5, 0.9), 1
    yield "entropy", min(column.entropy / 8, 1)
    if column.distinct < 2:
        return
    yield "one value dominates", max(2 * column.counts.max() / column.counts.sum() - 1, 0)
    yield "values are equally common", column.repeats > 0.5 and column.entropy > 0.97 * np.log2(column.distinct)
    yield "clusters in the file", (in_file := _clustering(column.codes))
    yield "clusters in time", in_file if timeline.seconds is None else _clustering(column.codes[timeline.order])
    yield "rows are grouped", column.is_grouped
    if timeline.seconds is None:
        return
    before, after = timeline.steps(None)
    changes = column.codes[before] != column.codes[after]
    in_hour = timeline.seconds[before] // 3600 == timeline.seconds[after] // 3600
    yield "follows the clock", in_hour.sum() >= ENOUGH and not changes[in_hour].any()
    if column.has_addresses:  # those of one person follow each other
        is_crowd = _share(changes[timeline.gaps(None) < IDLE_SECONDS]) > 0.15
        yield "addresses are in use at once" if is_crowd else "addresses are used in turn", 1
    gaps, outlasting = timeline.gaps(column), timeline.outlasting(column)
    yield "rows share a time", _share(gaps == 0)
    yield "rows are minutes apart", _share((gaps > 0) & (gaps < IDLE_SECONDS))
    yield "values are short-lived", outlasting < 0.2 and column.repeats > 0 and column.distinct > 2 and timeline.is_long
    yield "values outlast pauses", outlasting


def column_facts(column: Profile, timeline: Timeline) -> Facts:
    """Return what a column's name, place and values say."""
    facts = name_facts(column.name) | dict(_value_facts(column))
    facts |= _weakened(_behaviour(column, timeline), len(timeline.sample))
    place, clustering = timeline.places[column.name], facts.get("clusters in time", 0)
    facts |= {f"place {place + 1}": 1} if place < 3 else {"place is late": min(place / 20, 1)}
    return facts | {f"clusters in time, and {fact}": clustering * facts.get(fact, 0) for fact in WITH_CLUSTERING}


def table_facts(timeline: Timeline) -> Facts:
    """Return what speaks for a role's having no column."""
    names = timeline.sample.table.names
    known = [not name_facts(name)["name says nothing"] for name in names[:50]]
    return {
        "no column": 1,
        "no column, among known names": sum(known) / max(len(known), 1),
        "no column, in a narrow table": len(names) <= 5,
        "no column, in a wide table": min(len(names) / 30, 1),
        "no column, in a short table": len(timeline.sample) < 250,
        "no column, with no header": names[:1] == ["1"],
        "no column, with no time": timeline.seconds is None,
    }


def time_facts(
    candidates: Iterable[tuple[str, ...]], sample: TableSample, time_format: str | None
) -> dict[tuple[str, ...], Facts]:
    """Return what speaks for each choice of columns as the event's own time. The empty choice stands for none."""
    times = {names: sample.seconds(names, time_format) for names in candidates}
    times = {names: seconds[~np.isnan(seconds)] for names, seconds in times.items()}
    counts = {names: len(set(seconds.tolist())) or 1 for names, seconds in times.items()}
    dated = [
        names
        for names, seconds in times.items()
        if sample.profiles[names[0]].shape == "date" or (len(seconds) and middle(seconds) > LEAST_DATE)
    ]
    found: dict[tuple[str, ...], Facts] = {(): {"no column": 1}}
    for names, seconds in times.items():
        column, steps = sample.profiles[names[-1]], np.diff(seconds)
        spelling = "numbers" if column.shape in NUMBERS and not names[1:] else "text"
        behaviour = {
            "changes less than another": min(np.log(max(counts[n] for n in (names, *dated)) / counts[names]) / 3, 1),
            "runs one way": max(_share(steps >= 0), _share(steps <= 0)) ** 4,
            "repeats": column.repeats**2,
        }
        found[names] = _weakened(behaviour.items(), len(sample)) | {
            f"{spelling} of {'no date' if names not in dated else 'days' if is_day(seconds) else 'moments'}": 1,
            **{fact: name_facts(column.name).get(fact, 0) for fact in ("ends in time", "name says nothing")},
            **{
                f"mentions {kind}": has_word(kind, column.name, anywhere=True)
                for kind in ("time", "quantity", "later", "ticks")
            },
            "usual time": _usual("time", column.name),
            "empty cells": 1 - len(seconds) / len(sample),
            "is joined": len(names) > 1,
            "another stands before it": names in dated[1:],
        }
    return found


def _predictability(codes: NDArray[np.int32], timeline: Timeline, owner: Profile | None) -> float:
    """Return how much more often two changes lead to the same value, when they start from the same one."""
    before, after = (codes[rows] for rows in timeline.steps(owner))
    before, after = before[before != after], after[before != after]
    if len(before) < ENOUGH:
        return 0
    order = np.argsort(before, kind="stable")
    agree = (np.diff(after[order]) == 0)[np.diff(before[order]) == 0]
    return max(_share(agree) - float(((np.bincount(after + 1) / len(after)) ** 2).sum()), 0)


def _nesting(outer: Profile, inner: Profile, timeline: Timeline) -> Iterator[tuple[str, float]]:
    yield "both group rows alike", (are_alike := outer.groups_like(inner))
    if are_alike or outer.distinct < 2 or inner.distinct < 2:
        return
    keeps = np.equal(*(outer.codes[rows] for rows in timeline.steps(inner)))
    yield "inner has one outer", len(keeps) > ENOUGH / 2 and keeps.mean() >= 0.98
    yield "inner keeps its outer", _share(keeps)
    before, after = timeline.steps(outer)
    if len(changes := inner.codes[before] != inner.codes[after]) < ENOUGH / 2:
        return
    yield _band("inner changes", changes.mean(), 0.01, 0.15, 0.6), 1
    pairs = len(distinct(outer.codes.astype(np.int64) << 32 | inner.codes + 1))
    yield "inner never comes back", 2 < changes.sum() <= 1.05 * (pairs - outer.distinct) and changes.mean() < MOSTLY
    yield "pairs are unique", pairs > 0.95 * len(outer.codes)
    yield "inner is predictable", _predictability(inner.codes, timeline, outer)
    yield "inner is predictable overall", _predictability(inner.codes, timeline, None)
    yield "inner starts or ends alike", timeline.is_case(outer, inner)
    if inner.shape == "integer":
        yield "inner counts up", _share((inner.numbers[after] - inner.numbers[before] == 1)[changes]) > MOSTLY
    if timeline.seconds is not None and not changes.all():
        pauses = timeline.gaps(outer) >= IDLE_SECONDS
        yield "inner changes at pauses", max(_share(pauses[changes]) - _share(pauses[~changes]), 0)


def pair_facts(outer: Profile | None, inner: Profile | None, timeline: Timeline) -> Facts:
    """Return how one column behaves within each value of another: a session or an action within a user, and so on."""
    if outer is None or inner is None:
        return {"neither has a column": outer is inner}
    return _weakened(_nesting(outer, inner, timeline), len(timeline.sample)) | {
        **{f"inner is named {k}": has_word(k, inner.name) or has_word(k, inner.prefix) for k in ("case", "work")},
        "inner outlasts pauses": timeline.outlasting(inner),
        "outer is staff": has_word("staff", outer.name),
        "outer stands first": timeline.places[outer.name] < timeline.places[inner.name],
        "addresses ask for pages": inner.shape == "page" and outer.has_addresses,
    }
