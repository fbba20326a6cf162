# mypy: disable-error-code="valid-type, has-type"
"""Checks and indexes a world's rows."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs

ONE, LARGEST = 0x3FF0000000000000, 0x7FEFFFFFFFFFFFFF
"""The bits of 1.0 and of the largest finite double. Those of the doubles from 0 up are in the same order as they."""


@cython.cfunc
@cython.exceptval(-1)
@cython.boundscheck(False)  # with checks, or with comparisons in place of bits, the loops are not vectorised
def _is_plain_graph(data: cython.double[::1], indptr: cython.int[::1], costs: cython.double[::1]) -> cython.int:
    """Say whether every row has one sure outcome and a valid cost."""
    chances: cython.longlong[::1] = np.asarray(data).view(np.longlong)
    prices: cython.longlong[::1] = np.asarray(costs).view(np.longlong)
    one: cython.longlong = ONE
    largest: cython.ulonglong = LARGEST
    unsure: cython.longlong = 0
    signs: cython.ulonglong = 0
    shifted: cython.int = 0
    row: cython.int
    for row in range(costs.shape[0]):
        unsure |= chances[row] ^ one
        signs |= prices[row] | (largest - prices[row])
        shifted |= indptr[row] ^ row
    return not (unsure or shifted or signs >> 63)


def tidy(
    data: cython.double[::1],
    indices: cython.int[::1],
    indptr: cython.int[::1],
    costs: cython.double[::1],
    tolerance: cython.double,
) -> tuple[int, bool]:
    """Scale each row to sum to one. Return the first wrong row or -1, and whether all are sorted and free of zeros."""
    if data.shape[0] == costs.shape[0] > 0 and _is_plain_graph(data, indptr, costs):
        return -1, True
    canonical: cython.bint = True
    row: cython.Py_ssize_t
    entry: cython.int
    for row in range(costs.shape[0]):
        if not 0 <= costs[row] < INFINITY:
            return row, False
        total: cython.double = 0
        least: cython.double = 1
        last: cython.int = -1
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry]
            least = min(least, data[entry])
            canonical &= indices[entry] > last
            last = indices[entry]
        if not (least >= 0 and fabs(total - 1) <= tolerance):
            return row, False
        canonical &= least > 0
        if total != 1:
            for entry in range(indptr[row], indptr[row + 1]):
                data[entry] /= total
    return -1, canonical


def offsets_of(row_states: cython.int[::1], size: cython.Py_ssize_t) -> np.ndarray:
    """Return where each state's rows start, and where the last state's end. The rows are in order of state."""
    result = np.zeros(size + 1, np.int32)
    offsets: cython.int[::1] = result
    at: cython.Py_ssize_t
    first: cython.Py_ssize_t
    rows: cython.Py_ssize_t = row_states.shape[0]
    for first in range(0, rows, 4):  # four rows with no change of state among or after them need no look
        if first + 4 >= rows or row_states[first] != row_states[first + 4]:
            for at in range(first, min(first + 4, rows)):
                offsets[row_states[at] + 1] = at + 1
    for at in range(size):
        offsets[at + 1] = max(offsets[at + 1], offsets[at])
    return result
