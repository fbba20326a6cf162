"""Teaches stored pages to the live models, in order and without keeping a question waiting, and takes snapshots."""

from __future__ import annotations

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Final

from forehint.service.journal import Page
from forehint.service.store import Store

PAGES_AT_ONCE: Final = 10
"""While nobody asks, pages are learned so many at a time, and twice as many may be acknowledged before that."""
LEARNING_DELAY: Final = 0.01
"""Fewer pages wait this long for more."""
ASKED_SECONDS: Final = 0.2
"""Questions count as coming in for this long after the last."""
SLICE: Final = 34
"""The most events that are learned between two turns of questions."""
TURN_PER_EVENT: Final = 30e-6
"""A slice has two events, and one more for each so many seconds that the questions' turn took."""
SNAPSHOT_EVENTS: Final = 150_000
"""A restart replays at most about this many events."""
QUIET_SECONDS, QUIET_SNAPSHOT_EVENTS = 2.0, 10_000
"""When no event has come for this long, fewer are worth a snapshot."""


class Teacher:
    """While nobody asks, a thread learns beside the event loop. Otherwise the loop does, between questions."""

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1, "teacher")
        self._unlearned: deque[Page] = deque()
        self._watchers: list[tuple[int, asyncio.Future[None]]] = []
        self._wake = asyncio.Event()
        self._saving: asyncio.Future[bool] | None = None
        self._acknowledged = self._stored = store.learned
        self._asked_at = -ASKED_SECONDS
        self.takes_snapshots = True

    def add(self, pages: list[Page]) -> None:
        """Take pages that have just been stored."""
        self._stored = pages[-1].number
        self._unlearned += pages
        if len(self._unlearned) >= PAGES_AT_ONCE:
            self._wake.set()
        elif len(self._unlearned) == len(pages):
            asyncio.get_running_loop().call_later(LEARNING_DELAY, self._wake.set)

    async def acknowledge(self) -> None:
        """Wait until the stored pages may be acknowledged. Every later answer takes them in."""
        page = self._stored
        await self._learned(page if self.being_asked() else page - 2 * PAGES_AT_ONCE)
        self._acknowledged = max(self._acknowledged, page)

    async def caught_up(self) -> None:
        """Wait until the live models know every acknowledged event. While questions keep coming, they already do."""
        self._asked_at = monotonic()
        if self._store.learned < self._acknowledged:
            await self._learned(self._acknowledged)

    async def settle(self) -> None:
        """Wait until all that is stored is learned, and no snapshot is being written. Store nothing meanwhile."""
        await self._learned(self._stored)
        while self._saving is not None and not self._saving.done():
            await self._saving

    def being_asked(self) -> bool:
        """Say whether questions are coming in."""
        return monotonic() - self._asked_at < ASKED_SECONDS

    async def _learned(self, page: int) -> None:
        if self._store.learned < page:
            self._watchers.append((page, reached := asyncio.get_running_loop().create_future()))
            self._wake.set()
            await reached

    async def run(self) -> None:
        """Teach until cancelled."""
        while True:
            if not self._unlearned:
                await self._rest()
                continue
            await (self._teach_in_slices() if self.being_asked() else self._teach_in_thread())
            for wanted, reached in self._watchers:
                if wanted <= self._store.learned and not reached.cancelled():
                    reached.set_result(None)
            self._watchers = [watcher for watcher in self._watchers if not watcher[1].done()]
            self._snapshot(SNAPSHOT_EVENTS)

    async def _teach_in_thread(self) -> None:
        pages = [self._unlearned.popleft() for _ in range(min(len(self._unlearned), PAGES_AT_ONCE))]
        await asyncio.get_running_loop().run_in_executor(self._thread, self._store.learn, pages)

    async def _teach_in_slices(self) -> None:
        page = self._unlearned.popleft()
        lesson = self._store.live.begin(page.events)
        while lesson.left:
            began = monotonic()
            await asyncio.sleep(0)
            lesson.teach(min(2 + int((monotonic() - began) / TURN_PER_EVENT), SLICE))
        self._store.advance(page, lesson)

    async def _rest(self) -> None:
        """Wait for more pages, and take a snapshot if they are long in coming."""
        self._wake.clear()
        timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, self._snapshot, QUIET_SNAPSHOT_EVENTS)
        try:
            await self._wake.wait()
        finally:
            timer.cancel()

    def _snapshot(self, least: int) -> None:
        if self._store.unsaved >= least and self.takes_snapshots and (self._saving is None or self._saving.done()):
            self._saving = asyncio.get_running_loop().run_in_executor(None, self._store.save, self._store.capture())
