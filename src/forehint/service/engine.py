"""Stores batches and erases users, one change at a time, and keeps the service's tasks running."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Final, TypeVar

from forehint.core.errors import ForehintError
from forehint.service.advice import Advice
from forehint.service.events import Event
from forehint.service.journal import PAGE_EVENTS, Page
from forehint.service.recall import Recall
from forehint.service.store import STORAGE_ERRORS, Store
from forehint.service.teacher import Teacher

BATCHES_PER_COMMIT: Final = 64
QUICK_SECONDS: Final = 0.001
"""While commits are this quick and nobody asks, a lone page is not worth the way to a thread and back."""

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
    """Commits the batches that are waiting, all together, and hands their pages to the teacher."""

    def __init__(self, store: Store, advice: Advice) -> None:
        self.store, self.advice, self.teacher = store, advice, Teacher(store)
        self.recall = Recall(store.journal, store.folder.journal)
        self.failing = False
        """Whether the last write failed."""
        self._thread = ThreadPoolExecutor(1, "journal")
        self._waiting: deque[tuple[list[Event], asyncio.Future[int]]] = deque()
        self._posted, self._writing = asyncio.Event(), asyncio.Lock()
        self._erasing = store.being_erased()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Work until the block ends, then save."""
        with suppress(StorageError):
            await self._finish_erasure()
        tasks = [asyncio.create_task(work) for work in (self._write(), self.teacher.run(), self.advice.keep_fresh())]
        for task in tasks:
            task.add_done_callback(_exit_on_failure)
        yield
        async with self._writing:
            await self.teacher.settle()
            for task in tasks:
                task.cancel()
        self.recall.close()
        self.advice.close()
        await self._in_thread(self.store.close)

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        try:
            yield
        except STORAGE_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            if not self.failing:
                _log.error("Cannot write to %s: %s.", self.store.folder.path, cause)
            self.failing = True
            raise StorageError(f"The data folder cannot be written: {cause}. Try again later.") from error

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._on_disk():
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _append(self, batches: list[list[Event]]) -> tuple[list[int], list[Page]]:
        journal = self.store.journal
        is_quick = journal.commit_seconds < QUICK_SECONDS and sum(map(len, batches)) <= PAGE_EVENTS
        if not is_quick or journal.indexes_are_due or self.teacher.being_asked():
            return await self._in_thread(journal.append, batches)
        with self._on_disk():
            return journal.append(batches)

    async def add(self, events: list[Event]) -> int:
        """Store a batch durably, and return how many of its events were new. Every later answer takes them in."""
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((events, stored))
        self._posted.set()
        new = await stored
        await self.teacher.acknowledge()
        return new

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
            counts, pages = await self._append([batch for batch, _ in group])
        except Exception as error:
            for _, stored in group:
                if not stored.cancelled():
                    stored.set_exception(error)
            return
        for (_, stored), count in zip(group, counts, strict=True):
            if not stored.cancelled():
                stored.set_result(count)
        if pages:
            self.failing = False
            self.teacher.add(pages)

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
        self.teacher.takes_snapshots = False  # one that is written from now on could bring the user back
        await self.teacher.settle()
        erased = await self._in_thread(self.store.erase, self._erasing)
        self.advice.forget(self._erasing)  # only now: relearning that began any earlier may have read their events
        await self._in_thread(self.store.end_erasure)
        self._erasing, self.failing, self.teacher.takes_snapshots = None, False, True
        return erased
