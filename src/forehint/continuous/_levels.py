# mypy: disable-error-code="valid-type, has-type"
"""Optimal k-means in one dimension (Wang and Song 2011), in O(k n log n) by divide and conquer."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY


@cython.cclass
class Clustering:
    """Groups distinct, sorted, weighted values into runs with the least sum of squared errors."""

    weight: cython.double[::1]  # of the first i values
    moment: cython.double[::1]
    score: cython.double[:, ::1]  # [groups, i]: the best Σ (group's moment)² / (group's weight) for the first i values
    start: cython.int[:, ::1]  # [groups, i]: where the last of those groups starts

    def __init__(self, values: np.ndarray, weights: np.ndarray, groups: int) -> None:
        self.weight = np.append(0.0, np.cumsum(weights))
        self.moment = np.append(0.0, np.cumsum(weights * (values - np.average(values, weights=weights))))
        self.score = np.zeros((groups + 1, len(values) + 1))
        self.start = np.zeros((groups + 1, len(values) + 1), np.int32)
        for count in range(1, groups + 1):
            self._fill(count, count, len(values), count - 1, len(values) - 1 if count > 1 else 0)

    @cython.cfunc
    @cython.exceptval(-1)
    def _fill(
        self,
        groups: cython.Py_ssize_t,
        first: cython.Py_ssize_t,
        last: cython.Py_ssize_t,
        earliest: cython.Py_ssize_t,
        latest: cython.Py_ssize_t,
    ) -> cython.int:
        """Solve prefixes `first` to `last`. The last group's start never falls as the prefix grows."""
        if first > last:
            return 0
        stop: cython.Py_ssize_t = (first + last) // 2
        self.score[groups, stop] = -INFINITY
        start: cython.Py_ssize_t
        for start in range(earliest, min(latest + 1, stop)):
            moment: cython.double = self.moment[stop] - self.moment[start]
            score: cython.double = self.score[groups - 1, start] + moment**2 / (self.weight[stop] - self.weight[start])
            if score > self.score[groups, stop]:
                self.score[groups, stop], self.start[groups, stop] = score, start
        self._fill(groups, first, stop - 1, earliest, self.start[groups, stop])
        return self._fill(groups, stop + 1, last, self.start[groups, stop], latest)

    def starts(self) -> list[int]:
        """Return the position of each group's first value."""
        starts = [self.start.shape[1] - 1]
        groups: cython.Py_ssize_t
        for groups in range(self.start.shape[0] - 1, 0, -1):
            starts.insert(0, self.start[groups, cython.cast(cython.Py_ssize_t, starts[0])])
        return starts[: len(starts) - 1]
