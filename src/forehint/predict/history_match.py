"""Prediction by the longest matches in each user's own history."""

from __future__ import annotations

from forehint.predict._match import Matching
from forehint.predict.base import NextActionModel
from forehint.predict.settings import MEMORY_MB, checked


class HistoryMatch(Matching, NextActionModel):
    """Ranks actions by the longest matches of the present in the user's own history (Gorniak 1999, §3).

    The score is B = α·f/Σf + (1−α)·l/Σl. f counts the action in this state. l is the mean length of the k longest
    matches, in the user's past, of the (state, action) pairs that would end in it. With no state given, the state is
    the previous action.

    Args:
        k: How many of the longest matches count.
        alpha: The weight of frequency against the length of matches, from 0 to 1.
        window: Use only so many of the user's last events. A prediction then takes time in proportion to the window.
        window_seconds: Use only the events of so many last seconds.
        memory_mb: The cap on memory, in megabytes. Past it, the older half of the history goes.

    Examples:
        >>> model = HistoryMatch()
        >>> for action in ["open", "reply", "close", "open", "print", "save", "open", "reply", "close", "open"]:
        ...     model.observe(action)
        >>> model.predict()[0].label
        'print'
    """

    _most_parts = 1  # any renumbering rebuilds the whole history

    def __init__(
        self,
        k: int = 5,
        alpha: float = 0.1,
        *,
        window: int | None = None,
        window_seconds: float | None = None,
        memory_mb: float = MEMORY_MB,
    ) -> None:
        self.settings = checked(k=k, alpha=alpha, window=window, window_seconds=window_seconds, memory_mb=memory_mb)
        Matching.__init__(self, k, alpha, window, window_seconds, memory_mb)
