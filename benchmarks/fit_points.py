"""Fits the points of `forehint/readers/points.toml` to logs whose right readings are known.

python -m benchmarks.fit_points FOLDER ...

Each folder has a `readings.toml`, as for `benchmarks.exports`. The fit is by maximum likelihood, with a Gaussian prior
round the present points, so a few new logs adjust them and do not replace them. Score it on other logs than these.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from benchmarks.exports import answers, readings_in
from forehint import InputError
from forehint.readers import Options, Table, load_table
from forehint.readers.evidence import Facts, column_facts, pair_facts, table_facts
from forehint.readers.roles import Assignment
from forehint.readers.scoring import FINALISTS, JOINT, POINTS, points, score

PAIRS = list(combinations(range(len(JOINT)), 2))
PLACES = FINALISTS + 2
"""Choices for a role: the finalists, no column, and a right column that is no finalist."""
ROWS = 3000
PRECISION = 10
"""That of the prior: the higher it is, the less new logs move the points."""


class Example(NamedTuple):
    """The choices for one table."""

    facts: list[tuple[int, str, Facts]]
    """The place of each choice or pair of choices among those of the table, its role or roles, and its facts."""
    possible: np.ndarray
    """Which choices of user, session and action make a reading."""
    right: np.ndarray
    """Which readings are right. The first action is the one that the log's owner would name."""
    weight: float


def example(table: Table, options: Options, right: dict[str, list[str]], weight: float) -> Example | None:
    """Return a table's example, or None if no right reading is among its candidates."""
    found = Assignment(table, options)
    timeline, finalists, marks = found.timeline, [], []
    own = cache(lambda column: column_facts(column, timeline) if column else table_facts(timeline))
    for role in JOINT:
        columns = found.candidates[role]
        good = [c for name in right[role] for c in columns if (c.name if c else "") == name]
        if role != "action" and all(column and column.distinct < 2 for column in good):
            good += [None] * (None in columns)
        best = sorted(filter(None, columns), key=lambda column: -score(role, own(column)))[:FINALISTS]
        finalists.append(list(dict.fromkeys([*good[:1], *best, *[None] * (None in columns)])))
        marks.append([column in good or not good for column in finalists[-1]])
    facts = [(axis * PLACES + at, JOINT[axis], own(c)) for axis in range(3) for at, c in enumerate(finalists[axis])]
    between = cache(lambda outer, inner: pair_facts(outer, inner, timeline))
    possible, is_right = np.zeros((2, PLACES, PLACES, PLACES), bool)
    for at in product(*(range(len(columns)) for columns in finalists)):
        columns = [column for choices, place in zip(finalists, at, strict=True) if (column := choices[place])]
        possible[at] = len(set(columns)) == len(columns)
        is_right[at] = possible[at] and all(mark[place] for mark, place in zip(marks, at, strict=True))
    if set(right["user"]) & set(right["session"]) - {""} and None in finalists[0] and None in finalists[1]:
        is_right[finalists[0].index(None), finalists[1].index(None)] = False
    for number, (outer, inner) in enumerate(PAIRS):
        for (i, first), (j, second) in product(enumerate(finalists[outer]), enumerate(finalists[inner])):
            if first is not second or first is None:
                place = (3 + number * PLACES + i) * PLACES + j
                facts.append((place, f"{JOINT[outer]} {JOINT[inner]}", between(first, second)))
    return Example(facts, possible, is_right, weight) if is_right[..., 0].any() else None


def time_example(table: Table, options: Options, right: list[tuple[str, ...]], weight: float) -> Example | None:
    """Return the example of a table's time, which is chosen alone. Its choices take the places of the user's."""
    facts = Assignment(table, replace(options, user="", session="")).time_facts
    choices = sorted(facts, key=lambda names: (names not in right[:1], -score("time", facts[names])))[:PLACES]
    possible, is_right = np.zeros((2, PLACES, PLACES, PLACES), bool)
    possible[: len(choices), 0, 0], is_right[: len(choices), 0, 0] = True, [names in right for names in choices]
    own = [(place, "time", facts[names]) for place, names in enumerate(choices)]
    return Example(own, possible, is_right, weight / 2) if is_right.any() and choices[1:] else None


def examples(path: Path, reading: str) -> Iterator[Example | None]:
    """Yield a log's example, and those of its first rows alone and with some or all names made meaningless."""
    if len(fields := answers(reading)) < 4:
        return
    try:
        whole = load_table(path, Options(), replace(Options().wanted(), others=True, rows=ROWS))
    except InputError:
        return
    chance = random.Random(path.name)
    for rows, hidden, weight in (
        (ROWS, 0, 1),
        (chance.choice([60, 100, 200]), 0, 0.4),
        (800, 0.3, 0.25),
        (800, 1, 0.15),
    ):
        names = {
            name: str(place + 1) if hidden == 1 else f"qz{chr(97 + place % 26)}{place}q"
            for place, name in enumerate(whole.names)
            if chance.random() < hidden
        }
        table = whole.take(np.arange(min(rows, len(whole)))).rename(names)
        table.roles = {} if hidden else table.roles
        action, user, session, time = (
            [[names.get(part, part) for part in answer.split(",")] for answer in field] for field in fields
        )
        right = {
            "action": [parts[0] for parts in sorted(action, key=len)],
            "user": [parts[0] for parts in user],
            "session": [own[0] for parts in session if (own := [p for p in parts if [p] not in user] or parts)],
        }
        given = next((parts for parts in time if set(parts) <= table.columns.keys()), "")
        if rows == ROWS or hidden or len(whole) > 2 * rows:
            yield example(table, Options(time=given), right, weight)
            yield time_example(table, Options(), [tuple(filter(None, parts)) for parts in time], weight)


def design(data: Sequence[Example], keys: dict[tuple[str, str], int]) -> sparse.csr_array:
    """Return the matrix that turns points into the scores of each example's choices and pairs. New facts get keys."""
    size = 3 * PLACES + len(PAIRS) * PLACES**2
    cells = [
        (strength, number * size + place, keys.setdefault((role, fact), len(keys)))
        for number, one in enumerate(data)
        for place, role, facts in one.facts
        for fact, strength in facts.items()
        if strength
    ]
    strengths, rows, columns = np.array(cells).T
    return sparse.csr_array((strengths, (rows.astype(int), columns.astype(int))), (len(data) * size, len(keys)))


def totals(scores: np.ndarray) -> np.ndarray:
    """Return the score of each reading of each example."""
    scores = scores.reshape(-1, 3 + len(PAIRS) * PLACES, PLACES)
    user, session, action = scores[:, 0, :, None, None], scores[:, 1, None, :, None], scores[:, 2, None, None]
    first, second, third = np.moveaxis(scores[:, 3:].reshape(-1, len(PAIRS), PLACES, PLACES), 1, 0)
    return user + session + action + first[..., None] + second[:, :, None] + third[:, None]


def fit(data: Sequence[Example], matrix: sparse.csr_array, prior: np.ndarray) -> np.ndarray:
    """Return the points under which a right reading is likeliest, both with the action named and without."""
    possible, right = np.array([one.possible for one in data]), np.array([one.right for one in data])
    weights, is_named = np.array([one.weight for one in data]), np.arange(PLACES) == 0
    # The last term lets the action that an owner would name be the likeliest of the right ones.
    terms = [(possible, 1.15), (right, -1), (possible & is_named, 1), (right & is_named, -1.15)]

    def loss(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.where(possible, totals(matrix @ fitted), -np.inf)
        odds = np.exp(np.maximum(scores - scores.max(axis=(1, 2, 3), keepdims=True), -200))
        value, slope = PRECISION / 2 * ((fitted - prior) ** 2).sum(), np.zeros_like(odds)
        for mask, sign in terms:
            mass = (masked := odds * mask).sum(axis=(1, 2, 3))
            value += sign * weights @ np.log(mass)
            slope += masked * (sign * weights / mass)[:, None, None, None]
        margins = [slope.sum(axis=axes).reshape(len(data), -1) for axes in ((2, 3), (1, 3), (1, 2), 3, 2, 1)]
        return value, matrix.T @ np.concatenate(margins, axis=1).ravel() + PRECISION * (fitted - prior)

    return optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", options={"maxiter": 300, "ftol": 1e-6}).x


def write(fitted: dict[tuple[str, str], float]) -> None:
    """Replace the tables of `points.toml`, and keep the comment above them."""
    text = POINTS.read_text("utf-8").partition("[time]")[0]
    for title, roles in (
        ("time", ["time"]),
        ("columns", list(JOINT)),
        ("pairs", [f"{JOINT[i]} {JOINT[j]}" for i, j in PAIRS]),
    ):
        text += f"[{title}]\nroles = {roles}\n".replace("'", '"')
        for fact in sorted({fact for role, fact in fitted if role in roles}):
            row = ", ".join(f"{round(fitted.get((role, fact), 0), 1) + 0:4.1f}" for role in roles)
            text += f"""{f'"{fact}"':42} = [{row}]\n"""
        text += "\n"
    POINTS.write_text(text[:-1], "utf-8")


if __name__ == "__main__":
    data = [one for path, reading in readings_in(sys.argv[1:]).items() for one in examples(path, reading) if one]
    present = {(role, fact): value for role, facts in points().items() for fact, value in facts.items()}
    keys = {key: number for number, key in enumerate(present)}
    matrix = design(data, keys)
    write(dict(zip(keys, fit(data, matrix, np.array([present.get(key, 0) for key in keys])), strict=True)))
