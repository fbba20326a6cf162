# cython: infer_types=True
# mypy: disable-error-code="valid-type, has-type"
"""Scores and teaches next-action models without Python's lock, so that the server goes on working beside them."""

from typing import Any

import cython
import numpy as np
from cython.cimports.forehint.predict._arguments import query_of
from cython.cimports.forehint.predict._learner import Learner
from cython.cimports.forehint.predict._ranker import Query, Verdict
from cython.cimports.forehint.predict._sessions import Step
from cython.cimports.libc.math import NAN

GUESSES = 3

Entry = cython.struct(query=Query, step=Step, acts=cython.bint, ends=cython.bint)
Pupil = cython.struct(model=cython.p_void, generation=cython.longlong)


@cython.final
@cython.cclass
class Lesson:
    """A page of events on its way through some models. The first is also told details, under their `alias`.

    The whole page gets its codes at once, so what is learned does not depend on the portions in which it is taught.
    """

    ranks = cython.declare(object, visibility="readonly")
    """For each event and model: the real action's place among the guesses, `GUESSES` for a miss, or -1 if unscored."""
    n_actions = cython.declare(cython.longlong, visibility="readonly")
    models: list
    events: list
    alias: Any
    places: cython.schar[:, ::1]
    storage: cython.uchar[::1]
    pupils: cython.pointer[Pupil]
    entries: cython.pointer[Entry]  # by event, then by model
    guesses: cython.int
    done: cython.Py_ssize_t

    def __init__(self, models: list, events: list, alias: Any, first: cython.longlong, every: cython.int) -> None:
        """Of the actions, which are numbered from `first`, one in `every` is scored."""
        self.models, self.events, self.alias, self.guesses = models, events, alias, GUESSES
        self.places = self.ranks = np.full((len(events), len(models)), -1, np.int8)
        self.storage = np.empty(len(models) * (cython.sizeof(Pupil) + len(events) * cython.sizeof(Entry)), np.uint8)
        self.pupils = cython.cast(cython.pointer[Pupil], cython.address(self.storage[0]))
        self.entries = cython.cast(cython.pointer[Entry], self.pupils + len(models))
        for at in range(len(events)):
            event = events[at]
            query: Query = query_of(event.state, event.user, event.session, event.time)
            acts: cython.bint = event.action is not None
            ends: cython.bint = event.end
            for column in range(len(models)):
                entry = self.entry(at, column)
                entry.query, entry.acts, entry.ends = query, acts, ends
                self.places[at, column] += acts and (first + self.n_actions) % every == 0
            self.n_actions += acts
        for column in range(len(models)):
            model: Learner = models[column]
            self.pupils[column] = Pupil(cython.cast(cython.p_void, model), -1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def entry(self, at: cython.Py_ssize_t, column: cython.Py_ssize_t) -> cython.pointer[Entry]:
        return self.entries + at * self.places.shape[1] + column

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def look_up(self, column: cython.Py_ssize_t, start: cython.Py_ssize_t) -> cython.int:
        """Give the events from `start` on the codes that a model has for them, adding those that it lacks."""
        model: Learner = self.models[column]
        for at in range(start, len(self.events)):
            event, entry = self.events[at], self.entry(at, column)
            user, query, step = event.user, cython.address(entry.query), cython.address(entry.step)
            entry.query.user = model.code_of(user)
            if entry.acts:
                action: str = event.action
                entry.step = model.read(query, action, False)
                if column == 0 and event.details:
                    model.note_details(query, step, [(self.alias(k), v) for k, v in event.details.items()], True)
                model.enrol(query, step, user, action)
        self.pupils[column].generation = model._generation
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def locate(
        self, model: Learner, column: cython.Py_ssize_t, at: cython.Py_ssize_t, query: cython.pointer[Query]
    ) -> cython.int:
        """Fill in the query of an event. It has no time, as a guess must not know when the event will come."""
        if self.pupils[column].generation != model._generation:  # it has made room, and renumbered what is left
            self.look_up(column, at)
        query[0] = self.entry(at, column).query
        query.slot, query.time = model._sessions.find(query.session_key, query.user_key), NAN
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def feed(self, model: Learner, column: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> cython.int:
        query = cython.declare(Query)
        verdict = cython.declare(Verdict)
        for at in range(self.done, stop):
            entry = self.entry(at, column)
            if entry.acts:
                self.locate(model, column, at, cython.address(query))
                if self.places[at, column] == 0:
                    model.judge(
                        cython.address(query), cython.address(entry.step), self.guesses, cython.address(verdict)
                    )
                    self.places[at, column] = self.guesses if verdict.place < 0 else verdict.place
                model.take(cython.address(query), cython.address(entry.step), True)
            if entry.ends:
                self.locate(model, column, at, cython.address(query))
                model.finish(cython.address(query), True)
        return 0

    @property
    def left(self) -> int:
        """How many events have not been taught yet."""
        return len(self.events) - self.done

    def teach(self, count: cython.Py_ssize_t) -> None:
        """Have each model guess and then learn the next `count` events."""
        stop: cython.Py_ssize_t = min(self.done + count, len(self.events))
        if stop == self.done:
            return
        for model in self.models:
            model._lock.acquire()
        try:
            if self.done == 0:
                for column in range(len(self.models)):
                    self.look_up(column, 0)
            with cython.nogil:
                for column in range(self.places.shape[1]):
                    self.feed(cython.cast(Learner, self.pupils[column].model), column, stop)
        finally:
            for model in self.models:
                model._lock.release()
        self.done = stop
