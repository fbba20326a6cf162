# cython: annotation_typing=False, infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type, attr-defined"
"""The calls that every next-action model shares. A subclass supplies `gather` and `absorb`."""

from collections.abc import Iterable, Mapping
from operator import attrgetter, itemgetter
from threading import RLock
from typing import TYPE_CHECKING

import cython
from cython.cimports.forehint.core._hashes import digest
from cython.cimports.forehint.predict._arguments import (
    add_fact,
    args_of,
    context_of,
    facts_of,
    how_many,
    label_list,
    probability,
    query_of,
    text,
)
from cython.cimports.forehint.predict._details import DetailSlots
from cython.cimports.forehint.predict._endings import Endings
from cython.cimports.forehint.predict._ranker import Query
from cython.cimports.forehint.predict._sessions import BLANK, FOLD, IMAGINED, RECENT, OpenSessions, Step
from cython.cimports.forehint.predict._vocabulary import EVERYBODY, NEVER_SHARED, Habit
from cython.cimports.libc.math import NAN, isnan
from cython.cimports.libc.string import memset

from forehint.core.forks import around_fork
from forehint.core.guess import Guess
from forehint.core.values import Id, Time
from forehint.predict.bindings import Bindings
from forehint.predict.dismissals import Dismissals
from forehint.predict.palette import Picks, matches, tidy_query
from forehint.readers.masking import mask_field, mask_secrets

if TYPE_CHECKING:  # to a type checker, what is cimported is Any
    from forehint.predict._ranker import Ranker
else:
    from cython.cimports.forehint.predict._ranker import Ranker


class Learner(Ranker):
    """Turns labels into codes, keeps the sessions, and stays under the cap on memory."""

    def __init__(self, min_users: int, memory_mb: float) -> None:
        Ranker.__init__(self, min_users)
        self._sessions, self._endings = OpenSessions(), Endings()
        self._details, self.n_details = DetailSlots(self._sessions), 0
        self._lock = RLock()
        self.acquire, self.release = self._lock.acquire, self._lock.release  # `with` makes `observe` a fifth slower
        around_fork(self, attrgetter("_lock"), last=True)
        self._generation = 0  # rises whenever users or labels are renumbered
        self._set_cap(memory_mb)
        self._past, self._ancestors = 0, set[int]()  # a hash of the events learned, and the marks that copies share
        self._bindings = Bindings(None if min_users == NEVER_SHARED else min_users)
        self._picks, self._dismissals = Picks(), Dismissals()
        self._rows = {
            "own_args": self._bindings.own,
            "common_args": self._bindings.common,
            "session_args": self._bindings.sessions,
            "picks": self._picks.rows,
            "dismissals": self._dismissals,
        }
        self._row_bytes = 0
        self.typed, self.dismissed = self._picks.typed, self._dismissals.rows  # where these are empty, calls skip them

    # What a model supplies.

    def absorb(self, query: cython.pointer[Query], step: cython.pointer[Step], learn: cython.bint) -> cython.int:
        """Take in an event, before its session moves past it."""
        raise NotImplementedError

    def evidence(self, query: cython.pointer[Query], action: cython.int) -> list:
        """Return (weight, situation, steps back, times, out of, own) for what supports an action."""
        raise NotImplementedError

    def imagine(self, slot: cython.int) -> cython.int:
        """Copy a session to the slot `IMAGINED`, in which `next_steps` tries steps ahead."""
        self._sessions.slots[IMAGINED] = self._sessions.slots[slot]
        return 0

    def closing(self, slot: cython.int) -> cython.int:
        """Drop what the model keeps for a session."""
        return 0

    def footprint(self) -> cython.Py_ssize_t:
        """Estimate the bytes that the model itself uses."""
        return 0

    # The steps of a call.

    def code_of(self, user: object) -> cython.int:
        """Return the code of a user, or -1."""
        return EVERYBODY if user is None else self._vocabulary.user_codes.get(text(user, "user"), -1)

    def masked(self, action: object) -> str:
        """Return an action as the model has it or would learn it. Only a new label is searched for secrets."""
        label = text(action, "action")
        return label if label in self._vocabulary.codes else mask_secrets(label)

    def masked_set(self, actions: object, role: str) -> set:
        """Return some actions as the model would have them. Where it has no masked label, none needs a search."""
        labels = label_list(actions, role)
        return {self.masked(label) for label in labels} if self._vocabulary.has_masked else set(labels)

    def locate(self, state: object, user: object, session: object, time: object) -> Query:
        """Check a call's keywords, and find its user and session."""
        query = query_of(state, user, session, time)
        query.user = self.code_of(user)
        query.slot = self._sessions.find(query.session_key, query.user_key)
        return query

    def note_context(self, query: cython.pointer[Query], context: object) -> cython.int:
        """Put what is visible before the action into a query."""
        self.fact_texts, query.facts = context_of(context), self.facts
        for name, value in self.fact_texts:
            add_fact(query, digest(name), digest(value))
        return 0

    def read(self, query: cython.pointer[Query], action: str, outside: cython.bint) -> Step:
        """Return the step of an action that is taken at a query, as yet without details."""
        step = cython.declare(Step)
        step.state, step.time, step.outside, step.n_details = query.state, query.time, outside, self.n_details
        step.action = -1 if outside else self._vocabulary.codes.get(action, -1)
        step.label = self._vocabulary.label_of(action) if step.action < 0 else self._vocabulary.labels[step.action]
        memset(step.details, 0, cython.sizeof(step.details))
        return step

    def note_details(
        self, query: cython.pointer[Query], step: cython.pointer[Step], facts: list, learn: cython.bint
    ) -> cython.int:
        """Put (name, value) pairs into a step."""
        if learn:
            self._details.note(facts, query.user_key)
            self.n_details = len(self._details.names)
        for name, value in facts:
            slot = self._details.slots.get(name)
            if slot is not None:
                step.details[slot] = digest(value)
        step.n_details = self.n_details
        return 0

    def enrol(self, query: cython.pointer[Query], step: cython.pointer[Step], user: object, action: str) -> cython.int:
        """Add the user and the action of a step that is about to be learned to the vocabulary."""
        if query.user < 0:
            query.user = self._vocabulary.add_user(text(user, "user"))
        if step.action < 0 and not step.outside:
            step.action = self._vocabulary.add_label(action)
        return 0

    def last_habit(self, query: cython.pointer[Query]) -> cython.pointer[Habit]:
        """Return the habit of the session's last action, or NULL."""
        at = self._vocabulary.find(query.user, self._sessions.slots[query.slot].recent[0])
        return cython.address(self._vocabulary.habits[at]) if at >= 0 else cython.NULL

    def take(self, query: cython.pointer[Query], step: cython.pointer[Step], learn: cython.bint) -> cython.int:
        """Learn an event if asked, and move its session on. Learning needs `enrol` first."""
        if query.slot == BLANK:
            query.slot = self._sessions.open(query.session_key, query.user_key)
        session = cython.address(self._sessions.slots[query.slot])
        self.absorb(query, step, learn)
        if learn:
            moment = cython.cast(cython.longlong, 0 if isnan(step.time) else step.time)
            self._past = ((self._past * FOLD + query.session_key) * FOLD + step.label.key) * FOLD + step.state + moment
            if session.learned:
                self._endings.note(session, self.last_habit(query), False)
                if step.state:
                    self._endings.note_move(session, step.state)
            if not step.outside:
                self._vocabulary.count(query.user, step.action)
        self._sessions.advance(query.slot, step, learn)
        if query.slot != IMAGINED and (
            self.footprint() + self._vocabulary.footprint() + self._sessions.footprint() + self._row_bytes
            > self._max_bytes
        ):
            with cython.gil:
                self._make_room()
            query.slot = self._sessions.find(query.session_key, query.user_key)
        return 0

    def finish(self, query: cython.pointer[Query], learn: cython.bint) -> cython.int:
        """Close a session. Where it ended is learned only if its last event was."""
        if query.slot != BLANK:
            session = cython.address(self._sessions.slots[query.slot])
            if learn and session.learned:
                self._endings.note(session, self.last_habit(query), True)
            self.closing(query.slot)
            self._sessions.close(query.slot)
        return 0

    def answer(
        self,
        query: cython.pointer[Query],
        user: object,
        k: cython.int,
        least: cython.double,
        allowed: set | None,
        hidden: set | None,
        prefix: str,
    ) -> list:
        """Return the k best guesses under the filters, with those that the user has dismissed lowered."""
        dismissed = self.dismissed.get((query.user_key, 0)) if self.dismissed else None
        wanted = cython.declare(cython.int, k if dismissed is None else min(k, 1 << 30) + len(dismissed))
        if allowed is None and not hidden and not prefix:
            self.shortlist(query, wanted)
        else:
            self.narrow(query, wanted, allowed, hidden or set(), prefix)
        guesses = self.best(wanted, least)
        if dismissed is None:
            return guesses
        guesses = [Guess(label, chance * self._lowering(query.user_key, user, label)) for label, chance in guesses]
        return [guess for guess in sorted(guesses, key=itemgetter(1), reverse=True)[:k] if guess.probability >= least]

    # The calls.

    def predict(
        self,
        state: Id | None = None,
        *,
        user: Id | None = None,
        session: Id | None = None,
        k: int = 3,
        time: Time | None = None,
        context: Mapping[str, object] | None = None,
        allowed: Iterable[Id] | None = None,
        exclude: Iterable[Id] | None = None,
        prefix: str = "",
        min_confidence: float = 0.0,
    ) -> list[Guess]:
        """Guess the next action. This changes nothing.

        Args:
            state: What the person sees now.
            user: Who is asking.
            session: Which of their sessions.
            k: The most guesses to return.
            time: The moment of asking, which brings in what this user does at that time of day.
            context: Facts that are visible now, by name, such as the type of the selection.
            allowed: The actions that are possible. The probabilities are conditional on this.
            exclude: Actions to hide. The others' probabilities stay as they are.
            prefix: What has been typed so far. The probabilities are conditional on this too.
            min_confidence: Guesses with a lower probability are left out.

        Returns:
            The likeliest actions with their probabilities, best first. The list may be empty.
        """
        wanted = cython.declare(cython.int, how_many(k))
        least = cython.declare(cython.double, probability(min_confidence))
        typed = text(prefix, "prefix")
        self.acquire()
        try:
            possible = None if allowed is None else self.masked_set(allowed, "allowed")
            hidden = None if exclude is None else self.masked_set(exclude, "exclude")
            query = cython.declare(Query, self.locate(state, user, session, time))
            if context is not None:
                self.note_context(cython.address(query), context)
            return self.answer(cython.address(query), user, wanted, least, possible, hidden, typed)
        finally:
            self.release()

    def observe(
        self,
        action: Id,
        state: Id | None = None,
        *,
        user: Id | None = None,
        session: Id | None = None,
        time: Time | None = None,
        context: Mapping[str, object] | None = None,
        details: Mapping[str, object] | None = None,
        args: Mapping[str, object] | None = None,
        query: str | None = None,
        learn: bool = True,
        outside: bool = False,
        mask: bool = True,
    ) -> None:
        """Record that an action was taken, and learn from it.

        Args:
            action: What was done.
            state: What was visible before it.
            user: Who did it.
            session: In which of their sessions.
            time: When.
            context: Facts that were visible before it, by name. Give the same ones to `predict`.
            details: Facts that were recorded with it, by name. They inform later predictions only.
            args: Its arguments, by name, for `predict_args`.
            query: What had been typed when it was picked from a palette. By default, that of the session's last `rank`.
            learn: With False, the session moves on and nothing is learned.
            outside: Whether it is an event, such as a phone call, that is history and is never suggested.
            mask: Whether passwords and tokens in a new action, and in the arguments, are replaced with `***`.
        """
        facts = None if details is None else facts_of(details, "details")
        given = None if args is None else args_of(args)
        if given and mask:
            given = {name: mask_field(name, mask_secrets(value)) for name, value in given.items()}
        typed = None if query is None else tidy_query(query)
        label = text(action, "action")
        self.acquire()
        try:
            asked = cython.declare(Query, self.locate(state, user, session, time))
            if context is not None:
                self.note_context(cython.address(asked), context)
            step = cython.declare(Step, self.read(cython.address(asked), label, outside))
            if step.action < 0 and mask and (masked := self.masked(label)) != label:
                label, step = masked, self.read(cython.address(asked), masked, outside)
            if facts:
                self.note_details(cython.address(asked), cython.address(step), facts, learn)
            if learn:
                self.enrol(cython.address(asked), cython.address(step), user, label)
            self.take(cython.address(asked), cython.address(step), learn)
            if given or typed or self.typed:
                self._note_choice(self._keys(user, session), label, given, typed, learn and not outside)
        finally:
            self.release()

    def end(self, *, user: Id | None = None, session: Id | None = None, learn: bool = True) -> None:
        """Close a session.

        Args:
            user: Whose session it is.
            session: Which of their sessions.
            learn: Whether to learn that it ended there.
        """
        with self._lock:
            query = cython.declare(Query, self.locate(None, user, session, None))
            self.finish(cython.address(query), learn)
            if self._row_bytes or self.typed:
                self.typed.pop(self._keys(user, session), None)
                self._bindings.sessions.pop(self._keys(user, session))
                self._weigh_rows()

    def end_probability(self, *, user: Id | None = None, session: Id | None = None) -> float:
        """Estimate whether a session is over. This changes nothing.

        Args:
            user: Who is asking.
            session: Which of their sessions.

        Returns:
            The probability that it ends here, which is 0 for one that has not begun.
        """
        with self._lock:
            query = cython.declare(Query, self.locate(None, user, session, None))
            if query.slot == BLANK:
                return 0.0
            habit = self.last_habit(cython.address(query))
            return self._endings.chance_of_end(cython.address(self._sessions.slots[query.slot]), habit)

    def next_steps(
        self,
        state: Id | None = None,
        *,
        user: Id | None = None,
        session: Id | None = None,
        steps: int = 3,
        time: Time | None = None,
        context: Mapping[str, object] | None = None,
        min_confidence: float = 0.0,
    ) -> list[Guess]:
        """Guess the likeliest action, the likeliest after that, and so on. This changes nothing.

        Args:
            state: What the person sees now.
            user: Who is asking.
            session: Which of their sessions.
            steps: The most steps to return.
            time: The moment of asking.
            context: Facts that are visible now, by name. They inform the first step only.
            min_confidence: The path stops where its probability would fall below this.

        Returns:
            The steps, up to where the session more likely ends. Each probability is that of the whole path up to that
            step, which includes that the session goes on.
        """
        step = cython.declare(Step)
        path, chance = [], 1.0
        with self._lock:
            query = cython.declare(Query, self.locate(state, user, session, time))
            if context is not None:
                self.note_context(cython.address(query), context)
            self.imagine(query.slot)
            query.slot = IMAGINED
            ahead = cython.address(self._sessions.slots[IMAGINED])
            ahead.user_key = query.user_key
            for _ in range(how_many(steps)):
                top = self.answer(cython.address(query), user, 1, 0, None, None, "")
                if not top or chance * top[0].probability < probability(min_confidence):
                    break
                chance *= top[0].probability
                path.append(Guess(top[0].label, chance))
                step = self.read(cython.address(query), top[0].label, False)
                step.time, step.n_details = NAN, 0
                self.take(cython.address(query), cython.address(step), False)
                ending = self._endings.chance_of_end(ahead, self.last_habit(cython.address(query)))
                if ending > 0.5:
                    break
                chance *= 1 - ending
                query.state, query.context, query.n_facts = self._endings.next_state(ahead), 0, 0
            self.closing(IMAGINED)
        return path

    # For the Python side of the class.

    def _label(self, action: object) -> str:
        return self.masked(action)

    def _keys(self, user: object, session: object) -> tuple[int, int]:
        """Return the hashes of a user and of their session, by which rows are found."""
        query = query_of(None, user, session, None)
        return query.user_key, query.session_key

    def _note_choice(
        self, session: tuple[int, int], label: str, args: dict | None, query: str | None, learn: bool
    ) -> None:
        """Take in an event's arguments, and the query for which it was picked."""
        ranked = self.typed.pop(session, None)
        query = ranked if query is None else query
        if query and learn and matches(query, [label]):
            self._picks.learn(session[0], query, self._vocabulary.key_of(label))
        if args:
            self._bindings.observe(session, self._vocabulary.key_of(label), args, learn)
        self._weigh_rows()

    def _among(self, allowed: set, state: object, user: object, session: object, time: object, context: object) -> list:
        """Return every guess among some actions, whatever the user has dismissed."""
        query = cython.declare(Query, self.locate(state, user, session, time))
        if context is not None:
            self.note_context(cython.address(query), context)
        self.narrow(cython.address(query), len(allowed), allowed, set(), "")
        return self.best(len(allowed), 0)

    def _times_taken(self, user: object, label: str) -> int:
        habit = self._vocabulary.find(self.code_of(user), self._vocabulary.codes.get(label, -1))
        return self._vocabulary.habits[habit].count if habit >= 0 else 0

    def _lowering(self, user_key: int, user: object, label: str) -> float:
        """Return the factor by which a user's dismissals lower an action."""
        if (user_key, 0) not in self.dismissed:
            return 1.0
        return self._dismissals.lowering(user_key, self._vocabulary.key_of(label), self._times_taken(user, label))

    def _count_details(self) -> None:
        self.n_details = len(self._details.names)

    def _set_cap(self, memory_mb: float) -> None:
        self._max_bytes = int(min(memory_mb * 1e6, 2.0**62))

    def _weigh_rows(self) -> None:
        """Count the bytes in the tables of rows after a change to them, and make room if need be."""
        self._row_bytes = sum([table.bytes for table in self._rows.values()])
        if sum(self._footprints()) > self._max_bytes:
            self._make_room()

    def _begin_epoch(self, epoch: int) -> None:
        """Set the clock by which the idleness of what may be dropped is told."""
        self._vocabulary.epoch = epoch

    def _forget(self, user_key: int) -> None:
        """Drop what the model holds of a user by their hash."""

    def _support(self, action: object, state: object, user: object, session: object, context: object) -> tuple:
        """Return the evidence for an action that the user may see, and the session's last actions."""
        query = cython.declare(Query, self.locate(state, user, session, None))
        if context is not None:
            self.note_context(cython.address(query), context)
        code = cython.declare(cython.int, self._vocabulary.codes.get(text(action, "action"), -1))
        if not self._vocabulary.may_see(query.user, code):
            return [], []
        self.shortlist(cython.address(query), 0)
        found = self.evidence(cython.address(query), code)
        asked = cython.address(self._sessions.slots[query.slot])
        recent = [asked.recent[i] for i in range(min(asked.length, RECENT))]
        return found, [
            self._vocabulary.names[code] if self._vocabulary.may_see(query.user, code) else "…" for code in recent
        ]

    def _footprints(self) -> tuple:
        """Return the estimated bytes of the model, the vocabulary, the sessions and the tables of rows."""
        return self.footprint(), self._vocabulary.footprint(), self._sessions.footprint(), self._row_bytes

    def _close_all(self, slots: Iterable[int]) -> None:
        for slot in slots:
            self.closing(slot)
            self._sessions.close(slot)
