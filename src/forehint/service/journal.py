"""Every event, in order of arrival, in SQLite. All else in the data folder can be rebuilt from this.

A row is a page of up to 100 events as JSON Lines, so a commit writes a few blocks in a row. The indexes by user,
session and id would scatter writes all over the file, so their newest part is kept in memory and written in bulk.

Pages are only appended or overwritten at the same length, so SQLite never moves one and leaves no stale copy behind.
The indexes, whose entries it does move, hold nothing but hashes.
"""

from __future__ import annotations

import math
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice, takewhile
from pathlib import Path
from time import monotonic
from typing import Any, Final, NamedTuple, TypeVar

from forehint.core.errors import ForehintError
from forehint.service.events import Event, decode_lines, encode_lines
from forehint.service.sieve import Sieve

FORMAT: Final = 1
APPLICATION: Final = int.from_bytes(b"fhnt")
PAGE_EVENTS: Final = 100
UNINDEXED_EVENTS, UNINDEXED_SESSIONS = 100_000, 20_000
"""The indexes are written once they lag by so many events, or by so many sessions, which take more memory."""
RECENT: Final = 200
"""So many of a session's or a user's last events are read to answer a question."""

_AT_ONCE: Final = 500  # rows or keys in a statement
_PAGES_READ: Final = 32  # in one query. No read lasts long, as that would keep an erasure from emptying the WAL.
_CACHE_KB: Final = 32_000
_BUSY_SECONDS: Final = 30
_KEY_BYTES: Final = 12  # of a session's or an id's hash, after those of the user's
_KEY_HASHER: Final = blake2b(digest_size=_KEY_BYTES)  # a copy is quicker than a new one

_SCHEMA: Final = f"""
BEGIN;
CREATE TABLE pages (number INTEGER PRIMARY KEY, lines BLOB NOT NULL);
CREATE TABLE listings (key BLOB, page INTEGER, PRIMARY KEY (key, page)) WITHOUT ROWID;
CREATE TABLE receipts (key BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO facts VALUES ('name', '{{name}}'), ('secret', x'{{secret}}'), ('indexed_page', 0), ('indexed_events', 0);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

T = TypeVar("T")


class JournalError(ForehintError):
    """The stored events cannot be used."""


class Page(NamedTuple):
    number: int
    events: list[Event]


@lru_cache(16_384)
def _user_key(user: str | None) -> bytes:
    return blake2b((user or "").encode(), digest_size=8).digest()


def _key(user: str | None, name: str | None) -> bytes:
    """Hash a session or an id. All of a user's keys begin alike."""
    hasher = _KEY_HASHER.copy()
    hasher.update((name or "").encode())
    return _user_key(user) + hasher.digest()


def _receipts_of(events: list[Event]) -> list[bytes | None]:
    return [None if event.id is None else _key(event.user, str(event.id)) for event in events]


@lru_cache(256)
def _marks(rows: int, columns: int) -> str:
    return ",".join([f"({','.join('?' * columns)})"] * rows)


def _groups(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _count(events: list[Event]) -> int:
    return len([event for event in events if event.action is not None])


class Reader:
    """Reads a journal, also while another process writes it."""

    def __init__(self, path: Path, mode: str = "ro") -> None:
        self._db = sqlite3.connect(
            f"{path.as_uri()}?mode={mode}", _BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
        )

    def _one(self, query: str, *values: Any) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def fact(self, name: str) -> Any:
        """Return one of the values that are kept beside the events, or None."""
        return self._one("SELECT value FROM facts WHERE name = ?", name)

    def last_stored(self) -> int:
        """Return the number of the last page, or 0."""
        return self._one("SELECT max(number) FROM pages") or 0

    def pages(self, after: int, through: int) -> Iterator[Page]:
        """Yield each page in a range. Each query has ended before its pages are handed out."""
        query = "SELECT number, lines FROM pages WHERE number > ? AND number <= ? ORDER BY number"
        for start in range(after, through, _PAGES_READ):
            for number, lines in self._db.execute(query, (start, min(start + _PAGES_READ, through))).fetchall():
                yield Page(number, decode_lines(lines.rstrip(b" ")))

    def _lines_of(self, page: int) -> bytes:
        return self._one("SELECT lines FROM pages WHERE number = ?", page)

    def latest(self, through: int, most_events: int, most_bytes: int) -> list[Event]:
        """Return the events of the last pages up to `through`, until either amount is reached."""
        pages = []
        while through > 0 and most_events > 0 and most_bytes > 0:
            lines = self._lines_of(through).rstrip(b" ")
            pages.append(decode_lines(lines))
            through, most_events, most_bytes = through - 1, most_events - len(pages[-1]), most_bytes - len(lines)
        return list(chain.from_iterable(reversed(pages)))

    def _backwards(self, user: str | None, key: bytes, unindexed: Iterable[int]) -> Iterator[Event]:
        """Yield a user's events, the last first, from the latest pages that are listed under a key."""
        query = "SELECT page FROM listings WHERE key = ? ORDER BY page DESC LIMIT ?"
        pages = {*unindexed, *(page for (page,) in self._db.execute(query, (key, RECENT)))}
        start = encode_lines([Event(user)]).rstrip(b"}\n")  # lines begin with their user, which spares decoding others
        for page in sorted(pages, reverse=True)[:RECENT]:
            lines = [line for line in self._lines_of(page).split(b"\n") if line.startswith(start)]
            yield from (event for event in reversed(decode_lines(b"\n".join(lines))) if event.user == user)

    def of_user(self, user: str, unindexed: Iterable[int]) -> list[Event]:
        """Return a user's last events. `unindexed` comes from the writer."""
        return list(islice(self._backwards(user, _user_key(user), unindexed), RECENT))[::-1]

    def of_session(self, user: str | None, session: str | None, unindexed: Iterable[int]) -> list[Event]:
        """Return a session's last events since it last ended. `unindexed` comes from the writer."""
        own = (event for event in self._backwards(user, _key(user, session), unindexed) if event.session == session)
        return list(islice(takewhile(lambda event: not event.end, own), RECENT))[::-1]

    def close(self) -> None:
        self._db.close()


class Journal(Reader):
    """The one writer. Use it from one thread at a time; any thread may ask what is unindexed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "rw")
        if not self._one("SELECT count(*) FROM sqlite_schema"):
            self._one("PRAGMA journal_mode = WAL")
            self._db.executescript(_SCHEMA.format(name=secrets.token_hex(8), secret=secrets.token_hex()))
        if self._one("PRAGMA application_id") != APPLICATION:
            raise JournalError(f"{path} is not a forehint database. Choose another folder with --data.")
        if (version := self._one("PRAGMA user_version")) != FORMAT:
            raise JournalError(f"{path} has format {version}, and this release reads {FORMAT}. Upgrade forehint.")
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", f"cache_size = -{_CACHE_KB}"):
            self._one(f"PRAGMA {setting}")
        self.name: str = self.fact("name")
        """Tells this journal from any other."""
        self.last_page = self.last_stored()
        self.events: int = self.fact("indexed_events")
        """How many stored events have an action."""
        self._user_pages: dict[str | None, list[int]] = {}
        self._session_pages: dict[tuple[str | None, str | None], list[int]] = {}
        self._receipts: set[bytes] = set()
        self._sieve = Sieve(bits := self.fact("sieve"))
        """Of the receipts in the file. It is saved with them."""
        if bits is None:
            self._sieve.add(key for (key,) in self._db.execute("SELECT key FROM receipts"))
        self._lag = 0
        self.commit_seconds = math.inf
        """How long the last page took to reach the disk."""
        self.revision = 0
        """Rises at each change other than an appended page."""
        for page in self.pages(self.fact("indexed_page"), self.last_page):
            self._note(page)
            self._receipts.update(filter(None, _receipts_of(page.events)))

    def set_fact(self, name: str, value: Any) -> None:
        """Keep a value beside the events."""
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _insert(self, table: str, columns: int, values: list[Any]) -> None:
        """Add rows, given end to end, in one statement, which runs without Python's lock.

        With `OR FAIL`, SQLite does not copy each block that it changes so as to undo the statement alone.
        """
        self._db.execute(f"INSERT OR FAIL INTO {table} VALUES {_marks(len(values) // columns, columns)}", values)

    @property
    def indexes_are_due(self) -> bool:
        """Whether the next `append` begins by writing them, which takes as long as a hundred commits."""
        return self._lag >= UNINDEXED_EVENTS or len(self._session_pages) >= UNINDEXED_SESSIONS

    def append(self, batches: Sequence[list[Event]]) -> tuple[list[int], list[Page]]:
        """Store batches durably, all or none. Return how many events of each were new, and their pages."""
        if self.indexes_are_due:
            self.write_indexes()
        receipts: set[bytes] = set()
        fresh = [self._unseen(batch, receipts) for batch in batches]
        groups = _groups(list(chain.from_iterable(fresh)), PAGE_EVENTS)
        pages = [Page(number, events) for number, events in enumerate(groups, self.last_page + 1)]
        if pages:
            began = monotonic()
            self._insert("pages", 2, [part for page in pages for part in (page.number, encode_lines(page.events))])
            self.commit_seconds = monotonic() - began
        for page in pages:
            self._note(page)
        self._receipts |= receipts
        self.last_page += len(pages)
        return [len(events) for events in fresh], pages

    def _unseen(self, batch: list[Event], receipts: set[bytes]) -> list[Event]:
        """Return the events whose id is neither stored nor in `receipts`, to which it is added."""
        keys = _receipts_of(batch)
        given = list(filter(None, keys))
        if not given:
            return batch
        seen = self._receipts.intersection(given) | receipts.intersection(given)
        for group in _groups(self._sieve.passing(given), _AT_ONCE):
            query = f"SELECT key FROM (VALUES {_marks(len(group), 1)}) CROSS JOIN receipts ON key = column1"
            seen.update(key for (key,) in self._db.execute(query, group))
        unseen = []
        for event, key in zip(batch, keys, strict=True):
            if key is not None:
                if key in seen:
                    continue
                seen.add(key)
                receipts.add(key)
            unseen.append(event)
        return unseen

    def _note(self, page: Page) -> None:
        sessions = {(event.user, event.session) for event in page.events}
        for session in sessions:
            self._session_pages.setdefault(session, []).append(page.number)
        for user in {user for user, _ in sessions}:
            self._user_pages.setdefault(user, []).append(page.number)
        self._lag += len(page.events)
        self.events += _count(page.events)

    def unindexed_of_user(self, user: str) -> list[int]:
        """Return a user's last pages that the stored index does not list yet."""
        return self._user_pages.get(user, [])[-RECENT:]

    def unindexed_of_session(self, user: str | None, session: str | None) -> list[int]:
        """Return a session's last pages that the stored index does not list yet."""
        return self._session_pages.get((user, session), [])[-RECENT:]

    def write_indexes(self) -> None:
        """Move the newest part of the indexes from memory to the file."""
        listed = {_user_key(user): pages for user, pages in self._user_pages.items()}
        listed |= {_key(*session): pages for session, pages in self._session_pages.items()}
        listings: list[Any] = [part for key in sorted(listed) for page in listed[key] for part in (key, page)]
        with self._db:
            self._db.execute("BEGIN")
            for values in _groups(listings, 2 * _AT_ONCE):
                self._insert("listings", 2, values)
            for keys in _groups(sorted(self._receipts), _AT_ONCE):
                self._insert("receipts", 1, keys)
            if self._receipts:
                self._sieve.add(self._receipts)
                self.set_fact("sieve", self._sieve.bits.data)
            self.set_fact("indexed_page", self.last_page)
            self.set_fact("indexed_events", self.events)
        self._user_pages, self._session_pages, self._receipts, self._lag = {}, {}, set(), 0
        self.revision += 1

    def pages_of(self, user: str) -> list[int]:
        """Return the numbers of the pages that hold a user's events."""
        self.write_indexes()
        query = "SELECT page FROM listings WHERE key = ? ORDER BY page"
        return [page for (page,) in self._db.execute(query, (_user_key(user),))]

    def erase(self, user: str) -> int:
        """Overwrite a user's events in every file of the database, and return their number. It can be repeated."""
        before = self.events
        for numbers in _groups(self.pages_of(user), _AT_ONCE):
            left = self.events
            with self._db:
                self._db.execute("BEGIN")
                for number in numbers:
                    lines = self._lines_of(number)
                    events = decode_lines(lines)
                    left -= _count([event for event in events if event.user == user])
                    pairs = zip(lines.splitlines(keepends=True), events, strict=False)  # padding may follow
                    kept = b"".join(line for line, event in pairs if event.user != user)
                    self._db.execute("UPDATE pages SET lines = ? WHERE number = ?", (kept.ljust(len(lines)), number))
                self.set_fact("indexed_events", left)
            self.events = left
        self.revision += 1
        for table in ("receipts", "listings"):
            self._db.execute(f"DELETE FROM {table} WHERE key BETWEEN ? AND ?", _keys_of(user))
        self.empty_wal()
        return before - self.events

    def empty_wal(self) -> None:
        """Remove the old versions of pages, and what failed commits wrote."""
        if self._one("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise sqlite3.OperationalError("another program is reading the database")


def _keys_of(user: str) -> tuple[bytes, bytes]:
    return _user_key(user), _user_key(user) + b"\xff" * _KEY_BYTES
