"""Shares goals among threads, where a world is large enough for that to pay."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

MAX_THREADS: Final = 16
"""The most that are started by default. Each may hold a copy of the world's rows."""

THREADED_OUTCOMES: Final = 5_000
"""A goal in a smaller world is solved in less time than it takes to hand it to a thread."""

Result = TypeVar("Result")


def map_goals(
    solve: Callable[[int], Result], goals: Sequence[int], outcomes: int, threads: int | None = None
) -> list[Result]:
    """Return what `solve` gives for each goal, in a world with so many outcomes."""
    if len(goals) < 2 or threads == 1 or outcomes < THREADED_OUTCOMES:
        return list(map(solve, goals))
    with ThreadPoolExecutor(threads or min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        return list(pool.map(solve, goals))
