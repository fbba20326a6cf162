# mypy: disable-error-code="valid-type, has-type, index"
"""Maximum coverage over sampled paths: the few jumps that together save the most."""

import cython
import numpy as np

MAX_SWAP_ROUNDS = 3


def best_cover(
    walks: cython.const[cython.Py_ssize_t][::1],
    targets: cython.const[cython.Py_ssize_t][::1],
    savings: cython.const[cython.double][::1],
    k: int,
) -> list:
    """Return at most k (target, total saving) with nearly the largest Σ over walks of the best saving on that walk.

    Each (walk, target) occurs once, and targets are small numbers. The greedy choice is within 1 − 1/e of the best,
    and swaps then improve on it.
    """
    if targets.shape[0] == 0:
        return []
    added: cython.double[::1] = np.empty(np.max(targets) + 1)
    slots: cython.Py_ssize_t = min(k, added.shape[0])
    table = np.zeros((slots, np.max(walks) + 1))
    saved: cython.double[:, ::1] = table
    chosen = [-1] * slots
    slot: cython.Py_ssize_t
    at: cython.Py_ssize_t
    for _ in range(1 + MAX_SWAP_ROUNDS):
        before = chosen.copy()
        for slot in range(slots):
            saved[slot, :] = 0
            by_others: cython.double[::1] = table.max(axis=0)
            added[:] = 0
            for at in range(targets.shape[0]):
                added[targets[at]] += max(savings[at] - by_others[walks[at]], 0)
            best: cython.Py_ssize_t = np.argmax(added)
            chosen[slot] = best = best if added[best] > 0 else -1
            for at in range(targets.shape[0]):
                if targets[at] == best:
                    saved[slot, walks[at]] = savings[at]
        if chosen == before:
            break
    totals = np.bincount(table.argmax(axis=0), table.max(axis=0), slots)
    return [(chosen[slot], float(totals[slot])) for slot in np.argsort(-totals) if totals[slot] > 0]
