"""The weighing of evidence, against a version that tries every reading."""

import math
import random
from itertools import combinations, product

import pytest

from forehint.readers import Options, evidence, load_table, scoring
from forehint.readers.evidence import column_facts, pair_facts, table_facts
from forehint.readers.profiles import TableSample
from forehint.readers.roles import Assignment
from forehint.readers.scoring import JOINT, points, score, weigh
from forehint.readers.timeline import Timeline
from tests.readers.test_exports import table

SPELLINGS = ["{uid}", "{uhex}", "{name}", "{verb}", "{ip}", "{group}"]
NAMES = ["who", "member_no", "visit", "kind", "ref", "ticket", "price", "url", "q"]


def random_table(seed):
    chance = random.Random(seed)
    spellings = dict(zip(chance.sample(NAMES, 5), chance.choices(SPELLINGS, k=5), strict=True))
    columns, rows = table("people", time="{time}", **spellings), chance.choice([5, 40, 300])
    return load_table({name: values[:rows] for name, values in columns.items()}, Options(details="*"))


def every_reading(candidates, timeline):
    odds = {}
    for reading in product(*candidates.values()):
        if any(one and one is other for one, other in combinations(reading, 2)):
            continue
        roles, total = list(zip(JOINT, reading, strict=True)), 0
        for role, column in roles:
            total += score(role, column_facts(column, timeline) if column else table_facts(timeline))
        for (outer, one), (inner, other) in combinations(roles, 2):
            total += score(f"{outer} {inner}", pair_facts(one, other, timeline))
        odds[reading] = math.exp(total)
    return {reading: odds[reading] / sum(odds.values()) for reading in odds}


@pytest.mark.parametrize("seed", range(12))
def test_the_probabilities_are_those_of_trying_every_reading(seed):
    timeline = Timeline(TableSample(random_table(seed)), ("time",), None)
    columns = [*(column for name, column in timeline.sample.profiles.items() if name != "time"), None]
    assert 2 < len(columns) <= scoring.FINALISTS
    candidates = dict.fromkeys(JOINT, columns) | ({"action": columns[:1]} if seed % 3 == 0 else {})
    expected, weighed = every_reading(candidates, timeline), weigh(candidates, timeline)
    best = tuple(next(iter(weighed[role])) for role in JOINT)
    assert expected[best] == pytest.approx(max(expected.values()))
    for place, role in enumerate(JOINT):
        shares = {c: sum(p for reading, p in expected.items() if reading[place] is c) for c in candidates[role]}
        assert weighed[role] == pytest.approx(shares, abs=1e-9)


def test_every_fact_has_points_and_a_strength_from_0_to_1(monkeypatch):
    seen = set()

    def recording(role, facts):
        assert all(0 <= strength <= 1 for strength in facts.values()), facts
        seen.update((role, fact) for fact, strength in facts.items() if strength)
        return score(role, facts)

    monkeypatch.setattr(scoring, "score", recording)
    for seed in range(12):
        Assignment(random_table(seed), Options())
    assert len(seen) > 150
    assert {(role, fact) for role, fact in seen if fact not in points()[role]} == set()


def test_no_points_are_left_for_a_kind_of_word_that_is_not_looked_for():
    kinds = {"ends in": {*evidence.LAST_WORDS, "id"}, "mentions": set(evidence.ANY_WORDS)}
    for start, expected in kinds.items():
        assert {fact.split()[-1] for fact in points()["user"] if fact.startswith(start)} == expected
