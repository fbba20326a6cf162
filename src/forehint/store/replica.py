"""Models that follow a folder's journal, whoever writes to it."""

from __future__ import annotations

import logging
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING, Any

from forehint.advisor.insights import GROWTH, QUICK_EVENTS
from forehint.advisor.local import WEIGHED_EVERY, LocalAdvisor
from forehint.advisor.settings import AdvisorSettings
from forehint.core.model import State, arrays_of, write_arrays
from forehint.core.progress import Progress, silent
from forehint.store import upkeep
from forehint.store.bundle import Bundle
from forehint.store.errors import DamagedStoreError, StorageError, on_disk
from forehint.store.holdout import is_held_out
from forehint.store.journal import Journal, Row
from forehint.store.scoreboard import Scoreboard
from forehint.store.start import StartLogs, starting_tenants, with_control

if TYPE_CHECKING:
    from forehint.advisor.events import Event, SessionKey
    from forehint.advisor.insights import Insights
    from forehint.advisor.tenant import Tenant
    from forehint.core.log import Log
    from forehint.store.folder import Folder

_log = logging.getLogger(__name__)


class Replica(LocalAdvisor):
    """One process's copy of what a folder knows: the snapshot, the rows after it, and the latest insights.

    Every process learns the same rows in the same order, and so gives the same answers.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder, self._reader = folder, Journal(folder.journal)
        self._written: deque[list[Row]] = deque()
        """Batches that this process has stored and not learned yet. They need not be read back."""
        self._unanswered: dict[int, int] = {}
        """Batches whose sender has not yet been told that they are stored. No question waits for them."""
        self._damage: DamagedStoreError | None = None
        self._reading = Lock()
        """Is held while insights or a training log are read, so that no fork copies the connection for the latter."""
        self._read: dict[str | None, tuple[Tenant, tuple[int, int], bool]] = {}
        """For each file of insights that was read: whom they were given to, its stamp, and whether it was usable."""
        super().__init__(AdvisorSettings())

    @contextmanager
    def _at_rest(self) -> Iterator[None]:
        with super()._at_rest(), self._reading:
            self._reader.close()  # SQLite's connections must not cross a fork
            yield

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        try:
            with on_disk(self._folder.journal):
                yield
        except DamagedStoreError as damage:
            self._damage = damage
            raise

    def _load(self, progress: Progress = silent) -> None:
        """Take the models from the snapshot, or else from the start, and replay the events after that."""
        folder, journal = self._folder, self._reader
        name, generation = journal.fact("name"), journal.head()[1]
        snapshot = Bundle.find(folder.snapshot, name)
        if snapshot is not None and snapshot.through > journal.head()[0]:  # the journal is from an earlier backup
            for derived in set(folder.models()) - {folder.start, folder.start_logs}:
                derived.unlink(missing_ok=True)
            snapshot = None
        content: State = {"tenants": starting_tenants(folder)} if snapshot is None else snapshot.content
        self._settings = upkeep.settings_of(StartLogs.read(folder), journal)
        self._name, self._generation, self._tenants = name, generation, dict(content["tenants"])
        self._holdout: float = journal.fact("holdout") or 0
        self._position = self._saved = 0 if snapshot is None else snapshot.through
        self._scoreboard = Scoreboard.from_state(board) if (board := content.get("scoreboard")) else Scoreboard()
        self._scoreboard.limit_memory(self._settings.memory_mb)
        self._share_memory()
        self._followers, self._read = {}, {}
        self._replay(journal.head()[0], progress)

    def _new_tenant(self) -> Tenant:
        return with_control(super()._new_tenant())

    def _is_held_out(self, key: SessionKey) -> bool:
        return self._holdout > 0 and is_held_out(self._holdout, key.tenant, key.user)

    def _take(self, event: Event, number: int) -> None:
        self._scoreboard.take(event, self._tenant(event.tenant))
        super()._take(event, number)
        self._position = number
        if number % WEIGHED_EVERY == 0:
            self._share_memory()

    def _replay(self, through: int, progress: Progress = silent) -> None:
        first = self._position
        for number, event in self._reader.rows(first, through):
            self._take(event, number)
            if number % 10_000 == 0:
                progress(number - first, through - first)
        self._position = max(self._position, through)

    def _learn_written(self) -> bool:
        """Learn the next rows that this process has stored, and say whether it could: no others' may come before."""
        if not (self._written and self._written[0][0][0] <= self._position + 1):
            return False
        for number, event in self._written.popleft():
            if number > self._position:
                self._take(event, number)
        return True

    def _catch_up(self, unanswered: Mapping[int, int] = {}, most: int = sys.maxsize) -> None:
        """Learn what any process has stored or corrected, or the next `most` rows. A damaged journal is not read.

        Batches at the journal's end that are `unanswered` are left. It gives the row before each, by its last row.
        """
        with self._lock:
            if self._damage is None:
                with suppress(DamagedStoreError), self._on_disk():
                    last, generation, expired = self._reader.head()
                    while (before := unanswered.get(last)) is not None:
                        last = before
                    last = min(last, self._position + most)
                    while self._position < last and self._learn_written():
                        pass
                    if generation > self._generation or self._position < expired:
                        self._load()
                    elif self._position < last:
                        self._replay(last)
            while self._damage is not None and self._learn_written():
                pass

    def _save_snapshot(self) -> bool:
        """Write a snapshot if there is room, and say whether there was. The folder must be held for maintenance."""
        with self._lock:
            tenants = [[name, tenant.online()] for name, tenant in self._tenants.items()]
            snapshot = Bundle(
                self._name, self._position, {"tenants": tenants, "scoreboard": self._scoreboard.to_state()}
            )
            arrays, self._saved = arrays_of(snapshot), self._position
        try:
            write_arrays(self._folder.snapshot, arrays)
        except OSError as error:
            _log.warning("Could not write a snapshot: %s.", error.strerror)
            return False
        return True

    def _ask(self, question: str, key: SessionKey, options: dict[str, Any]) -> Any:
        self._catch_up(self._unanswered)
        return super()._ask(question, key, options)

    def _session_events(self, key: SessionKey) -> list[Event]:
        with self._on_disk():
            return self._reader.of_session(key, self._position)

    def _training_log(self, name: str | None) -> Log:
        with self._reading, self._on_disk(), Journal(self._folder.journal) as journal:
            return upkeep.read_window(StartLogs.read(self._folder), journal, name, self._position)[0]

    def _unlearned(self, name: str | None, tenant: Tenant) -> int:
        if (at_most := tenant.last - tenant.insights.through) < GROWTH * tenant.insights.events:
            return at_most
        enough = max(int(GROWTH * tenant.insights.events) + 1, QUICK_EVENTS - tenant.insights.events + 1)
        with self._lock, suppress(DamagedStoreError, StorageError), self._on_disk():
            return self._reader.count_after(name, tenant.insights.through, enough)
        return 0

    def _read_insights(self, name: str | None, *, wait: bool = True) -> bool:
        """Take a tenant's insights from their file if that has changed, and say whether it holds usable ones.

        Without `wait`, return at once if another thread is reading some.
        """
        if (tenant := self._tenants.get(name)) is None or not self._reading.acquire(wait):
            return False
        try:
            status = (path := self._folder.insights(name)).stat()
            stamp, (reader, read, is_usable) = (
                (status.st_ino, status.st_mtime_ns),
                self._read.get(name, (None, (), False)),
            )
            if reader is not tenant or read != stamp:
                if is_usable := (bundle := Bundle.find(path, self._name)) is not None:
                    insights: Insights = bundle.content["insights"]  # type: ignore[union-attr]
                    tenant.insights = insights.warm_up() if name is None else insights
                self._read[name] = tenant, stamp, is_usable
            return is_usable
        except FileNotFoundError:
            return False
        finally:
            self._reading.release()
