"""The advisor that lives in a folder: storing events, correcting the past, and keeping the folder's files fresh."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING, Final

import msgspec

from forehint.advisor.advisor import Advisor
from forehint.advisor.corrections import Correction, ForgetTenant, ForgetUser
from forehint.advisor.insights import Insights
from forehint.core.files import atomic_write
from forehint.core.progress import Progress, silent
from forehint.core.values import Time, as_seconds
from forehint.store import start, upkeep
from forehint.store.errors import DamagedStoreError, StorageError
from forehint.store.folder import Folder
from forehint.store.journal import Journal, Row
from forehint.store.migration import make_current
from forehint.store.replica import Replica

if TYPE_CHECKING:
    from forehint.advisor.events import Event
    from forehint.advisor.tenant import Tenant

SNAPSHOT_EVENTS: Final = 100_000
"""A snapshot is written after so many events, so that a restart replays no more."""
WORTH_A_SNAPSHOT: Final = 5_000
"""On opening or closing, and in a service's quiet moments, so many are enough."""
CHECKED_BYTES: Final = 20 * 2**20
"""A journal up to this size is checked whole on opening."""
_ROWS_AT_ONCE: Final = 20  # learned between two turns of requests, so that the next batch is stored meanwhile

_log = logging.getLogger(__name__)


class FolderAdvisor(Replica):
    """An advisor whose events are on disk before `observe` returns. `connect` makes one.

    Any number of processes may share the folder, and a server too. Each learns the others' events by its next call.

    Args:
        path: The folder. It is made if it is missing.
        progress: Called now and then while stored events are replayed.

    Examples:
        >>> with FolderAdvisor("habits") as one, FolderAdvisor("habits") as other:
        ...     one.session().observe("git status")
        ...     other.session().next_actions()[0].label
        'git status'
    """

    def __init__(self, path: str | os.PathLike[str], *, progress: Progress = silent) -> None:
        folder = Folder(path)
        self._writer, self._writing = Journal(folder.journal), Lock()
        self._is_correcting = False
        """Whether a correction of this process has failed half-way."""
        super().__init__(folder)
        try:
            with self._on_disk():
                self._open(progress)
        except BaseException:
            self._disconnect()
            raise

    def __repr__(self) -> str:
        return f"<FolderAdvisor in {self._folder.path}>"

    def _open(self, progress: Progress) -> None:
        self._folder.prepare()
        was_migrated = self._prepare_journal()
        self._load(progress)
        if self._folder.correcting.exists():
            self._is_correcting = True
            with suppress(StorageError):
                self._finish_correction()
        if was_migrated:
            self.relearn()
        self._snapshot_after(WORTH_A_SNAPSHOT)

    def _prepare_journal(self) -> bool:
        was_migrated = make_current(self._folder, self._writer)
        if self._folder.journal.stat().st_size <= CHECKED_BYTES:
            self._writer.check()
        return was_migrated

    @contextmanager
    def _at_rest(self) -> Iterator[None]:
        with super()._at_rest(), self._writing:
            self._writer.close()
            yield

    def _disconnect(self) -> None:
        with self._lock, self._writing:
            self._reader.close()
            self._writer.close()

    def close(self) -> None:
        """Finish a relearning, write a snapshot if that pays, and close the journal. No event needs this."""
        if self._relearning is not None:  # or a program that runs only briefly would never have new insights
            self._relearning.join()
        self._snapshot_after(WORTH_A_SNAPSHOT)
        self._disconnect()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the folder knows as the model file of an `Advisor`.

        Args:
            path: Where to write.
        """
        self.relearn()
        with self._learning, self._lock:
            tenants = {name: tenant.settled(self._training_log(name)) for name, tenant in self._tenants.items()}
            Advisor._taking_over(self._settings, tenants).save(path)

    def expire(self, before: Time) -> None:
        """Remove old events from the folder. What the next-action models have learned from them stays.

        Args:
            before: The time before which they happened or, if they had no time, arrived.
        """
        with self._learning, self._maintaining(), Journal(self._folder.journal) as journal:
            if self._save_snapshot():
                journal.expire(as_seconds(before), self._saved)

    # Storing

    def _store(self, events: list[Event], numbered: Callable[[list[Row]], None] = lambda rows: None) -> int:
        """Put a batch on disk, whole or not at all, and return how many of its events were new.

        `numbered` gets their rows before any reader can see them.
        """
        if self._is_correcting:
            self._finish_correction()
        with self._writing, self._on_disk():
            if self._damage is not None:
                raise self._damage
            with self._writer.transaction():
                numbered(rows := self._writer.insert(events))
            if len(rows) == len(events):
                self._written += (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
        return len(rows)

    def _record(self, events: list[Event]) -> int:
        new = self._store(events)
        self._catch_up()
        self._snapshot_after(SNAPSHOT_EVENTS)
        return new

    def _snapshot_after(self, events: int) -> None:
        """Write a snapshot if so many events are in none, unless the folder is busy or cannot be written."""
        if self._position - self._saved >= events and self._damage is None and self._learning.acquire(blocking=False):
            try:
                with suppress(StorageError), self._maintaining(wait=False):
                    self._save_snapshot()
            finally:
                self._learning.release()

    # Correcting

    @contextmanager
    def _maintaining(self, *, wait: bool = True) -> Iterator[None]:
        """Hold the folder for maintenance, with the models up to date and no correction left unfinished."""
        with self._on_disk(), self._folder.maintained(wait=wait):
            self._catch_up()
            if self._folder.correcting.exists() and (note := self._folder.correcting.read_bytes()):
                try:
                    correction = msgspec.json.decode(note, type=Correction)
                except ValueError:
                    _log.warning("A correction was interrupted, and its note is damaged. Make that correction again.")
                    self._folder.correcting.unlink()
                else:
                    self._apply(correction)
            yield

    def _finish_correction(self) -> None:
        with self._learning, self._maintaining():
            self._is_correcting = False

    def _correct(self, correction: Correction) -> int:
        """Apply a correction to every file and model. The old insights answer until new ones are learned."""
        name = correction.tenant
        if self._damage is not None:
            raise self._damage
        if isinstance(correction, ForgetUser | ForgetTenant):
            with self._writing, self._on_disk():  # their tokens end first, or an open page would go on sending events
                self._writer.note_erasure(name, correction.user)
        with self._learning, self._maintaining():
            if isinstance(correction, ForgetUser) and not self._may_know(name, correction.user):
                with self._writing:
                    self._writer.empty_wal()  # a batch that a full disk or a crash cut short may have named them
                return 0
            with atomic_write(self._folder.correcting) as file:
                file.write(msgspec.json.encode(correction))
            self._is_correcting, had_insights = True, self._folder.insights(name).exists()
            touched = self._apply(correction, keeps_insights=had_insights)
        if had_insights and (tenant := self._tenants.get(name)) is not None:
            old = tenant.insights
            try:
                self._relearn(name)
            finally:
                tenant.insights = Insights() if tenant.insights is old else tenant.insights
        return touched

    def _may_know(self, name: str | None, user: str) -> bool:
        with self._lock:
            has_others = self._folder.start.exists() or any(map(self._reader.fact, ("start", "expired")))
            return has_others or self._reader.holds(name, user)

    def _apply(self, correction: Correction, *, keeps_insights: bool = False) -> int:
        """Carry out the correction that is noted. The snapshot comes first: a replay needs the rows whole."""
        name, folder = correction.tenant, self._folder
        with self._lock:
            through, self._generation, self._followers = self._position, self._reader.head()[1] + 1, {}
            self._scoreboard.correct(correction)
            if isinstance(correction, ForgetTenant):
                self._tenants.pop(name, None)
                self._read.pop(name, None)
            elif (tenant := self._tenants.get(name)) is not None:
                tenant.correct(correction)
        try:
            if not self._save_snapshot():
                folder.snapshot.unlink(missing_ok=True)
            start.correct(folder, correction)
            with Journal(folder.journal) as journal:
                folder.insights(name).unlink(missing_ok=True)
                touched = journal.correct(correction, through)
            with atomic_write(folder.correcting):  # emptied first, as this also makes the removals durable
                pass
            folder.correcting.unlink()
            self._is_correcting = False
        finally:
            if (self._is_correcting or not keeps_insights) and name in self._tenants:
                self._tenants[name].insights = Insights()
        return touched

    # Relearning

    def _insights(self, name: str | None, tenant: Tenant) -> Insights:
        self._read_insights(name, wait=not tenant.insights.events)
        with suppress(StorageError, DamagedStoreError):  # the old insights are better than no answer
            return super()._insights(name, tenant)
        return tenant.insights

    def _stale(self, names: list[str | None]) -> list[str | None]:
        """Return the tenants whose file of insights is missing, or lacks their last event."""
        known = [(name, tenant) for name in names if (tenant := self._tenants.get(name)) is not None]
        return [
            name for name, tenant in known if not self._read_insights(name) or tenant.last > tenant.insights.through
        ]

    def _learn_insights(self, names: list[str | None]) -> None:
        with self._folder.maintained():
            upkeep.relearn(self._folder, self._stale(names))  # another process may just have done it

    def _relearn(self, *names: str | None) -> None:
        with self._learning, self._on_disk():
            if stale := self._stale(list(names)):
                self._learn_insights(stale)
                for name in stale:
                    self._read_insights(name)

    def relearn(self) -> None:
        """Learn goals, hidden states and routines from the latest events now. That also happens by itself."""
        self._catch_up()
        self._relearn(*self._tenants)
