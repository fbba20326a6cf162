# cython: infer_types=True, initializedcheck=False
# mypy: disable-error-code="valid-type, has-type, attr-defined"
"""The base of the models that count successors in contexts."""

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.forehint.predict._contexts import Contexts

if TYPE_CHECKING:  # to a type checker, what is cimported is Any
    from forehint.predict._learner import Learner
else:
    from cython.cimports.forehint.predict._learner import Learner


class Counting(Learner):
    """Keeps, thins and saves a table of contexts."""

    def __init__(self, min_users: int, memory_mb: float) -> None:
        Learner.__init__(self, min_users, memory_mb)
        self._contexts = Contexts()

    def footprint(self) -> cython.Py_ssize_t:
        return self._contexts.footprint()

    def _begin_epoch(self, epoch: int) -> None:
        self._vocabulary.epoch = self._contexts.epoch = epoch

    def _renumber(self, user_map: np.ndarray, label_map: np.ndarray, halve: bool) -> None:
        self._contexts.renumber(user_map, label_map, halve)

    def _unlearn(self, user: int, action: int) -> None:
        """Drop an action from the contexts that are one user's own."""
        self._contexts.drop(user, action, self._vocabulary.n_users, self._vocabulary.n_labels)

    def _memory(self) -> dict:
        return {"contexts": self._contexts.to_state(self._vocabulary.n_users, self._vocabulary.n_labels)}

    def _recall(self, memory: dict) -> None:
        self._contexts.restore(memory["contexts"], self._vocabulary.n_labels)
        self._contexts.epoch = self._vocabulary.epoch
