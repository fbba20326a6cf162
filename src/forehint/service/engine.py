"""Stores and learns events on the server's event loop, without keeping a question waiting."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, Final, TypeVar

from forehint.core.errors import ForehintError
from forehint.service.advice import Advice
from forehint.service.events import Event
from forehint.service.journal import Page
from forehint.service.recall import Recall
from forehint.service.store import STORAGE_ERRORS, Store

BATCHES_PER_COMMIT: Final = 64
SLICE: Final = 34
"""The most events that are learned between two turns of questions."""
TURN_PER_EVENT: Final = 30e-6
"""While questions are coming in, a slice has two events, and one more for each so many seconds that their turn took."""
ASKED_SECONDS: Final = 0.2
"""Questions count as coming in for this long after the last."""
PAGES_AT_ONCE: Final = 4
"""While nobody asks, pages are learned so many at a time, and twice as many may be acknowledged before that."""
LEARNING_DELAY: Final = 0.01
"""Fewer pages wait this long for more."""
SNAPSHOT_EVENTS: Final = 150_000
"""A restart replays at most about this many events."""
QUIET_SECONDS, QUIET_SNAPSHOT_EVENTS = 2.0, 10_000
"""When no event has come for this long, fewer are worth a snapshot."""

T = TypeVar("T")
_log = logging.getLogger(__name__)


class StorageError(ForehintError):
    """The disk took nothing of a request. It can be sent again."""


def _exit_on_failure(task: asyncio.Task[None]) -> None:
    """End the process, as its models may be half-changed. A restart recovers, where going on would hang."""
    if not task.cancelled():
        _log.critical("The service cannot go on. Nothing that it acknowledged is lost.", exc_info=task.exception())
        os._exit(1)


class Engine:
    """One task commits the batches that are waiting, in a thread. Another learns the committed pages, in order."""

    def __init__(self, store: Store, advice: Advice) -> None:
        self.store, self.advice = store, advice
        self.recall = Recall(store.journal, store.folder.journal)
        self.failing = False
        """Whether the last write failed."""
        self._thread, self._teacher = ThreadPoolExecutor(1, "journal"), ThreadPoolExecutor(1, "teacher")
        self._waiting: deque[tuple[list[Event], asyncio.Future[int]]] = deque()
        self._unlearned: deque[Page] = deque()
        self._watchers: list[tuple[int, asyncio.Future[None]]] = []
        self._posted, self._to_learn = asyncio.Event(), asyncio.Event()
        self._writing = asyncio.Lock()
        self._saving: asyncio.Future[bool] | None = None
        self._acknowledged = self._committed = store.learned
        self._asked_at = -ASKED_SECONDS
        self._erasing = store.being_erased()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Work until the block ends, then save."""
        with suppress(StorageError):
            await self._finish_erasure()
        tasks = [asyncio.create_task(work) for work in (self._write(), self._learn(), self.advice.keep_fresh())]
        for task in tasks:
            task.add_done_callback(_exit_on_failure)
        yield
        async with self._writing:
            await self._settle()
            for task in tasks:
                task.cancel()
        self.recall.close()
        self.advice.close()
        await self._in_thread(self.store.close)

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except STORAGE_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            if not self.failing:
                _log.error("Cannot write to %s: %s.", self.store.folder.path, cause)
            self.failing = True
            raise StorageError(f"The data folder cannot be written: {cause}. Try again later.") from error

    async def add(self, events: list[Event]) -> int:
        """Store a batch durably, and return how many of its events were new. Every later answer takes them in."""
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((events, stored))
        self._posted.set()
        new, page = await stored, self._committed
        await self._learned(page if self._being_asked() else page - 2 * PAGES_AT_ONCE)
        self._acknowledged = max(self._acknowledged, page)
        return new

    async def caught_up(self) -> None:
        """Wait until the live models know every acknowledged event. While questions keep coming, they already do."""
        self._asked_at = monotonic()
        if self.store.learned < self._acknowledged:
            await self._learned(self._acknowledged)

    def _being_asked(self) -> bool:
        return monotonic() - self._asked_at < ASKED_SECONDS

    async def _learned(self, page: int) -> None:
        if self.store.learned < page:
            self._watchers.append((page, reached := asyncio.get_running_loop().create_future()))
            self._to_learn.set()
            await reached

    async def _write(self) -> None:
        while await self._posted.wait():
            self._posted.clear()
            while self._waiting:
                async with self._writing:
                    size = min(len(self._waiting), BATCHES_PER_COMMIT)
                    await self._commit([self._waiting.popleft() for _ in range(size)])

    async def _commit(self, group: list[tuple[list[Event], asyncio.Future[int]]]) -> None:
        try:
            await self._finish_erasure()
            counts, pages = await self._in_thread(self.store.journal.append, [batch for batch, _ in group])
        except Exception as error:
            for _, stored in group:
                if not stored.cancelled():
                    stored.set_exception(error)
            return
        for (_, stored), count in zip(group, counts, strict=True):
            if not stored.cancelled():
                stored.set_result(count)
        if pages:
            self.failing, self._committed = False, pages[-1].number
            self._unlearned += pages
            if len(self._unlearned) >= PAGES_AT_ONCE:
                self._to_learn.set()
            elif len(self._unlearned) == len(pages):
                asyncio.get_running_loop().call_later(LEARNING_DELAY, self._to_learn.set)

    async def _learn(self) -> None:
        while True:
            if not self._unlearned:
                await self._rest()
                continue
            if self._being_asked():
                await self._learn_in_turns(self._unlearned.popleft())
            else:
                pages = [self._unlearned.popleft() for _ in range(min(len(self._unlearned), PAGES_AT_ONCE))]
                await asyncio.get_running_loop().run_in_executor(self._teacher, self.store.learn, pages)
            for wanted, reached in self._watchers:
                if wanted <= self.store.learned and not reached.cancelled():
                    reached.set_result(None)
            self._watchers = [watcher for watcher in self._watchers if not watcher[1].done()]
            self._snapshot(SNAPSHOT_EVENTS)

    async def _learn_in_turns(self, page: Page) -> None:
        """Learn on the loop, a slice after each turn of questions. A thread would keep them waiting for the models."""
        lesson = self.store.live.begin(page.events)
        while lesson.left:
            began = monotonic()
            await asyncio.sleep(0)
            lesson.teach(min(2 + int((monotonic() - began) / TURN_PER_EVENT), SLICE))
        self.store.advance(page, lesson)

    async def _rest(self) -> None:
        """Wait for more pages, and take a snapshot if they are long in coming."""
        self._to_learn.clear()
        timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, self._snapshot, QUIET_SNAPSHOT_EVENTS)
        try:
            await self._to_learn.wait()
        finally:
            timer.cancel()

    def _snapshot(self, least: int) -> None:
        if self.store.unsaved >= least and self._erasing is None and (self._saving is None or self._saving.done()):
            self._saving = asyncio.get_running_loop().run_in_executor(None, self.store.save, self.store.capture())

    async def _settle(self) -> None:
        """Wait until all that is stored is learned, and no snapshot is being written. Hold `_writing`."""
        await self._learned(self._committed)
        while self._saving is not None and not self._saving.done():
            await self._saving

    async def erase(self, user: str) -> int:
        """Remove a user from every file, and return the number of their events. New events wait meanwhile."""
        async with self._writing:
            await self._finish_erasure()
            if await self._in_thread(self.store.begin_erasure, user):
                self._erasing = user
            return await self._finish_erasure()

    async def _finish_erasure(self) -> int:
        if self._erasing is None:
            return 0
        await self._settle()
        erased = await self._in_thread(self.store.erase, self._erasing)
        self.advice.forget(self._erasing)  # only now: relearning that began any earlier may have read their events
        await self._in_thread(self.store.end_erasure)
        self._erasing, self.failing = None, False
        return erased
