# mypy: disable-error-code="valid-type, has-type, index"
"""Gauss-Seidel sweeps over the Markov chains of eight goals' policies at once, one in each vector lane.

A sweep works out how far each value moves from how far the others last did. Unlike a backup of the values themselves,
that does not drown in the rounding of single precision as the moves get small.

The loops over lanes have literal bounds and no bounds checks, as the compiler would not vectorise them otherwise.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabsf
from cython.cimports.libc.string import memcpy

LANES = 8
NEGLIGIBLE = cython.declare(cython.float, 1e-15)  # a smaller move would soon be subnormal, and slow


def downstream_first(favourite: cython.const[cython.int][::1]) -> Any:
    """Return the states in an order in which each comes after its `favourite` successor, except on cycles."""
    order = np.empty(favourite.shape[0], np.int32)
    placed: cython.int[::1] = order
    seen: cython.uchar[::1] = np.zeros(favourite.shape[0], np.uint8)
    end: cython.Py_ssize_t = 0
    start: cython.int
    at: cython.Py_ssize_t
    for start in range(favourite.shape[0]):
        begin: cython.Py_ssize_t = end
        state: cython.int = start
        while not seen[state]:
            placed[end], seen[state] = state, True
            end, state = end + 1, favourite[state]
        for at in range((end - begin) // 2):
            placed[begin + at], placed[end - 1 - at] = placed[end - 1 - at], placed[begin + at]
    return order


@cython.final
@cython.cclass
class Chains:
    """Each state has two numbers in each lane: the cost until the walk ends, and the chance that it ends in failure.

    States are renumbered by their places in the order of the sweeps.
    """

    starts: cython.int[::1]
    targets: cython.int[::1]
    weights: cython.float[:, ::1]
    values: cython.float[:, :, ::1]
    moves: cython.float[:, :, ::1]
    """How the values moved in the latest sweep."""
    before: cython.float[:, :, ::1]
    """How they moved in the sweep before. Until the first, it is what each state adds to its successors' values."""
    begun: cython.bint

    @cython.boundscheck(False)
    def __init__(
        self,
        world: Any,
        order: cython.const[cython.int][::1],
        policies: cython.const[cython.float][:, ::1],
        hops: cython.const[cython.float][:, ::1],
        values: cython.float[:, :, ::1],
    ) -> None:
        """Take policies as [row, lane]. A walk ends where `hops[state, lane]` is 0, and fails where it is infinite.

        The sweeps fill in `values`, which starts at 0 and is [place, cost or chance of failure, lane].
        """
        if not policies.shape[1] == hops.shape[1] == values.shape[2] == LANES:
            raise ValueError("there must be a goal for each lane")
        self.values, self.moves, self.before = values, np.zeros_like(values), np.empty_like(values)
        offsets: cython.const[cython.int][::1] = world.offsets
        indptr: cython.const[cython.int][::1] = world.rows.indptr
        targets: cython.const[cython.int][::1] = world.rows.indices
        chances: cython.const[cython.double][::1] = world.rows.data
        costs: cython.const[cython.double][::1] = world.costs
        self.starts = np.zeros(order.shape[0] + 1, np.int32)
        places: cython.int[::1] = np.empty(order.shape[0], np.int32)
        self.targets = np.empty(targets.shape[0], np.int32)
        self.weights = np.empty((targets.shape[0], LANES), np.float32)
        paid = cython.declare(cython.double[8])
        leave = cython.declare(cython.double[8])
        tries = cython.declare(cython.float[8])
        place: cython.Py_ssize_t
        row: cython.Py_ssize_t
        entry: cython.Py_ssize_t
        lane: cython.Py_ssize_t
        edge: cython.Py_ssize_t = 0
        with cython.nogil:
            for place in range(order.shape[0]):
                places[order[place]] = place
            for place in range(order.shape[0]):
                state: cython.int = order[place]
                for lane in range(8):
                    paid[lane] = leave[lane] = 0
                for row in range(offsets[state], offsets[state + 1]):
                    for lane in range(8):
                        paid[lane] += costs[row] * policies[row, lane]
                    for entry in range(indptr[row], indptr[row + 1]):
                        if targets[entry] != state:
                            self.targets[edge] = places[targets[entry]]
                            for lane in range(8):
                                self.weights[edge, lane] = chances[entry] * policies[row, lane]
                                leave[lane] += self.weights[edge, lane]
                            edge += 1
                self.starts[place + 1] = edge
                for lane in range(8):  # self-loops are solved in closed form
                    tries[lane] = 1 / leave[lane] if 0 < hops[state, lane] < INFINITY else 0
                    self.before[place, 0, lane] = paid[lane] * tries[lane]
                    self.before[place, 1, lane] = hops[state, lane] == INFINITY
                for entry in range(self.starts[place], edge):
                    for lane in range(8):
                        self.weights[entry, lane] *= tries[lane]

    @cython.boundscheck(False)
    @cython.initializedcheck(False)
    def sweep(self, judged: cython.bint) -> None:
        """Back up every state. Only a sweep that is `judged` may be followed by `progress` and `leap`."""
        sums = cython.declare(cython.float[16])
        place: cython.Py_ssize_t
        edge: cython.Py_ssize_t
        lane: cython.Py_ssize_t
        first: cython.bint = not self.begun
        self.begun = True
        with cython.nogil:
            for place in range(self.values.shape[0]):
                before: cython.p_float = cython.address(self.before[place, 0, 0])
                for lane in range(16):
                    sums[lane] = before[lane] if first else 0
                for edge in range(self.starts[place], self.starts[place + 1]):
                    weights: cython.p_float = cython.address(self.weights[edge, 0])
                    ahead: cython.p_float = cython.address(self.moves[self.targets[edge], 0, 0])
                    for lane in range(8):
                        sums[lane] += weights[lane] * ahead[lane]
                        sums[8 + lane] += weights[lane] * ahead[8 + lane]
                value: cython.p_float = cython.address(self.values[place, 0, 0])
                move: cython.p_float = cython.address(self.moves[place, 0, 0])
                if judged:
                    memcpy(before, move, cython.sizeof(sums))
                for lane in range(16):
                    move[lane] = 0 if fabsf(sums[lane]) < NEGLIGIBLE else sums[lane]
                for lane in range(16):
                    value[lane] += sums[lane]

    @cython.boundscheck(False)
    @cython.initializedcheck(False)
    def progress(self) -> Any:
        """Return the latest sweep's largest move, and the products a·a, a·b and b·b of the moves before and in it."""
        largest = cython.declare(cython.float[16])
        old = cython.declare(cython.double[16])
        both = cython.declare(cython.double[16])
        new = cython.declare(cython.double[16])
        place: cython.Py_ssize_t
        lane: cython.Py_ssize_t
        for lane in range(16):
            largest[lane] = old[lane] = both[lane] = new[lane] = 0
        with cython.nogil:
            for place in range(self.values.shape[0]):
                before: cython.p_float = cython.address(self.before[place, 0, 0])
                latest: cython.p_float = cython.address(self.moves[place, 0, 0])
                for lane in range(16):
                    a: cython.double = before[lane]
                    b: cython.double = latest[lane]
                    largest[lane] = max(largest[lane], fabsf(latest[lane]))
                    old[lane] += a * a
                    both[lane] += a * b
                    new[lane] += b * b
        return np.reshape([largest, old, both, new], (4, 2, LANES))

    @cython.boundscheck(False)
    @cython.initializedcheck(False)
    def leap(self, factors: cython.const[cython.float][:, ::1]) -> None:
        """Go on along the line through the last two sweeps' results, by `factors` times the distance between them."""
        factor: cython.pointer[cython.const[cython.float]] = cython.address(factors[0, 0])
        place: cython.Py_ssize_t
        lane: cython.Py_ssize_t
        with cython.nogil:
            for place in range(self.values.shape[0]):
                value: cython.p_float = cython.address(self.values[place, 0, 0])
                move: cython.p_float = cython.address(self.moves[place, 0, 0])
                before: cython.p_float = cython.address(self.before[place, 0, 0])
                for lane in range(16):
                    value[lane] += factor[lane] * move[lane]
                for lane in range(16):
                    move[lane] += factor[lane] * (move[lane] - before[lane])
