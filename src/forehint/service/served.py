"""A folder's advisor as a server needs it: no request does slow work itself, and a thread keeps the folder fresh."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from threading import Event as Flag
from threading import Thread
from time import monotonic, time
from typing import TYPE_CHECKING, Any, Final, TypeVar

from forehint.advisor.insights import Insights, Schedule
from forehint.core.errors import ForehintError
from forehint.service.worker import Worker
from forehint.store import start
from forehint.store.advisor import CHECKED_BYTES, SNAPSHOT_EVENTS, WORTH_A_SNAPSHOT, FolderAdvisor
from forehint.store.errors import DamagedStoreError, StorageError
from forehint.store.export import export_lines
from forehint.store.holdout import GroupDifference, HoldoutTally
from forehint.store.journal import Journal, Row

if TYPE_CHECKING:
    from pathlib import Path

    from forehint.advisor.events import Event
    from forehint.advisor.guidance import Guidance
    from forehint.advisor.tenant import Tenant
    from forehint.core.progress import Progress

INTERPRETERS_MB: Final = 400
"""Python with its libraries and caches, in the server and in its worker."""
PREDICTOR_SHARE: Final = 0.2
"""Of the rest of the memory. The others go to the baselines, the insights, and the worker's copies."""
QUIET_SECONDS: Final = 5.0
"""When no event has come for this long, fewer are worth a snapshot."""
RETRY_SECONDS: Final = 30
_MOST_UNLEARNED: Final = 200  # events of a batch when it is answered, which take about 2 ms to learn
_LOOK_SECONDS: Final = 0.25
_LOOK_SECONDS_PER_TENANT: Final = 0.002  # each look takes the status of every tenant's file
_CHECK_SECONDS: Final = 86_400

T = TypeVar("T")
_log = logging.getLogger(__name__)


class ServedAdvisor(FolderAdvisor):
    """Holds its folder against other servers until it is closed.

    Learning starts from the model file `model`. `guidance` takes the place of learned goals. Relearning waits at least
    `pause` seconds between runs, and with None only a request or an erasure starts it. Events are kept for
    `keep_seconds`, or with None for ever. The share `holdout` of users is the control group.
    """

    _schedule = None

    def __init__(
        self,
        path: Path,
        *,
        model: Path | None,
        guidance: Guidance | None,
        memory_mb: float,
        pause: float | None,
        keep_seconds: float | None,
        holdout: float,
        progress: Progress,
    ) -> None:
        self._model, self._guidance, self._keep_seconds = model, guidance, keep_seconds
        self._predictor_mb = PREDICTOR_SHARE * (memory_mb - INTERPRETERS_MB)
        self._relearns = None if pause is None else Schedule(2, pause, 10, pause)
        self._worker, self._turns = Worker(path.absolute()), ThreadPoolExecutor(1, "upkeep")
        self._journal_turns = ThreadPoolExecutor(1, "journal")
        self._held, self._stopping = ExitStack(), Flag()
        self._stored_at, self._share_held_out = monotonic(), holdout
        self._tally: tuple[HoldoutTally, int, object] | None = None
        """The comparison's counts, the last row in them, and the journal's `generation` and `expired` at the time."""
        self.is_failing = False
        """Whether the last write failed."""
        self.relearnings = 0
        super().__init__(path, progress=progress)

    def _prepare_journal(self) -> bool:
        self._held.enter_context(self._folder.served())
        was_migrated = super()._prepare_journal()
        if self._writer.fact("memory_mb") != self._predictor_mb:
            self._writer.set_fact("memory_mb", self._predictor_mb)
        if (self._writer.fact("holdout") or 0) != self._share_held_out:
            with self._writer.transaction():
                self._writer.set_fact("holdout", self._share_held_out)
                self._writer.set_fact("holdout_after", self._writer.head()[0])
                self._writer.add_to("generation", 1)
        self.secret: bytes = self._writer.fact("secret")
        """The key that signs users' tokens."""
        if self._model is not None:
            with self._folder.maintained():
                start.adopt(self._folder, self._writer, self._model)
        return was_migrated

    def _disconnect(self) -> None:
        super()._disconnect()
        self._held.close()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Keep the folder fresh until the block ends, and then leave it ready for a quick start."""
        Thread(target=self._keep_fresh, name="upkeep", daemon=True).start()
        yield
        self._stopping.set()
        self._worker.stop()
        with self._learning:
            super()._snapshot_after(1)
            self._disconnect()

    # For the routes

    async def in_turn(self, slow: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Do slow work in the one thread for it, so that a queue of erasures leaves the others free for questions."""
        return await asyncio.get_running_loop().run_in_executor(self._turns, partial(slow, *arguments, **options))

    def store(self, events: list[Event], numbered: Callable[[list[Row]], None] = lambda rows: None) -> int:
        """Put a batch on disk, and return how many of its events were new. The next question learns it."""
        try:
            new = self._store(events, numbered)
        except StorageError as error:
            if not self.is_failing:
                _log.error("%s", error)
            self.is_failing = True
            raise
        self.is_failing, self._stored_at = self.is_failing and not new, monotonic()
        return new

    async def receive(self, events: list[Event]) -> int:
        """Store a batch, and learn it between questions. Return once a question could wait for the rest."""
        loop, last = asyncio.get_running_loop(), 0

        def numbered(rows: list[Row]) -> None:
            nonlocal last
            if len(rows) < len(events):  # an earlier batch may have the same events, and this answer stands for it too
                self._unanswered.clear()
            if rows:
                self._unanswered[last := rows[-1][0]] = rows[0][0] - 1

        try:
            new = await loop.run_in_executor(self._journal_turns, self.store, events, numbered)
            while last - self._position > _MOST_UNLEARNED and not self.is_damaged:
                if not self._learn_some():  # the next rows are another process's, or had duplicates among them
                    self._catch_up(most=_MOST_UNLEARNED)
                await asyncio.sleep(0)
        finally:
            self._unanswered.pop(last, None)
        loop.call_soon(self._learn_rest)  # after the answer has left, while the next batch is stored
        return new

    def _learn_some(self) -> bool:
        with self._lock:
            return self._learn_written()

    def _learn_rest(self) -> None:
        if self._learn_some():
            asyncio.get_running_loop().call_soon(self._learn_rest)

    def erased_at(self, tenant: str | None, user: str) -> float:
        """Return when a user or their tenant was last erased, or 0."""
        with self._lock, self._on_disk():
            return self._reader.erased_at(tenant, user)

    @property
    def is_damaged(self) -> bool:
        """Whether the journal has been found damaged. Questions are still answered, but nothing is stored."""
        return self._damage is not None

    def stats(self) -> dict[str, Any]:
        """Return the content of `/v1/stats`."""
        self._catch_up(self._unanswered)
        with self._lock:
            if not self.is_damaged:
                with self._on_disk():
                    self._events: int = self._reader.fact("events")
            tenants = list(self._tenants.values())
            served = type(self._tenants[None].predictor).__name__ if None in self._tenants else "Predictor"
            return self._scoreboard.summary(served, self._events) | {
                "events": self._events,
                "relearned": all(tenant.last <= max(tenant.insights.through, 0) for tenant in tenants),
                "memory_mb": self._scoreboard.memory_mb
                + sum(model.memory_mb for tenant in tenants for model in tenant.models),
            }

    def compare_groups(self) -> list[GroupDifference] | None:
        """Compare the control group with the others, if there is one. Call this from one thread at a time."""
        if not self._holdout or self.is_damaged:
            return None
        with self._on_disk(), Journal(self._folder.journal) as journal:
            last, *version = journal.head()
            known, self._tally = self._tally, None
            if known is None or known[2] != version:
                known = HoldoutTally(self._holdout, self._settings.target), journal.fact("holdout_after"), version
            known[0].add(event for _, event in journal.rows(known[1], last))
        self._tally = known[0], last, version
        return known[0].compare()

    def report(self, tenant: str | None) -> str:
        """Return the report on a tenant's latest events, as HTML."""
        with self._learning:
            return self._worker.run("report", tenant)

    def export(self, tenant: str | None) -> Iterator[bytes]:
        """Yield the stored events, or those of one tenant, as JSON Lines."""
        if self._damage is not None:
            raise self._damage
        return export_lines(self._folder.journal, tenant)

    # The slow work

    def _insights(self, name: str | None, tenant: Tenant) -> Insights:
        if tenant.insights.through < 0:  # later ones are read by the thread
            self._read_insights(name)
        return tenant.insights if self._guidance is None else replace(tenant.insights, guidance=self._guidance)

    def _learn_insights(self, names: list[str | None]) -> None:
        self._worker.run("relearn", names)
        self.relearnings += 1

    def _snapshot_after(self, events: int) -> None:
        """The worker writes the snapshots, as copying the models here would pause the questions."""

    def _keep_fresh(self) -> None:
        due = {
            "expiry": 0.0,
            "check": 0.0 if self._folder.journal.stat().st_size > CHECKED_BYTES else monotonic() + _CHECK_SECONDS,
        }
        while (
            not self._stopping.wait(max(_LOOK_SECONDS, _LOOK_SECONDS_PER_TENANT * len(self._tenants)))
            and not self.is_damaged
        ):
            try:
                with self._learning:
                    if not self._stopping.is_set():
                        self._do_what_is_due(due)
            except (ForehintError, OSError) as error:
                if not (self._stopping.is_set() or self.is_damaged):
                    _log.warning("Could not keep the folder fresh, and will try again. %s", error)
                    self._stopping.wait(RETRY_SECONDS)
        if self.is_damaged:
            _log.error("%s", self._damage)

    def _do_what_is_due(self, due: dict[str, float]) -> None:
        self._catch_up(self._unanswered)
        position, is_quiet = self._position, monotonic() - self._stored_at > QUIET_SECONDS
        expire_before = None
        if self._keep_seconds is not None and monotonic() >= due["expiry"]:
            due["expiry"] = monotonic() + min(max(self._keep_seconds / 24, 1), 3600)
            expire_before = max(time() - self._keep_seconds, 0)
        if expire_before or position - self._saved >= (WORTH_A_SNAPSHOT if is_quiet else SNAPSHOT_EVENTS):
            self._worker.run("snapshot", expire_before)
            self._saved = position
        if monotonic() >= due["check"]:
            due["check"] = monotonic() + _CHECK_SECONDS
            if not self._worker.run("is_sound"):
                self._damage = DamagedStoreError(self._folder.journal)
        known = self._tenants.copy()
        tenants = [(name, known[name]) for name in self._stale(list(known))]  # this also reads others' new insights
        if (schedule := self._relearns) is not None:  # last, so that a failure here keeps nothing else from its turn
            self._relearn(
                *(n for n, t in tenants if t.insights.through < 0 or schedule.is_due(t.insights, self._unlearned(n, t)))
            )
