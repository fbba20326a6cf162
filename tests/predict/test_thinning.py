"""Making room in small steps, which a model does once its tables are larger than `tables.THINNED`."""

import copy
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forehint as fh
from forehint.predict import tables
from tests.predict.test_every_model import answers, events, make  # noqa: F401 - a fixture


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(tables, "THINNED", 32)


def habits(model):
    """Return each habit's count, by the names of its user and its label."""
    vocabulary = model._vocabulary
    rows = vocabulary.habit_rows()[["user", "action", "count"]].tolist()
    return {(vocabulary.user_names[user], vocabulary.names[action]): count for user, action, count in rows}


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 999))
def test_dropping_habits_in_place_equals_rebuilding(seed):
    rows = events(500, seed, users=250, actions=9)
    quick = fh.Predictor()
    answers(quick, rows)
    literal, before = copy.deepcopy(quick), habits(quick)
    quick._vocabulary.epoch = seed
    quick._follow(*quick._vocabulary.thin(32))
    assert 0.8 * len(before) < len(habits(quick)) < len(before)
    literal._keep(np.array([habit in habits(quick) for habit in before]))
    assert habits(quick) == habits(literal)
    assert sorted(quick.users) == sorted(literal.users)
    assert quick.memory_mb == literal.memory_mb
    for row in rows[::5]:
        ours, theirs = (dict(m.predict(row["state"], user=row["user"], k=99)) for m in (quick, literal))
        assert ours == pytest.approx(theirs, abs=1e-5)


def test_a_loaded_model_goes_on_exactly(make):  # noqa: F811
    rows = [row | {"session": None} for row in events(3000, users=900, actions=12)]
    model = make(memory_mb=0.2)
    answers(model, rows[:1500])
    loaded = copy.deepcopy(model)
    assert answers(loaded, rows[1500:]) == answers(model, rows[1500:])
    assert len(model.users) < len({row["user"] for row in rows})


def test_a_user_who_takes_over_a_code_sees_nothing_of_its_last_holder(make):  # noqa: F811
    model, rng = make(memory_mb=0.2), random.Random(0)
    for number in range(1500):
        user = f"user{number}"
        for action in [*rng.sample(range(8), 3), *[f"private {user}"] * (number % 20 == 0)]:
            model.observe(action, "home", user=user)
        model.end(user=user)
        assert model.memory_mb <= 0.2
    assert len(model.users) < 1000
    for user in model.users:
        shown = {guess.label for guess in model.predict("home", user=user, k=99)}
        assert shown <= {*map(str, range(8)), f"private {user}"}


def test_a_loaded_model_goes_on_exactly_after_making_room_elsewhere_than_in_its_contexts():
    model, rows = fh.Predictor(memory_mb=0.2), events(2000, users=9, actions=40)
    model._renumber = lambda *_: model._set_cap(1000)  # as when a reranker's table is halved instead
    answers(model, rows[:700])
    assert model._vocabulary.epoch == 1
    del model._renumber
    model.limit_memory(0.2)
    loaded = copy.deepcopy(model)
    assert answers(loaded, rows[700:]) == answers(model, rows[700:])
