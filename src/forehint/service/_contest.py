# cython: infer_types=True
# mypy: disable-error-code="valid-type, has-type"
"""Scores and teaches several next-action models at once, so that each event is checked and hashed only once."""

from collections.abc import Callable

import cython
import numpy as np
from cython.cimports.forehint.predict._arguments import query_of
from cython.cimports.forehint.predict._learner import Learner
from cython.cimports.forehint.predict._ranker import Query
from cython.cimports.forehint.predict._sessions import Step
from cython.cimports.libc.math import NAN

from forehint.service.events import Event

SCORED = 10_000  # accuracy is that of the last so many scored events. Up to here every event is scored.
SAMPLED = cython.declare(cython.int, 17)  # after that, one in so many. A prime falls in step with few habits.
GUESSES = 3


@cython.cclass
class Contest:
    """`ranks` has a row for each scored event, with the real action's place in each model's guesses, or `GUESSES`."""

    events = cython.declare(cython.longlong, visibility="readonly")
    scored = cython.declare(cython.longlong, visibility="readonly")
    ranks = cython.declare(object, visibility="readonly")

    def __init__(self, ranks: np.ndarray, events: int = 0, scored: int = 0) -> None:
        self.ranks, self.events, self.scored = ranks, events, scored

    def run(self, models: list, events: list[Event], alias: Callable[[str], str]) -> None:
        """Have each model guess, then learn. The first is also told details, under their `alias`."""
        ranks: cython.schar[:, ::1] = self.ranks
        guesses: cython.int = GUESSES
        for event in events:
            action, user, details = event.action, event.user, event.details
            ends: cython.bint = event.end
            asked: Query = query_of(event.state, user, event.session, event.time)
            scoring: cython.bint = action is not None and (self.events < ranks.shape[0] or self.events % SAMPLED == 0)
            for column in range(len(models)):
                model: Learner = models[column]
                query: Query = model.locate(asked, user)
                if action is not None:
                    step: Step = model.read(cython.address(query), action, False)
                    query.time = NAN  # a guess must not know when the event will come
                    if scoring:
                        place = model.judge(cython.address(query), cython.address(step), guesses).place
                        ranks[self.scored % ranks.shape[0], column] = guesses if place < 0 else place
                    if column == 0 and details:
                        facts = [(alias(name), value) for name, value in details.items()]
                        model.note_details(cython.address(query), cython.address(step), facts, True)
                    model.enrol(cython.address(query), cython.address(step), user, action)
                    model.take(cython.address(query), cython.address(step), True)
                if ends:
                    query = model.locate(asked, user)  # making room may have renumbered the user
                    model.finish(cython.address(query), True)
            self.events += action is not None
            self.scored += scoring
