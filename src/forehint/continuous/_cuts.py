# mypy: disable-error-code="valid-type, has-type"
"""Finds where to cut a box of samples, and which box a point lies in."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, log

COARSE_CUTS = cython.declare(cython.Py_ssize_t, 32)  # tried on each feature, then ever closer around the best one


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def x_log_x(x: cython.double) -> cython.double:
    return x * log(x) if x > 1e-9 else 0.0


@cython.cclass
class Boxes:
    """Sample i adds `amounts[i, j]` to the target `targets[i, j]`. A box is a range of each row of `order`.

    A box of n samples whose targets sum to S scores Σ S·log(S / n). That is the log-likelihood of classes, where the
    amounts are 1, and the Poisson log-likelihood of other amounts. A cut gains what it adds to the score.
    """

    features: cython.double[:, ::1]  # [feature, sample]
    order: cython.int[:, ::1]  # for each feature, the samples by box and then by value
    targets: cython.int[:, ::1]
    amounts: cython.double[:, ::1]
    least: cython.Py_ssize_t  # samples on either side of a cut
    total: cython.double[::1]
    left: cython.double[::1]
    present: cython.int[::1]  # the targets that occur in the box
    present_count: cython.Py_ssize_t
    goes_left: cython.uchar[::1]
    spare: cython.int[::1]
    best_score: cython.double
    best_feature: cython.Py_ssize_t
    best_cut: cython.Py_ssize_t

    def __init__(
        self, features: np.ndarray, order: np.ndarray, targets: np.ndarray, amounts: np.ndarray, least: int
    ) -> None:
        self.features, self.order, self.targets, self.amounts, self.least = features, order, targets, amounts, least
        width = int(targets.max()) + 1
        self.total, self.left, self.present = np.zeros(width), np.zeros(width), np.zeros(width, np.int32)
        self.goes_left, self.spare = np.zeros(len(targets), np.uint8), np.zeros(len(targets), np.int32)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def _score(self, on_left: cython.Py_ssize_t, on_right: cython.Py_ssize_t) -> cython.double:
        score: cython.double = 0
        left_mass: cython.double = 0
        right_mass: cython.double = 0
        i: cython.Py_ssize_t
        for i in range(self.present_count):
            left: cython.double = self.left[self.present[i]]
            right: cython.double = self.total[self.present[i]] - left
            score += x_log_x(left) + x_log_x(right)
            left_mass += left
            right_mass += right
        return score - left_mass * log(max(on_left, 1)) - right_mass * log(on_right)

    @cython.cfunc
    @cython.exceptval(-1)
    def _scan(
        self,
        feature: cython.Py_ssize_t,
        start: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
        first: cython.Py_ssize_t,
        last: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
    ) -> cython.int:
        """Try cuts from `first` to `last`, at least `stride` apart, and never between equal values."""
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        for i in range(self.present_count):
            self.left[self.present[i]] = 0
        due: cython.Py_ssize_t = max(first, start + self.least)
        for i in range(start, min(last, stop - self.least)):
            sample: cython.Py_ssize_t = self.order[feature, i]
            for j in range(self.targets.shape[1]):
                self.left[self.targets[sample, j]] += self.amounts[sample, j]
            if i + 1 >= due and self.features[feature, sample] < self.features[feature, self.order[feature, i + 1]]:
                due = i + 1 + stride
                score: cython.double = self._score(i + 1 - start, stop - i - 1)
                if score > self.best_score:
                    self.best_score, self.best_feature, self.best_cut = score, feature, i + 1
        return 0

    def best(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> tuple[float, int, int, int]:
        """Return the gain (-inf for none), feature and position of the best cut, and how many targets occur."""
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        for i in range(self.present_count):
            self.total[self.present[i]] = self.left[self.present[i]] = 0
        self.present_count = 0
        for i in range(start, stop):
            sample: cython.Py_ssize_t = self.order[0, i]
            for j in range(self.targets.shape[1]):
                target: cython.int = self.targets[sample, j]
                if self.total[target] == 0 and self.amounts[sample, j] > 0:
                    self.present[self.present_count] = target
                    self.present_count += 1
                self.total[target] += self.amounts[sample, j]
        for i in range(self.present_count):
            self.left[self.present[i]] = 0
        uncut: cython.double = self._score(0, stop - start)
        self.best_score = -INFINITY
        stride: cython.Py_ssize_t = max(1, (stop - start) // COARSE_CUTS)
        for i in range(self.features.shape[0]):
            self._scan(i, start, stop, start, stop, stride)
        while stride > 1 and self.best_score > -INFINITY:
            reach: cython.Py_ssize_t = stride
            stride = max(1, 2 * reach // COARSE_CUTS)
            self._scan(self.best_feature, start, stop, self.best_cut - reach, self.best_cut + reach, stride)
        return self.best_score - uncut, self.best_feature, self.best_cut, self.present_count

    def divide(
        self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, feature: cython.Py_ssize_t, cut: cython.Py_ssize_t
    ) -> None:
        """Make the box two boxes, `start:cut` and `cut:stop`, each still sorted by every feature."""
        i: cython.Py_ssize_t
        row: cython.Py_ssize_t
        for i in range(start, stop):
            self.goes_left[self.order[feature, i]] = i < cut
        for row in range(self.order.shape[0]):
            kept: cython.Py_ssize_t = start
            moved: cython.Py_ssize_t = 0
            for i in range(start, stop):
                sample: cython.int = self.order[row, i]
                self.order[row, kept] = self.spare[moved] = sample  # written to both sides, to spare a branch
                kept += self.goes_left[sample]
                moved += 1 - self.goes_left[sample]
            for i in range(moved):
                self.order[row, cut + i] = self.spare[i]


def descend(
    points: cython.const[cython.double][:, :],
    feature: cython.int[::1],
    threshold: cython.double[::1],
    child: cython.int[::1],
) -> np.ndarray:
    """Return the leaf that each point [point, feature] reaches. A node's upper child follows its lower one."""
    leaves = np.empty(points.shape[0], np.int32)
    out: cython.int[::1] = leaves
    i: cython.Py_ssize_t
    for i in range(points.shape[0]):
        node: cython.int = 0
        while child[node] > node:
            node = child[node] + (points[i, feature[node]] > threshold[node])
        out[i] = node
    return leaves
