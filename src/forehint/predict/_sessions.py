# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type"
"""What is remembered of each open session. Ids, states and details are kept only as hashes."""

import cython
import numpy as np
from cython.cimports.forehint.core._table import IntTable
from cython.cimports.forehint.predict._sessions import (
    BLANK,
    HISTORY,
    IMAGINED,
    MAX_DETAILS,
    MAX_ORDER,
    PAUSE,
    TOPICS,
    Session,
    Step,
)
from cython.cimports.libc.math import ilogb, isnan
from cython.cimports.libc.string import memmove

from forehint.core.labels import recode
from forehint.predict import tables

FOLD = 0xD1342543DE82EF95  # hashes are joined as a·FOLD + b, modulo 2⁶⁴
SESSION = tables.record(
    **dict.fromkeys(["key", "user_key"], "u8"),
    last=("u8", (MAX_ORDER + 1,)),
    long_past=("u8", (2,)),
    **dict.fromkeys(["before_last", "bag", "bits", "burst", "burst_before", "state"], "u8"),
    **dict.fromkeys(["touched", "length", "replay_place"], "i8"),
    **dict.fromkeys(["start", "time"], "f8"),
    **dict.fromkeys(["gap", "gap_before", "learned", "mark"], "i4"),
    recent=("i4", (HISTORY,)),
    **dict.fromkeys(["verb", "topic"], "u4"),
    topics=("u4", (TOPICS,)),
    **dict.fromkeys(["detail", "first_detail", "other_detail", "detail_run"], ("u4", (MAX_DETAILS,))),
)
RUN_LIMIT = cython.declare(cython.uint, 4)


def octave(seconds: cython.double) -> cython.int:
    """Number a duration by doubling: 0 for unknown, 1 for under a second, 2 for under two, and so on."""
    if isnan(seconds):
        return 0
    return 1 if seconds < 1 else 2 + ilogb(min(seconds, 1e12))


class OpenSessions:
    """Slots of sessions, found by the hash of (user, session)."""

    def __init__(self) -> None:
        self._fill(np.zeros(0, SESSION))

    def _fill(self, rows: np.ndarray) -> None:
        """Start again with these sessions, in the slots after `IMAGINED`."""
        slots = np.zeros(IMAGINED + 1 + len(rows), SESSION)
        slots["recent"] = slots["mark"] = -1
        slots["start"] = slots["time"] = np.nan
        slots[IMAGINED + 1 :] = rows
        self.slots, self.used, self.free, self.index = slots, len(slots), BLANK, IntTable()
        self.clock = rows["touched"].max(initial=0)
        for slot in range(IMAGINED + 1, self.used):
            self.index.put(self.slots[slot].key, slot)

    def find(self, key: cython.ulonglong, user_key: cython.ulonglong) -> cython.int:
        """Return the slot of a session, or `BLANK`. Ids that collide never show one user another's session."""
        slot: cython.int = self.index.get(key)
        return slot if slot >= 0 and self.slots[slot].user_key == user_key else BLANK

    def open(self, key: cython.ulonglong, user_key: cython.ulonglong) -> cython.int:
        """Begin a session and return its slot."""
        slot: cython.int = self.index.get(key)
        if slot < 0 and self.free != BLANK:
            slot, self.free = self.free, self.slots[self.free].mark
        elif slot < 0:
            slot = self.used
            if slot == self.slots.shape[0]:
                with cython.gil:
                    self.slots = tables.with_reserve(self.slots)
            self.used += 1
        self.slots[slot] = self.slots[BLANK]
        self.slots[slot].key, self.slots[slot].user_key = key, user_key
        self.index.put(key, slot)
        return slot

    def close(self, slot: cython.int) -> cython.int:
        """Free a slot."""
        self.index.remove(self.slots[slot].key)
        self.slots[slot] = self.slots[BLANK]
        self.slots[slot].mark, self.free = self.free, slot
        return 0

    def advance(self, slot: cython.int, step: cython.pointer[Step], learned: cython.bint) -> cython.int:
        """Move a session past one event."""
        session: cython.pointer[Session] = cython.address(self.slots[slot])
        key: cython.ulonglong = step.label.key
        bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (key >> 58)
        i: cython.int
        session.bag |= bit
        session.bits = session.bits << 6 | key >> 58
        session.before_last = session.last[1]
        session.long_past[0] = session.long_past[0] * (FOLD << 4) + key
        session.long_past[1] = session.long_past[1] * (FOLD << 2) + key
        for i in range(MAX_ORDER, 0, -1):
            session.last[i] = session.last[i - 1] * FOLD + key
        memmove(session.recent + 1, session.recent, (HISTORY - 1) * cython.sizeof(cython.int))
        for i in range(TOPICS - 1, 0, -1):
            session.topics[i] = session.topics[i - 1]
        session.recent[0], session.topics[0] = step.action, step.label.topic
        session.verb, session.topic = step.label.verb, step.label.topic or session.topic

        for i in range(step.n_details):
            if step.details[i] == session.detail[i]:
                session.detail_run[i] = min(session.detail_run[i] + 1, RUN_LIMIT)
            else:
                session.other_detail[i], session.detail[i] = session.detail[i], step.details[i]
                session.detail_run[i] = 0
            session.first_detail[i] = session.first_detail[i] or step.details[i]

        if not isnan(step.time):
            session.gap_before, session.gap = session.gap, octave(step.time - session.time)
            if step.time - session.time >= PAUSE:
                session.burst_before, session.burst = session.burst, 0
            session.burst |= bit
            session.time = step.time
            if isnan(session.start):
                session.start = step.time
        session.state, session.learned = step.state, learned
        session.length += 1
        if slot != IMAGINED:
            self.clock += 1
            session.touched = self.clock
        return 0

    def footprint(self) -> cython.Py_ssize_t:
        """Estimate the bytes in use, with room to grow."""
        return self.index.size * cython.sizeof(Session) * 2

    def rows(self) -> np.ndarray:
        """Return every slot. Changes to it change the sessions."""
        return tables.array(self.slots)[: self.used]

    def open_slots(self) -> np.ndarray:
        """Return the slots in use, the longest idle first."""
        slots = self.index.to_array()[:, 1]
        return slots[np.argsort(self.rows()["touched"][slots])]

    def relabel(self, label_map: np.ndarray) -> None:
        """Follow a renumbering of the labels."""
        slots, recent = self.open_slots(), self.rows()["recent"]
        recent[slots] = recode(recent[slots], label_map)

    def to_state(self) -> dict:
        """Return what `restore` needs."""
        return tables.to_fields(self.rows()[self.open_slots()])

    def restore(self, state: dict, n_labels: int) -> None:
        """Take over saved sessions. They get the slots after `IMAGINED`, in the order of `open_slots`."""
        recent = np.full((len(state["recent"]), HISTORY), -1, np.int32)
        recent[:, : state["recent"].shape[1]] = state["recent"]  # format 1 kept fewer
        rows = tables.from_fields({**state, "recent": recent}, SESSION)
        if ((rows["recent"] < -1) | (rows["recent"] >= n_labels)).any():
            raise ValueError("a session holds an unknown action")
        self._fill(rows)
