"""Scores hidden states: against planted modes, and against Markov models on held-out events."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from forehint.core.errors import InputError
from forehint.core.labels import MISSING
from forehint.core.log import Column
from forehint.states import HiddenStates
from forehint.worlds.rows import group_pairs

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from forehint.core.log import Log

MAX_ORDER: Final = 8


class Lookup(NamedTuple):
    """A table of context → likeliest action: its top-1 accuracy on held-out events, and its number of contexts."""

    accuracy: float
    contexts: int


class SplitScore(NamedTuple):
    """Three tables learned from the same events. `markov` is the best order, chosen on the held-out events."""

    unsplit: Lookup
    hidden: Lookup
    markov: Lookup
    order: int

    @property
    def gain_share(self) -> float:
        """What hidden states gain over unsplit ones, as a share of what the Markov model gains, if anything."""
        gain = self.markov.accuracy - self.unsplit.accuracy
        return (self.hidden.accuracy - self.unsplit.accuracy) / gain if gain > 0 else np.nan

    @property
    def context_share(self) -> float:
        """The contexts that hidden states add, as a share of those that the Markov model adds. NaN if it adds none."""
        added = self.markov.contexts - self.unsplit.contexts
        return (self.hidden.contexts - self.unsplit.contexts) / added if added else np.nan


def score_splits(log: Log, held_out: NDArray[np.bool_], hidden: HiddenStates | None = None) -> SplitScore:
    """Teach `hidden` the events that are not held out, and score it on the others, which must end their sessions.

    A Markov model of order n reads the state and the n − 1 steps before it, and backs off to the longest context seen.
    """
    if held_out.all() or not held_out.any():
        raise InputError("Scoring hidden states needs some events to learn from and some that are held out.")
    actions, visible = log.actions.codes, log.with_transitions().column("state").codes
    commonest = np.full(len(log), np.bincount(actions[~held_out]).argmax())
    guesses, size = _look_up(visible, actions, held_out, commonest)

    def scored(guesses: NDArray[np.int64], contexts: int) -> Lookup:
        return Lookup(float((guesses == actions)[held_out].mean()), contexts)

    markov = [scored(guesses, size)]
    names = (hidden or HiddenStates()).learn(log.take(~held_out)).transform(log).column("state").codes
    split = scored(*_look_up(names, actions, held_out, guesses))
    for contexts in _longer_contexts(log, visible):
        guesses, size = _look_up(contexts, actions, held_out, guesses)
        markov.append(scored(guesses, markov[-1].contexts + size))
    best = int(np.argmax([table.accuracy for table in markov]))
    return SplitScore(markov[0], split, markov[best], best + 1)


def _longer_contexts(log: Log, visible: NDArray[np.int32]) -> Iterator[NDArray[np.int64]]:
    """Yield each event's context for orders 2 to `MAX_ORDER`; `MISSING` where the session is too young for one."""
    steps = _paired(visible, log.actions.codes)
    contexts = visible.astype(np.int64)
    for _ in range(MAX_ORDER - 1):
        steps = log.sessions.previous(steps)
        contexts = np.where(steps == MISSING, MISSING, _paired(contexts, steps))
        yield contexts


def _look_up(
    contexts: NDArray[np.integer], actions: NDArray[np.int32], held_out: NDArray[np.bool_], fallback: NDArray[np.int64]
) -> tuple[NDArray[np.int64], int]:
    """Return each event's likeliest action given its context, or its fallback; and the number of contexts learned."""
    learned, width = ~held_out & (contexts != MISSING), int(actions.max()) + 1
    pairs, counts = np.unique(contexts[learned].astype(np.int64) * width + actions[learned], return_counts=True)
    context, action = np.divmod(pairs[np.argsort(-counts, kind="stable")], width)
    known, first = np.unique(context, return_index=True)
    table = np.full(contexts.max() + 2, MISSING)
    table[known] = action[first]
    return np.where(table[contexts] == MISSING, fallback, table[contexts]), len(known)


def _paired(first: NDArray[np.integer], second: NDArray[np.integer]) -> NDArray[np.int64]:
    """Number the distinct pairs of codes."""
    return group_pairs(first, second + 1)[2].astype(np.int64)


def adjusted_rand_index(found: Iterable[str | None], planted: Iterable[str | None]) -> float:
    """Return how well two labellings group the same events: 1 if alike, about 0 by chance (Hubert and Arabie 1985)."""
    first, second = Column.of(found).codes + 1, Column.of(planted).codes + 1
    if len(first) != len(second):
        raise InputError(f"The labellings must be equally long, but have {len(first)} and {len(second)} labels.")
    groupings = np.bincount(_paired(first, second)), np.bincount(first), np.bincount(second), np.array([len(first)])
    both, in_first, in_second, every = (float(sizes @ (sizes - 1.0)) for sizes in groupings)
    expected, most = in_first * in_second / max(every, 1), (in_first + in_second) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)
