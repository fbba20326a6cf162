"""What keeps a next-action model in order: feeding it logs, making room, merging and its saved state."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forehint.core._hashes import digest
from forehint.core.audience import MIN_USERS
from forehint.core.errors import InputError
from forehint.core.model import Model, State
from forehint.core.values import Id, as_label
from forehint.predict import tables
from forehint.predict._learner import Learner
from forehint.predict.replay import Replay

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from forehint.core.log import Log
    from forehint.core.progress import Progress

_CHUNK = 16_384  # events between reports of progress, at which other threads get a turn
_ROOM_SHARE, _MOST_ROOM = 0.2, 4e5  # making room frees this share of the cap, or else so many bytes


class Upkeep(Learner, Model):
    """The private half of `NextActionModel`. But for `_feed` and `to_state`, its methods expect the lock to be held."""

    settings: dict[str, Any]
    """The keywords that the model was made with."""

    _most_parts = 16
    """Into so many parts habits are cut for thinning. Each thinning walks through the whole model."""

    # A model's kernel supplies these: follow a renumbering of users and labels (and drop its less useful half), drop an
    # action from what is one user's own, save, and restore.
    _renumber: Callable[[np.ndarray, np.ndarray, bool], None]
    _unlearn: Callable[[int, int], None]
    _memory: Callable[[], State]
    _recall: Callable[[State], None]

    def _feed(
        self, log: Log, order: NDArray[np.int64] | None, outside: Iterable[Id], learn: bool, k: int, progress: Progress
    ) -> Replay:
        """Feed the events in some `order`, or else all of them in that of the log. With k > 0, score each first."""
        from forehint.predict._replay import Feed

        closes = np.zeros(len(log), bool)
        if log.session is not None or not learn:
            closes[log.sessions.last] = True
        replay = Replay.blank(log.rows if k else np.arange(0))
        history_only = {
            as_label(action, "action") for action in ([outside] if isinstance(outside, str | int) else outside)
        }
        with self._lock:
            if learn:
                self._admit_details(log)
            feed = Feed(self, log, closes, history_only, learn)
        total = len(log if order is None else order)
        for start in range(0, total, _CHUNK):
            stop = min(start + _CHUNK, total)
            events = np.arange(start, stop) if order is None else order[start:stop]
            with self._lock:
                feed.run(events, k, replay)
            if learn and (log.args or self._bindings.sessions.rows):
                self._feed_args(log, events, closes, history_only)
            progress(stop, total)
        return replay

    def _admit_details(self, log: Log) -> None:
        for name, column in log.details.items():
            givers = np.full(len(log), -1, np.int32) if log.user is None else log.user.codes
            givers, people = givers[column.codes >= 0], list[int]()
            uses = len(givers)
            while len(givers) and len(people) < MIN_USERS:
                user = None if log.user is None or givers[0] < 0 else log.user.labels[givers[0]]
                people.append(self._keys(user, None)[0])
                givers = givers[1:] if user is None else givers[givers != givers[0]]
            self._details.admit(name, people or [0], uses, log.details)
        self._count_details()

    def _feed_args(
        self, log: Log, events: NDArray[np.int64], closes: NDArray[np.bool_], history_only: set[str]
    ) -> None:
        """Learn the arguments of some events. No prediction of an action reads them, so they can follow apart."""
        wanted = closes[events]
        for column in log.args.values():
            wanted |= column.codes[events] >= 0
        for event in events[wanted].tolist():
            args = {name: value for name, column in log.args.items() if (value := column[event]) is not None}
            action = log.actions.labels[log.actions.codes[event]]
            session = self._keys(*(None if ids is None else ids[event] for ids in (log.user, log.session)))
            with self._lock:
                if args:
                    self._bindings.observe(session, self._vocabulary.key_of(action), args, action not in history_only)
                if closes[event]:
                    self._bindings.sessions.pop(session)
                self._weigh_rows()

    def _keep(self, habits: NDArray[np.bool_]) -> None:
        """Keep the marked habits, and the users and labels that still have one."""
        self._follow(*self._vocabulary.keep(habits))

    def _follow(self, user_map: np.ndarray, label_map: np.ndarray) -> None:
        """Follow a renumbering of the vocabulary."""
        if not tables.is_identity(label_map):
            self._sessions.relabel(label_map)
        self._renumber(user_map, label_map, False)
        self._generation += 1
        if not self._vocabulary.n_habits:
            self._ancestors.clear()

    def _make_room(self) -> None:
        """Thin whatever is largest, until there is room: the contexts, the habits, the idle sessions or a table."""
        while sum(sizes := self._footprints()) > self._max_bytes - min(_ROOM_SHARE * self._max_bytes, _MOST_ROOM):
            model, _, sessions, rows = sizes
            if rows == max(sizes):
                max(self._rows.values(), key=lambda table: table.bytes).halve()
                self._row_bytes = sum(table.bytes for table in self._rows.values())
                continue
            if sessions == max(sizes):
                slots = self._sessions.open_slots()
                self._close_all(slots[: (len(slots) + 1) // 2])
                continue
            self._begin_epoch(self._vocabulary.epoch + 1)
            if model == max(sizes):
                users, labels = self._vocabulary.n_users, self._vocabulary.n_labels
                self._renumber(np.arange(users, dtype=np.int32), np.arange(labels, dtype=np.int32), True)
            else:
                self._follow(*self._vocabulary.thin(self._most_parts))

    def _check_unrelated(self, theirs: State) -> None:
        """Refuse to merge a saved state that has a past in common with this model."""
        if not set(self._ancestry()).isdisjoint(theirs["ancestors"]):
            raise InputError(
                "These models have a past in common, which merging would count twice. Merge only models that began "
                "empty and learned from different events. To share one model among processes, use forehint.connect."
            )

    def _ancestry(self) -> list[int]:
        """Return marks that every copy of this model has. Its own hashes what it knew when first copied."""
        if self._vocabulary.n_habits and not self._ancestors:
            self._ancestors.add(self._past ^ digest(repr(list(self._details))))
        return sorted(self._ancestors)

    def _merge_common(self, theirs: State) -> tuple[np.ndarray, np.ndarray]:
        """Add the parts of a saved state that every model has. Return the codes that its users and labels have here."""
        self._details.merge(theirs["details"])
        self._count_details()
        self._ancestors.update(theirs["ancestors"])
        self._endings.add(theirs["endings"])
        self._bindings.merge(theirs["rows"])
        for name in ("picks", "dismissals"):
            self._rows[name].add(theirs["rows"][name])
        self._row_bytes = sum(table.bytes for table in self._rows.values())
        return self._vocabulary.merge(theirs["vocabulary"])

    def to_state(self) -> State:
        with self._lock:
            return {
                "settings": self.settings,
                "ancestors": self._ancestry(),
                "vocabulary": self._vocabulary.to_state(),
                "sessions": self._sessions.to_state(),
                "endings": self._endings.to_state(),
                "details": self._details.to_state(),
                "rows": {name: table.to_state() for name, table in self._rows.items()},
                "memory": self._memory(),
            }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "roster" in state:
            state = _from_format_1(state)
        model = cls(**state["settings"])
        model._ancestors.update(state["ancestors"])
        model._vocabulary.restore(state["vocabulary"])
        model._sessions.restore(state["sessions"], len(model._vocabulary.names))
        model._endings.add(state["endings"])
        model._details.restore(state["details"])
        model._count_details()
        model._recall(state["memory"])
        for name, rows in state["rows"].items():
            model._rows[name].add(rows)
        model._row_bytes = sum(table.bytes for table in model._rows.values())
        return model


def _from_format_1(state: State) -> State:
    """Return a format 1 state in today's form. Its details have their only user's hash or 0, and a freed one a NUL."""
    vocabulary = state["roster"]
    content = repr([vocabulary["labels"], vocabulary["users"]]).encode() + vocabulary["habits"]["count"].tobytes()
    return {
        **state,
        "ancestors": [zlib.crc32(content)] if vocabulary["labels"] else [],
        "vocabulary": {**vocabulary, "renamed": []},
        "endings": state["outlook"],
        "details": [
            [None if name[:1] == "\0" else name, [only] if only else None, 1] for name, only in state["details"]
        ],
        "rows": {},
    }
