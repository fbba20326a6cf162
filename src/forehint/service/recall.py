"""Next actions for a user whose habits the predictor has dropped to stay under its cap.

Their stored events say what they did in the present situation. Nothing is learned from that, so answers still depend on
the stored events alone, and not on which questions were asked.
"""

from __future__ import annotations

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final, NamedTuple

from forehint.core.guess import Guess
from forehint.service.events import Event
from forehint.service.journal import Journal, Reader
from forehint.service.shapes import NextQuestion

PRIOR_WEIGHT: Final = 1.0
"""The predictor's answer counts as much as so many of the user's own events."""
CACHE_BYTES: Final = 16_000_000
"""Past this, the cache starts afresh."""
_USER_BYTES, _EVENT_BYTES = 800, 350


class Habits(NamedTuple):
    """What a user did in each situation, which is a hash of the last action and the state."""

    actions: dict[int, list[str]]
    last_actions: dict[int, str]
    """Of each open session, by the hash of its name."""

    @classmethod
    def of(cls, events: list[Event]) -> Habits:
        habits = cls({}, {})
        for event in events:
            last = habits.last_actions.pop(hash(event.session), None)
            if event.action is not None:
                for state in {event.state, None}:
                    habits.actions.setdefault(hash((last, state)), []).append(event.action)
                if not event.end:
                    habits.last_actions[hash(event.session)] = event.action
        return habits

    def precedents(self, session: str | None, state: str | None) -> list[str]:
        """Return each action that the user took in the present situation."""
        return self.actions.get(hash((self.last_actions.get(hash(session)), state)), [])


class Recall:
    """Reads users' habits in a thread, and keeps the latest."""

    def __init__(self, journal: Journal, path: Path) -> None:
        self._journal, self._reader, self._thread = journal, Reader(path), ThreadPoolExecutor(1, "recall")
        self._cache: dict[str, tuple[object, Habits]] = {}
        self._cached_bytes = 0

    async def _habits(self, user: str) -> Habits:
        unindexed = self._journal.unindexed_of_user(user)
        version = self._journal.revision, unindexed[-1:]  # in this order, as the journal may be indexed in between
        if (cached := self._cache.get(user)) and cached[0] == version:
            return cached[1]
        events = await asyncio.get_running_loop().run_in_executor(self._thread, self._reader.of_user, user, unindexed)
        if self._cached_bytes > CACHE_BYTES:
            self._cache, self._cached_bytes = {}, 0
        self._cache[user] = version, (habits := Habits.of(events))
        self._cached_bytes += _USER_BYTES + sum(_EVENT_BYTES + len(event.action or "") for event in events)
        return habits

    async def amend(self, guesses: list[Guess], asked: NextQuestion) -> list[Guess]:
        """Return the user's own counts in this situation, smoothed toward the predictor's guesses."""
        precedents = (await self._habits(asked.user)).precedents(asked.session or None, asked.state or None)
        weights: dict[str, float] = dict(Counter(action for action in precedents if action.startswith(asked.prefix)))
        if not weights:
            return guesses
        total = sum(weights.values()) + PRIOR_WEIGHT
        for label, chance in guesses:
            weights[label] = weights.get(label, 0) + PRIOR_WEIGHT * chance
        return [Guess(label, weight / total) for label, weight in Counter(weights).most_common(asked.k)]

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
