# mypy: disable-error-code="valid-type, has-type"
"""Cues: what came next in some context of the session so far, counted per goal. `cues.py` says which there are."""

import cython
import numpy as np
from cython.cimports.forehint.core._hashes import digest
from cython.cimports.forehint.core._table import IntTable
from cython.cimports.libc.math import logf

FACTS = (
    *("action", "action-1", "action-2"),
    *("turn-1", "turn-2", "turn-3", "turn-4"),
    *("state", "state-1", "state-2", "first-state"),
    *("next", "next-1", "next-2", "first-next"),
    "position",
)
"""What a cue can be made of. Turns are earlier actions with repeats left out; earlier states leave them out too."""
ACTION = cython.declare(cython.int, FACTS.index("action"))
TURN = cython.declare(cython.int, FACTS.index("turn-1"))
STATE = cython.declare(cython.int, FACTS.index("state"))
NEXT = cython.declare(cython.int, FACTS.index("next"))
POSITION = cython.declare(cython.int, FACTS.index("position"))

MIXER = cython.declare(cython.ulonglong, 0xBF58476D1CE4E5B9)  # from SplitMix64
MAX_CUES = cython.declare(cython.int, 16)
MAX_REMEMBERED = cython.declare(cython.Py_ssize_t, 50_000)  # a longer session forgets which cues it has shown


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def mix(key: cython.ulonglong, value: cython.ulonglong) -> cython.ulonglong:
    key = (key ^ value) * MIXER
    return key ^ (key >> 29)


@cython.final
@cython.cclass
class CueHistory:
    """One session's recent past. For each cue it has a key for the context, and one for context and outcome."""

    layout: cython.const[cython.int][:, ::1]
    facts: cython.ulonglong[16]
    steps: cython.Py_ssize_t
    seen: IntTable
    contexts: cython.ulonglong[16]
    outcomes: cython.ulonglong[16]
    repeated: cython.uchar[16]

    def __init__(self, layout: np.ndarray) -> None:
        """Each line of `layout` is a cue: the fact that is its outcome, then those of its context, then −1s."""
        self.layout = layout
        assert self.layout.shape[0] <= MAX_CUES
        self.restart()

    @cython.cfunc
    def restart(self) -> cython.void:
        self.steps, self.seen = 0, IntTable(8)  # room for ten steps, as growing costs more than a step does
        fact: cython.int
        for fact in range(POSITION + 1):
            self.facts[fact] = 0

    @cython.cfunc
    def push(self, first: cython.int, end: cython.int, value: cython.ulonglong) -> cython.void:
        fact: cython.int
        for fact in range(end - 1, first, -1):
            self.facts[fact] = self.facts[fact - 1]
        self.facts[first] = value

    @cython.cfunc
    def visit(self, first: cython.int, state: cython.ulonglong) -> cython.void:
        if state != self.facts[first]:
            self.push(first, first + 3, state)
        if self.steps == 0:
            self.facts[first + 3] = state

    @cython.ccall
    def advance(self, state: cython.ulonglong, action: cython.ulonglong, next_state: cython.ulonglong) -> cython.void:
        """Take one step, whose labels are given as hashes."""
        if self.facts[ACTION] != self.facts[TURN]:
            self.push(TURN, STATE, self.facts[ACTION])
        self.push(ACTION, TURN, action)
        self.visit(STATE, state)
        self.visit(NEXT, next_state)
        self.steps += 1
        self.facts[POSITION] = cython.cast(cython.int, 2.5 * logf(self.steps))  # 1, 2, 3, 4, 5–7, 8–11, …
        if self.seen.size > MAX_REMEMBERED:
            self.seen = IntTable()
        cue: cython.Py_ssize_t
        part: cython.Py_ssize_t
        for cue in range(self.layout.shape[0]):
            context: cython.ulonglong = mix(MIXER, cue)
            for part in range(1, self.layout.shape[1]):
                if self.layout[cue, part] >= 0:
                    context = mix(context, self.facts[self.layout[cue, part]])
            outcome: cython.ulonglong = mix(context, self.facts[self.layout[cue, 0]])
            known: cython.Py_ssize_t = self.seen.size
            self.repeated[cue] = self.seen.number(outcome) < known
            self.contexts[cue], self.outcomes[cue] = mix(context, self.repeated[cue]), mix(outcome, self.repeated[cue])


@cython.final
@cython.cclass
class CueCounts:
    """How often each key came up with each goal."""

    numbers: IntTable
    indptr: cython.int[::1]
    goals: cython.int[::1]
    counts: cython.float[::1]
    totals: cython.float[::1]
    strengths: cython.float[::1]
    weighted: cython.float[:, ::1]
    is_weighted: cython.uchar[::1]

    def __init__(
        self,
        history: CueHistory,
        steps: cython.const[cython.longlong][:, ::1],
        weights: cython.const[cython.double][::1],
        strengths: np.ndarray,
    ) -> None:
        """Count steps, each (starts a session, state, action, next state, goal)."""
        self.numbers, self.strengths = IntTable(), strengths
        pairs: IntTable = IntTable()
        sums_array = np.zeros(1024, np.float32)
        sums: cython.float[::1] = sums_array
        step: cython.Py_ssize_t
        cue: cython.Py_ssize_t
        side: cython.Py_ssize_t
        for step in range(steps.shape[0]):
            if steps[step, 0]:
                history.restart()
            history.advance(steps[step, 1], steps[step, 2], steps[step, 3])
            if pairs.size + 2 * history.layout.shape[0] > sums.shape[0]:
                sums = sums_array = np.append(sums_array, np.zeros_like(sums_array))
            for cue in range(history.layout.shape[0]):
                for side in range(2):
                    number: cython.longlong = self.numbers.number(
                        history.outcomes[cue] if side else history.contexts[cue]
                    )
                    pair: cython.Py_ssize_t = pairs.number(number << 32 | steps[step, 4])
                    sums[pair] += weights[step]
        found = cython.cast(object, pairs).to_array()
        found = found[np.argsort(found[:, 0])]
        key, counts = found[:, 0] >> 32, sums_array[found[:, 1]]
        self.indptr = np.append(0, np.cumsum(np.bincount(key))).astype(np.int32)
        self.goals, self.counts = found[:, 0].astype(np.int32), counts
        self.totals = np.bincount(key, counts).astype(np.float32)
        self.weighted, self.is_weighted = np.zeros((len(key), 2), np.float32), np.zeros(len(self.totals), np.uint8)

    def score(self, history: CueHistory, columns: cython.const[cython.int][::1], out: cython.float[:, ::1]) -> None:
        """Set `out[feature, columns[g]]` to what the history's last step says for each goal g whose column is not −1.

        That is log(p(outcome | context, g) / p(outcome | context)), with the first chance smoothed toward the second.
        There is a feature for each cue, for its first and its later showings, and for each strength.
        """
        out[:, :] = 0
        cue: cython.Py_ssize_t
        level: cython.Py_ssize_t
        entry: cython.Py_ssize_t
        for cue in range(history.layout.shape[0]):
            context: cython.longlong = self.numbers.get(history.contexts[cue])
            outcome: cython.longlong = self.numbers.get(history.outcomes[cue])
            if outcome < 0 or self.totals[outcome] <= 0:
                continue
            usual: cython.float = self.totals[outcome] / self.totals[context]
            for level in range(self.strengths.shape[0]):
                feature: cython.Py_ssize_t = (2 * cue + history.repeated[cue]) * self.strengths.shape[0] + level
                strength: cython.float = self.strengths[level]
                for entry in range(self.indptr[context], self.indptr[context + 1]):
                    if columns[self.goals[entry]] >= 0:
                        out[feature, columns[self.goals[entry]]] -= logf(1 + self.counts[entry] / strength)
                for entry in range(self.indptr[outcome], self.indptr[outcome + 1]):
                    if columns[self.goals[entry]] >= 0:
                        out[feature, columns[self.goals[entry]]] += logf(1 + self.counts[entry] / (strength * usual))

    @cython.cfunc
    @cython.exceptval(-1)
    def add(
        self,
        key: cython.longlong,
        usual: cython.float,
        sign: cython.float,
        weights: cython.const[cython.float][:, ::1],
        first: cython.Py_ssize_t,
        out: cython.float[:, ::1],
    ) -> cython.int:
        """Add one key's part of `weights @ score` to `out`. It is worked out once, as `weights` never change."""
        entry: cython.Py_ssize_t
        level: cython.Py_ssize_t
        for entry in range(self.indptr[key], self.indptr[key + 1]):
            if not self.is_weighted[key]:
                for level in range(self.strengths.shape[0]):
                    part: cython.float = sign * logf(1 + self.counts[entry] / (self.strengths[level] * usual))
                    self.weighted[entry, 0] += weights[0, first + level] * part
                    self.weighted[entry, 1] += weights[1, first + level] * part
            out[0, self.goals[entry]] += self.weighted[entry, 0]
            out[1, self.goals[entry]] += self.weighted[entry, 1]
        self.is_weighted[key] = True
        return 0


@cython.final
@cython.cclass
class SessionCues:
    """Follows the cues of one live session."""

    counts: CueCounts
    history: CueHistory
    weights: cython.const[cython.float][:, ::1]
    out: cython.float[:, ::1]

    def __init__(self, counts: CueCounts, history: CueHistory, weights: np.ndarray, out: np.ndarray) -> None:
        """`weights` are [summed or fading, feature], and `out` is [summed or fading, goal]."""
        self.counts, self.history, self.weights, self.out = counts, history, weights, out

    def observe(self, state: object, action: object, next_state: object) -> None:
        """Set `out` to the weighted log evidence of one more step."""
        counts: CueCounts = self.counts
        self.history.advance(label_hash(state), label_hash(action), label_hash(next_state))
        self.out[:, :] = 0
        cue: cython.Py_ssize_t
        for cue in range(self.history.layout.shape[0]):
            outcome: cython.longlong = counts.numbers.get(self.history.outcomes[cue])
            if outcome >= 0 and counts.totals[outcome] > 0:
                context: cython.longlong = counts.numbers.get(self.history.contexts[cue])
                first: cython.Py_ssize_t = (2 * cue + self.history.repeated[cue]) * counts.strengths.shape[0]
                counts.add(context, 1, -1, self.weights, first, self.out)
                counts.add(outcome, counts.totals[outcome] / counts.totals[context], 1, self.weights, first, self.out)


@cython.ccall
def label_hash(label: object) -> cython.ulonglong:
    """Return a number for a label that is the same in every process, and not 0."""
    return 1 if label is None else (digest(label) >> 32) + 2
