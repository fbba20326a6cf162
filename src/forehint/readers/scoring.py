"""Weighs the evidence for the roles of user, session and action together, as a log-linear model.

A reading gives each role a column, or none. Its score is the sum of the points, in `points.toml`, for the facts about
those columns and about each pair of them. The probability of a reading is in proportion to e to the power of its score.
"""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from forehint.readers.evidence import Facts, column_facts, pair_facts, table_facts

if TYPE_CHECKING:
    from forehint.readers.profiles import Profile
    from forehint.readers.timeline import Timeline

T = TypeVar("T")

POINTS = Path(__file__).with_name("points.toml")
JOINT = ("user", "session", "action")
"""The roles that are chosen together, each of which lies within those before it."""
FINALISTS = 6
"""Columns that are tried in pairs for a role, beside none."""


@cache
def points() -> dict[str, dict[str, float]]:
    """Return the points of each fact, for each role and for each pair of roles such as `user session`."""
    tables = tomllib.loads(POINTS.read_text("utf-8")).values()
    return {
        role: {fact: row[place] for fact, row in table.items() if fact != "roles"}
        for table in tables
        for place, role in enumerate(table["roles"])
    }


def score(role: str, facts: Facts) -> float:
    """Return the points that some facts give for a role, or for a pair of roles."""
    known = points()[role]
    return sum(known.get(fact, 0) * strength for fact, strength in facts.items())


def chances(scores: Mapping[T, float]) -> dict[T, float]:
    """Return the probability of each choice, the likeliest first."""
    odds = {choice: float(np.exp(scores[choice] - max(scores.values()))) for choice in scores}
    return {choice: odds[choice] / sum(odds.values()) for choice in sorted(odds, key=lambda choice: -odds[choice])}


def weigh(
    candidates: Mapping[str, Sequence[Profile | None]], timeline: Timeline
) -> dict[str, dict[Profile | None, float]]:
    """Return, for each role, the probability of each finalist. The first is that of the likeliest whole reading."""
    facts = cache(lambda column: column_facts(column, timeline) if column else table_facts(timeline))
    between = cache(partial(pair_facts, timeline=timeline))
    finalists: list[list[Profile | None]] = []
    total = np.zeros(())
    for role in JOINT:
        alone = {column: score(role, facts(column)) if candidates[role][1:] else 0 for column in candidates[role]}
        best = sorted(filter(None, alone), key=lambda column: -alone[column])[:FINALISTS]
        finalists.append([*best, *[None] * (None in alone)])
        total = np.add.outer(total, [alone[column] for column in finalists[-1]])
    for outer, inner in combinations(range(len(JOINT)), 2):
        pair, view = f"{JOINT[outer]} {JOINT[inner]}", np.moveaxis(total, (outer, inner), (0, 1))
        for at in np.ndindex(view.shape[:2]) if view.shape[:2] != (1, 1) else ():
            first, second = finalists[outer][at[0]], finalists[inner][at[1]]
            view[at] += -1000 if first and first is second else score(pair, between(first, second))
    odds = np.exp(total - total.max())
    weighed = {}
    for axis, (role, chosen) in enumerate(zip(JOINT, np.unravel_index(odds.argmax(), odds.shape), strict=True)):
        shares = np.moveaxis(odds, axis, 0).sum(axis=(1, 2)) / odds.sum()
        weighed[role] = {finalists[axis][at]: float(shares[at]) for at in (chosen, *np.argsort(-shares, kind="stable"))}
    return weighed
